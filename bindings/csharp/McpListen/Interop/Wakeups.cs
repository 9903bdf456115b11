#nullable enable
using System.Collections.Concurrent;
using System.Threading.Tasks;
using static McpListen.Interop.Native;

namespace McpListen.Interop
{
    // Turns the library's wake calls into tasks. Its `user` is a key and not a pointer, so a wake that outlasts its
    // subscription touches nothing. Waking too often is harmless: each waiter looks again.
    internal static unsafe class Wakeups
    {
        private static readonly ConcurrentDictionary<nuint, TaskCompletionSource<bool>> Expected = new();
        private static readonly mcp_wake_fn WakeCallback = OnWake;

        public static void Attach(mcp_sub sub)
        {
            mcp_error* error;
            Check(mcp_sub_set_wake(sub, WakeCallback, (void*)(nuint)sub.id, &error), ref error);
        }

        // The continuations are the host's code, which must not run on the library's I/O thread.
        public static Task Expect(mcp_sub sub) =>
            Expected.GetOrAdd((nuint)sub.id, _ => new(TaskCreationOptions.RunContinuationsAsynchronously)).Task;

        public static void Wake(mcp_sub sub) => OnWake((void*)(nuint)sub.id);

        [MonoPInvokeCallback(typeof(mcp_wake_fn))]
        private static void OnWake(void* key)
        {
            if (Expected.TryRemove((nuint)key, out var waiters))
            {
                waiters.SetResult(true);
            }
        }
    }
}
