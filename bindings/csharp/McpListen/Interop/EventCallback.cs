#nullable enable
using System;
using System.Threading.Tasks;
using static McpListen.Interop.Native;

namespace McpListen.Interop
{
    // Hands a subscription's events to a handler, and its ending to a task.
    internal sealed unsafe class EventCallback
    {
        private static readonly mcp_event_fn Callback = OnEvent;

        private readonly TaskCompletionSource<bool> ending = new(TaskCreationOptions.RunContinuationsAsynchronously);
        private readonly Action<McpEvent> handler;
        private readonly ExceptionReporter reporter;

        private EventCallback(Action<McpEvent> handler, ExceptionReporter reporter) =>
            (this.handler, this.reporter) = (handler, reporter);

        public static Task Start(mcp_sub sub, Action<McpEvent> handler, ExceptionReporter reporter)
        {
            var state = new EventCallback(handler, reporter);
            UserData.Lend(state, (_, user, error) => mcp_sub_next_cb(sub, Callback, user, error));
            return state.ending.Task;
        }

        private bool Deliver(mcp_status status, mcp_event* change, mcp_error* error)
        {
            try
            {
                switch (status)
                {
                    case mcp_status.MCP_OK:
                        reporter.Run(handler, new McpEvent(change));
                        return true;
                    case mcp_status.MCP_CLOSED:
                        ending.SetResult(true);
                        break;
                    default:
                        ending.SetException(McpException.Of(error));
                        break;
                }
            }
            catch (Exception failure)
            {
                ending.SetException(failure);
            }
            return false;
        }

        [MonoPInvokeCallback(typeof(mcp_event_fn))]
        private static byte OnEvent(void* user, mcp_status status, mcp_event* change, mcp_error* error)
        {
            var wantsMore = UserData.Borrow<EventCallback>(user).Deliver(status, change, error);
            if (!wantsMore)
            {
                UserData.TakeBack<EventCallback>(user);
            }
            return Flag(wantsMore);
        }
    }
}
