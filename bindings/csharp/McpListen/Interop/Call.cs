#nullable enable
using System;
using System.Collections.Concurrent;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;
using static McpListen.Interop.Native;

namespace McpListen.Interop
{
    // One of the library's calls that never wait, with everything but these arguments bound.
    internal unsafe delegate mcp_status Twin(Arena arena, mcp_call_options* options, void* user, mcp_error** error);

    // A request, a listen or a sign-in in flight, as a task.
    internal sealed class Call
    {
        public static readonly unsafe mcp_result_fn ResultCallback = OnResult;
        public static readonly unsafe mcp_listen_fn ListenCallback = OnListen;
        public static readonly unsafe mcp_done_fn DoneCallback = OnDone;
        public static readonly unsafe mcp_sign_in_fn SignInCallback = OnSignInUrl;
        private static readonly unsafe mcp_progress_fn ProgressCallback = OnProgress;
        private static readonly unsafe mcp_task_fn TaskCallback = OnTask;
        // The callers' contexts, by the tags of the calls in flight. A tag is the id of the call's own cancel token.
        private static readonly ConcurrentDictionary<ulong, ExecutionContext?> Contexts = new();

        private readonly TaskCompletionSource<object> outcome = new(TaskCreationOptions.RunContinuationsAsynchronously);
        private readonly mcp_cancel cancel = mcp_cancel_new();
        private readonly CallOptions options;
        private readonly CancellationToken cancellation;
        private readonly SignInHandler? showUrl;
        private Exception? handlerFailure;

        private Call(CallOptions options, SignInHandler? showUrl, CancellationToken cancellation)
        {
            this.options = options;
            this.showUrl = showUrl;
            this.cancellation = cancellation;
        }

        public static async Task<T> RunAsync<T>(
            Twin twin, CallOptions? options, CancellationToken cancellation, SignInHandler? showUrl = null)
        {
            cancellation.ThrowIfCancellationRequested();
            var call = new Call(options ?? new CallOptions(), showUrl, cancellation);
            try
            {
                Contexts[call.cancel.id] = ExecutionContext.Capture();
                using var registration = cancellation.Register(() => mcp_cancel_fire(call.cancel));
                call.Start(twin);
                return (T)await call.outcome.Task.ConfigureAwait(false);
            }
            finally
            {
                Contexts.TryRemove(call.cancel.id, out _);
                mcp_cancel_free(call.cancel);
            }
        }

        // Where the library cannot tell the call, as for a watch's read, the action runs in no call's context.
        public static void InContextOf(ulong tag, Action action)
        {
            if (Contexts.TryGetValue(tag, out var context) && context is not null)
            {
                // Mono lets a context be run only once.
                ExecutionContext.Run(context.CreateCopy(), _ => action(), null);
            }
            else
            {
                action();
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
                on_task = options.OnTask is null ? IntPtr.Zero : Marshal.GetFunctionPointerForDelegate(TaskCallback),
                task_user = user,
                tag = cancel.id,
            };
            return twin(arena, &native, user, error);
        });

        private unsafe void Finish(mcp_error* error, Func<object> value)
        {
            try
            {
                outcome.SetResult(
                    error == null && handlerFailure is null
                        ? value()
                        : throw handlerFailure ?? McpException.Of(error, cancellation));
            }
            catch (Exception failure)
            {
                outcome.SetException(failure);
            }
        }

        // What a handler of this call throws cancels the call, and becomes its outcome.
        private void RunHandler(Action handler)
        {
            try
            {
                handler();
            }
            catch (Exception failure)
            {
                handlerFailure ??= failure;
                mcp_cancel_fire(cancel);
            }
        }

        [MonoPInvokeCallback(typeof(mcp_result_fn))]
        private static unsafe void OnResult(void* user, mcp_status status, mcp_result* result, mcp_error* error) =>
            UserData.TakeBack<Call>(user).Finish(error, () => new McpResult(result));

        [MonoPInvokeCallback(typeof(mcp_listen_fn))]
        private static unsafe void OnListen(void* user, mcp_status status, mcp_sub* sub, mcp_error* error) =>
            UserData.TakeBack<Call>(user).Finish(error, () => *sub);

        [MonoPInvokeCallback(typeof(mcp_done_fn))]
        private static unsafe void OnDone(void* user, mcp_status status, mcp_error* error) =>
            UserData.TakeBack<Call>(user).Finish(error, () => true);

        [MonoPInvokeCallback(typeof(mcp_sign_in_fn))]
        private static unsafe void OnSignInUrl(void* user, byte* url, byte* userCode)
        {
            var call = UserData.Borrow<Call>(user);
            call.RunHandler(() => call.showUrl?.Invoke(ReadText(url)!, ReadText(userCode)));
        }

        [MonoPInvokeCallback(typeof(mcp_progress_fn))]
        private static unsafe void OnProgress(void* user, double progress, double total, byte* message)
        {
            var call = UserData.Borrow<Call>(user);
            var report = new CallProgress(progress, total == 0 ? null : total, ReadText(message));
            call.RunHandler(() => call.options.Progress?.Report(report));
        }

        [MonoPInvokeCallback(typeof(mcp_task_fn))]
        private static unsafe void OnTask(void* user, byte* id, byte* status, byte* message)
        {
            var call = UserData.Borrow<Call>(user);
            var update = new TaskUpdate(ReadText(id)!, ReadText(status)!, ReadText(message));
            call.RunHandler(() => call.options.OnTask?.Invoke(update));
        }
    }
}
