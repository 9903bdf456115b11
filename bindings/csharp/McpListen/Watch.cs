#nullable enable
using System.Threading;
using McpListen.Interop;
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>
    /// A subscription that heals. On each connection it gives one resync event per item and then
    /// <see cref="EventKind.Synced"/>; in between, <see cref="EventKind.Offline"/>.
    /// </summary>
    public sealed unsafe class Watch : Subscription
    {
        internal Watch(mcp_sub handle, ExceptionReporter reporter, CancellationToken owner)
            : base(handle, reporter, owner) { }

        private delegate mcp_status Edit(mcp_sub watch, mcp_filter* items, mcp_error** error);

        /// <summary>The items that are polled right now, because the server does not push them.</summary>
        public Filter Polled => Filter.Of(Handle, mcp_watch_polled);

        /// <summary>Watches more items. Each gets its resync event.</summary>
        public void Add(Filter items) => Apply(mcp_watch_add, items);

        /// <summary>Stops watching some items.</summary>
        public void Remove(Filter items) => Apply(mcp_watch_remove, items);

        private void Apply(Edit edit, Filter items)
        {
            using var arena = new Arena();
            var native = items.ToNative(arena);
            mcp_error* error;
            Check(edit(Handle, &native, &error), ref error);
        }
    }
}
