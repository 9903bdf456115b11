#nullable enable
using System;
using System.Runtime.InteropServices;
using static McpListen.Interop.Native;

namespace McpListen.Interop
{
    // The log, token and input handlers of one client, as they were when it was opened.
    internal sealed class ClientCallbacks
    {
        private static readonly unsafe mcp_log_fn LogCallback = OnLog;
        private static readonly unsafe mcp_token_fn TokenCallback = OnToken;
        private static readonly unsafe mcp_input_fn InputCallback = OnInput;
        private static readonly unsafe mcp_close_fn CloseCallback = OnClose;

        private readonly Action<LogLevel, string>? log;
        private readonly TokenHandler? token;
        private readonly InputHandler? input;
        private readonly ExceptionReporter reporter;
        private mcp_client client;

        public ClientCallbacks(ClientOptions options, ExceptionReporter reporter) =>
            (log, token, input, this.reporter) = (options.OnLog, options.OnToken, options.OnInput, reporter);

        public void Opened(mcp_client opened, bool isPumped)
        {
            client = opened;
            OpenClients.Add(client, isPumped);
        }

        public unsafe void Install(mcp_client_options* options, void* user)
        {
            options->on_log = log is null ? IntPtr.Zero : Marshal.GetFunctionPointerForDelegate(LogCallback);
            options->on_token = token is null ? IntPtr.Zero : Marshal.GetFunctionPointerForDelegate(TokenCallback);
            options->on_input = input is null ? IntPtr.Zero : Marshal.GetFunctionPointerForDelegate(InputCallback);
            options->on_close = Marshal.GetFunctionPointerForDelegate(CloseCallback);
            options->user = user;
        }

        [MonoPInvokeCallback(typeof(mcp_log_fn))]
        private static unsafe void OnLog(void* user, mcp_log_level level, byte* line)
        {
            var self = UserData.Borrow<ClientCallbacks>(user);
            self.reporter.Run(text => self.log!((LogLevel)level, text), ReadText(line)!);
        }

        [MonoPInvokeCallback(typeof(mcp_token_fn))]
        private static unsafe void OnToken(void* user, byte* challenge, mcp_reply reply)
        {
            var self = UserData.Borrow<ClientCallbacks>(user);
            Question.Ask(reply, withdrawn => self.token!(ReadText(challenge), withdrawn), self.reporter);
        }

        [MonoPInvokeCallback(typeof(mcp_input_fn))]
        private static unsafe void OnInput(void* user, byte* method, byte* paramsJson, mcp_reply reply)
        {
            var self = UserData.Borrow<ClientCallbacks>(user);
            Call.InContextOf(mcp_reply_tag(reply), () => Question.Ask(
                reply, withdrawn => self.input!(ReadText(method)!, ReadText(paramsJson), withdrawn)!, self.reporter));
        }

        [MonoPInvokeCallback(typeof(mcp_close_fn))]
        private static unsafe void OnClose(void* user) =>
            OpenClients.Remove(UserData.TakeBack<ClientCallbacks>(user).client);
    }
}
