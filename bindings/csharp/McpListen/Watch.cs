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

        /// <summary>
        /// For a loading bar: the items that are followed, those whose resync event is still to be taken, and those
        /// whose last read failed. A collection counts once it is listed, so wait for <see cref="EventKind.Synced"/>.
        /// </summary>
        public (int Items, int Pending, int Failing) Counts
        {
            get
            {
                nuint items, pending, failing;
                mcp_error* error;
                Check(mcp_watch_counts(Handle, &items, &pending, &failing, &error), ref error);
                return ((int)items, (int)pending, (int)failing);
            }
        }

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
