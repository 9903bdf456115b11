#nullable enable
using System;
using System.Collections.Generic;
using McpListen.Interop;
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>Options for <see cref="McpClient.Watch"/>.</summary>
    public sealed class WatchOptions
    {
        /// <summary>Makes each event carry the item's current state.</summary>
        public bool Fetch { get; set; }
        /// <summary>With <see cref="Fetch"/>: leaves out items that are as last delivered.</summary>
        public bool SkipUnchanged { get; set; }
        /// <summary>Whether to poll what the server does not push, and verify what it does. True unless set.</summary>
        public bool UsePolling { get; set; } = true;
        /// <summary>The time between polls: 2 s unless set.</summary>
        public TimeSpan? PollInterval { get; set; }
        /// <summary>The first pause before connecting again: 250 ms unless set.</summary>
        public TimeSpan? MinBackoff { get; set; }
        /// <summary>The longest pause before connecting again: 30 s unless set.</summary>
        public TimeSpan? MaxBackoff { get; set; }
        /// <summary>Follows each listed resource whose URI starts with one of these, as they come and go.</summary>
        public IList<string> Prefixes { get; } = new List<string>();
        /// <summary>A resource listed as larger is not read: its event has <see cref="ErrorKind.Limit"/>.</summary>
        public long? MaxFetchBytes { get; set; }

        internal unsafe mcp_watch_options ToNative(Arena arena) => new()
        {
            size = (nuint)sizeof(mcp_watch_options),
            fetch = Flag(Fetch),
            skip_unchanged = Flag(SkipUnchanged),
            no_polling = Flag(!UsePolling),
            poll_interval_ms = OptionalMilliseconds(PollInterval),
            min_backoff_ms = OptionalMilliseconds(MinBackoff),
            max_backoff_ms = OptionalMilliseconds(MaxBackoff),
            prefixes = arena.Texts(Prefixes),
            prefix_count = (nuint)Prefixes.Count,
            max_fetch_bytes = (ulong)OptionalLimit(MaxFetchBytes),
        };
    }
}
