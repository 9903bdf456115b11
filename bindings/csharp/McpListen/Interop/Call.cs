using System;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;
using static McpListen.Interop.Native;

namespace McpListen.Interop
{
    // One of the library's calls that never wait, with everything but these arguments bound.
    internal unsafe delegate mcp_status Twin(Arena arena, mcp_call_options* options, void* user, mcp_error** error);

    // A request or a listen in flight, as a task.
    internal sealed class Call
    {
        public static readonly unsafe mcp_result_fn ResultCallback = OnResult;
        public static readonly unsafe mcp_listen_fn ListenCallback = OnListen;
        private static readonly unsafe mcp_progress_fn ProgressCallback = OnProgress;

        private readonly TaskCompletionSource<object> outcome = new(TaskCreationOptions.RunContinuationsAsynchronously);
        private readonly mcp_cancel cancel = mcp_cancel_new();
        private readonly CallOptions options;
        private readonly CancellationToken cancellation;
        private Exception? progressFailure;

        private Call(CallOptions options, CancellationToken cancellation)
        {
            this.options = options;
            this.cancellation = cancellation;
        }

        public static async Task<T> RunAsync<T>(Twin twin, CallOptions? options, CancellationToken cancellation)
        {
            cancellation.ThrowIfCancellationRequested();
            var call = new Call(options ?? new CallOptions(), cancellation);
            try
            {
                using var registration = cancellation.Register(() => mcp_cancel_fire(call.cancel));
                call.Start(twin);
                return (T)await call.outcome.Task.ConfigureAwait(false);
            }
            finally
            {
                mcp_cancel_free(call.cancel);
            }
        }

        private unsafe void Start(Twin twin) => UserData.Lend(this, (arena, user, error) =>
        {
            var native = new mcp_call_options
            {
                size = (nuint)sizeof(mcp_call_options),
                timeout_ms = OptionalMilliseconds(options.Timeout),
                bypass_cache = Flag(options.BypassCache),
                on_progress = options.Progress is null
                    ? IntPtr.Zero
                    : Marshal.GetFunctionPointerForDelegate(ProgressCallback),
                progress_user = user,
                cancel = cancel,
            };
            return twin(arena, &native, user, error);
        });

        private unsafe void Finish(mcp_error* error, Func<object> value)
        {
            try
            {
                outcome.SetResult(error == null ? value() : throw McpException.Of(error, cancellation));
            }
            catch (Exception failure)
            {
                outcome.SetException(progressFailure ?? failure);
            }
        }

        [MonoPInvokeCallback(typeof(mcp_result_fn))]
        private static unsafe void OnResult(void* user, mcp_status status, mcp_result* result, mcp_error* error)
        {
            var call = UserData.TakeBack<Call>(user);
            call.Finish(error, () => call.progressFailure is { } failure ? throw failure : new McpResult(result));
        }

        [MonoPInvokeCallback(typeof(mcp_listen_fn))]
        private static unsafe void OnListen(void* user, mcp_status status, mcp_sub* sub, mcp_error* error) =>
            UserData.TakeBack<Call>(user).Finish(error, () => *sub);

        [MonoPInvokeCallback(typeof(mcp_progress_fn))]
        private static unsafe void OnProgress(void* user, double progress, double total, byte* message)
        {
            var call = UserData.Borrow<Call>(user);
            try
            {
                call.options.Progress?.Report(new CallProgress(progress, total == 0 ? null : total, ReadText(message)));
            }
            catch (Exception failure)
            {
                call.progressFailure = failure;
                mcp_cancel_fire(call.cancel);
            }
        }
    }
}
