using System;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;
using static McpListen.Interop.Native;

namespace McpListen.Interop
{
    // The log, token and input handlers of one client, as they were when it was opened.
    internal sealed class ClientCallbacks : IDisposable
    {
        private static readonly unsafe mcp_log_fn LogCallback = OnLog;
        private static readonly unsafe mcp_token_fn TokenCallback = OnToken;
        private static readonly unsafe mcp_input_fn InputCallback = OnInput;
        private static readonly unsafe mcp_close_fn CloseCallback = OnClose;

        private readonly Action<LogLevel, string>? log;
        private readonly TokenHandler? token;
        private readonly InputHandler? input;
        private readonly CancellationTokenSource closed = new();

        public ClientCallbacks(ClientOptions options) =>
            (log, token, input) = (options.OnLog, options.OnToken, options.OnInput);

        public void Dispose()
        {
            using (closed)
            {
                closed.Cancel();
            }
        }

        public unsafe void Install(mcp_client_options* options, void* user)
        {
            options->on_log = log is null ? IntPtr.Zero : Marshal.GetFunctionPointerForDelegate(LogCallback);
            options->on_token = token is null ? IntPtr.Zero : Marshal.GetFunctionPointerForDelegate(TokenCallback);
            options->on_input = input is null ? IntPtr.Zero : Marshal.GetFunctionPointerForDelegate(InputCallback);
            options->on_close = Marshal.GetFunctionPointerForDelegate(CloseCallback);
            options->user = user;
        }

        private static async Task AnswerAsync(mcp_reply reply, Func<Task<string?>> ask)
        {
            try
            {
                Send(reply, await ask().ConfigureAwait(false));
            }
            catch (Exception failure)
            {
                Fail(reply, failure.Message.Replace('\0', ' '));
            }
        }

        private static unsafe void Send(mcp_reply reply, string? answer)
        {
            using var arena = new Arena();
            mcp_error* error;
            Check(mcp_reply_send(reply, arena.Text(answer), &error), ref error);
        }

        private static unsafe void Fail(mcp_reply reply, string reason)
        {
            using var arena = new Arena();
            // This fails only when nobody waits for the reply any more.
            _ = mcp_reply_fail(reply, arena.Text(reason), null);
        }

        // For the host's code where no task could carry its exception, which must not unwind into the library.
        private static void Contain(Action action)
        {
            try
            {
                action();
            }
            catch (Exception failure)
            {
                _ = Task.FromException(failure); // Surfaces as TaskScheduler.UnobservedTaskException.
            }
        }

        [MonoPInvokeCallback(typeof(mcp_log_fn))]
        private static unsafe void OnLog(void* user, mcp_log_level level, byte* line) =>
            Contain(() => UserData.Borrow<ClientCallbacks>(user).log!((LogLevel)level, ReadText(line)!));

        [MonoPInvokeCallback(typeof(mcp_token_fn))]
        private static unsafe void OnToken(void* user, byte* challenge, mcp_reply reply)
        {
            var self = UserData.Borrow<ClientCallbacks>(user);
            _ = AnswerAsync(reply, () => self.token!(ReadText(challenge), self.closed.Token));
        }

        [MonoPInvokeCallback(typeof(mcp_input_fn))]
        private static unsafe void OnInput(void* user, byte* method, byte* paramsJson, mcp_reply reply)
        {
            var self = UserData.Borrow<ClientCallbacks>(user);
            _ = AnswerAsync(reply, () => self.input!(ReadText(method)!, ReadText(paramsJson), self.closed.Token)!);
        }

        [MonoPInvokeCallback(typeof(mcp_close_fn))]
        private static unsafe void OnClose(void* user) => Contain(UserData.TakeBack<ClientCallbacks>(user).Dispose);
    }
}
