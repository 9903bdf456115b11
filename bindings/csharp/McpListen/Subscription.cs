#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;
using McpListen.Interop;
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>
    /// A stream of changes, for <c>await foreach</c>. Events that arrived before an ending come first. Then a graceful
    /// end stops the loop, a drop throws <see cref="McpLostException"/>, and disposal from this side throws
    /// <see cref="OperationCanceledException"/>. Events wait in the library, where identical ones coalesce.
    /// </summary>
    public class Subscription : IAsyncEnumerable<McpEvent>, IDisposable
    {
        private readonly CancellationTokenRegistration ownership;
        private readonly ExceptionReporter reporter;
        private volatile bool isWakeAttached;

        internal Subscription(mcp_sub handle, ExceptionReporter reporter, CancellationToken owner)
        {
            Handle = handle;
            this.reporter = reporter;
            ownership = owner.Register(() => mcp_sub_close(handle));
        }

        /// <summary>What the server agreed to send. For a watch: what it pushes right now.</summary>
        public unsafe Filter Honored => Filter.Of(Handle, mcp_sub_honored);

        /// <summary>The JSON-RPC id of the listen request, as in the server's logs. Zero for a watch.</summary>
        public ulong Id => mcp_sub_subscription_id(Handle);

        private protected mcp_sub Handle { get; }

        /// <summary>Waits for an event, without holding a thread. Gives null after a graceful end.</summary>
        /// <param name="cancellation">Ends only this wait: the subscription stays open, and no event is lost.</param>
        public async ValueTask<McpEvent?> NextAsync(CancellationToken cancellation = default)
        {
            cancellation.ThrowIfCancellationRequested();
            return TryTake(out var change) ? change : await WaitAsync(cancellation).ConfigureAwait(false);
        }

        /// <inheritdoc/>
        public async IAsyncEnumerator<McpEvent> GetAsyncEnumerator(CancellationToken cancellationToken = default)
        {
            while (await NextAsync(cancellationToken).ConfigureAwait(false) is { } change)
            {
                yield return change;
            }
        }

        /// <summary>
        /// Calls a handler for each event, one at a time: inside <see cref="McpClient.Poll"/> with the pump, else on a
        /// thread of the library's. The task ends as a loop would. What the handler throws goes to
        /// <see cref="ClientOptions.OnException"/>, and events go on.
        /// </summary>
        public async Task ForEachAsync(Action<McpEvent> handler) =>
            await EventCallback.Start(Handle, handler, reporter).ConfigureAwait(false);

        /// <summary>Unsubscribes. Outside a handler, it first lets one that is running finish.</summary>
        public void Dispose()
        {
            mcp_sub_close(Handle);
            // Not Dispose: that waits for a cancellation in progress, which may be waiting for the calling handler.
            _ = ownership.DisposeAsync().AsTask();
            GC.SuppressFinalize(this);
        }

        private async Task<McpEvent?> WaitAsync(CancellationToken cancellation)
        {
            // Only now, so that the library's threads never enter managed code for a host that pumps.
            if (!isWakeAttached)
            {
                Wakeups.Attach(Handle);
                isWakeAttached = true;
            }
            using var registration = cancellation.Register(() => Wakeups.Wake(Handle));
            try
            {
                while (true)
                {
                    // Expect first and look second, so that no wake falls in between.
                    var woken = Wakeups.Expect(Handle);
                    cancellation.ThrowIfCancellationRequested();
                    if (TryTake(out var change))
                    {
                        return change;
                    }
                    await woken.ConfigureAwait(false);
                }
            }
            finally
            {
                Wakeups.Wake(Handle); // Clears the last expectation.
            }
        }

        // False if there is nothing to say yet; true and null after a graceful end.
        private unsafe bool TryTake(out McpEvent? change)
        {
            mcp_event* native;
            mcp_error* error;
            var status = mcp_sub_next(Handle, 0, &native, &error);
            try
            {
                change = status switch
                {
                    mcp_status.MCP_OK => new McpEvent(native),
                    mcp_status.MCP_TIMEOUT or mcp_status.MCP_CLOSED => null,
                    _ => throw McpException.Of(error),
                };
                return status != mcp_status.MCP_TIMEOUT;
            }
            finally
            {
                mcp_event_free(native);
                mcp_error_free(error);
            }
        }
    }
}
