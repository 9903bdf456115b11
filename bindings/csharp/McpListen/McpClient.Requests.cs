#nullable enable
using System;
using System.Threading;
using System.Threading.Tasks;
using McpListen.Interop;
using static McpListen.Interop.Native;

namespace McpListen
{
    // Requests. Cancelling one cancels it on the wire too.
    public sealed partial class McpClient
    {
        private unsafe delegate mcp_status BareRequest(
            mcp_client client, mcp_call_options* options, mcp_result_fn callback, void* user, mcp_error** error);

        private unsafe delegate mcp_status NamedRequest(
            mcp_client client, byte* name, byte* json, mcp_call_options* options, mcp_result_fn callback, void* user,
            mcp_error** error);

        /// <summary>Reads a resource.</summary>
        public unsafe Task<McpResult> ReadResourceAsync(
            string uri, CallOptions? options = null, CancellationToken cancellation = default) =>
            Call.RunAsync<McpResult>(
                (arena, native, user, error) =>
                    mcp_read_resource_cb(handle, arena.Text(uri), native, Call.ResultCallback, user, error),
                options,
                cancellation);

        /// <summary>
        /// Calls a tool, and follows its task if the server makes one. If the tool runs and fails,
        /// <see cref="McpResult.IsError"/> says so.
        /// </summary>
        public unsafe Task<McpResult> CallToolAsync(
            string name, string? argumentsJson = null, CallOptions? options = null,
            CancellationToken cancellation = default) =>
            Send(mcp_call_tool_cb, name, argumentsJson, options, cancellation);

        /// <summary>Follows a task by its id to the tool's result. Cancelling cancels the task.</summary>
        public unsafe Task<McpResult> WaitForTaskAsync(
            string taskId, CallOptions? options = null, CancellationToken cancellation = default) =>
            Call.RunAsync<McpResult>(
                (arena, native, user, error) =>
                    mcp_task_wait_cb(handle, arena.Text(taskId), native, Call.ResultCallback, user, error),
                options,
                cancellation);

        /// <summary>Gets a prompt's messages.</summary>
        public unsafe Task<McpResult> GetPromptAsync(
            string name, string? argumentsJson = null, CallOptions? options = null,
            CancellationToken cancellation = default) =>
            Send(mcp_get_prompt_cb, name, argumentsJson, options, cancellation);

        /// <summary>Sends any other request.</summary>
        public unsafe Task<McpResult> RequestAsync(
            string method, string? paramsJson = null, CallOptions? options = null,
            CancellationToken cancellation = default) =>
            Send(mcp_request_cb, method, paramsJson, options, cancellation);

        /// <summary>Lists the tools, from all pages.</summary>
        public unsafe Task<McpResult> ListToolsAsync(
            CallOptions? options = null, CancellationToken cancellation = default) =>
            Send(mcp_list_tools_cb, options, cancellation);

        /// <summary>Lists the prompts, from all pages.</summary>
        public unsafe Task<McpResult> ListPromptsAsync(
            CallOptions? options = null, CancellationToken cancellation = default) =>
            Send(mcp_list_prompts_cb, options, cancellation);

        /// <summary>Lists the resources, from all pages.</summary>
        public unsafe Task<McpResult> ListResourcesAsync(
            CallOptions? options = null, CancellationToken cancellation = default) =>
            Send(mcp_list_resources_cb, options, cancellation);

        /// <summary>Lists the resource templates, from all pages.</summary>
        public unsafe Task<McpResult> ListResourceTemplatesAsync(
            CallOptions? options = null, CancellationToken cancellation = default) =>
            Send(mcp_list_resource_templates_cb, options, cancellation);

        /// <summary>Asks what the server is and what it can do.</summary>
        public unsafe Task<ServerInfo> GetServerInfoAsync(
            CallOptions? options = null, CancellationToken cancellation = default) =>
            Convert(Send(mcp_server_info_cb, options, cancellation), result => result.ToServerInfo());

        /// <summary>Asks for values of a prompt's argument or of a template's variable.</summary>
        /// <param name="target">Whether <paramref name="name"/> is a prompt's name or a template.</param>
        /// <param name="name">The prompt's name, or the template.</param>
        /// <param name="argument">The argument or variable to complete.</param>
        /// <param name="value">What has been typed so far.</param>
        /// <param name="argumentsJson">A JSON object of strings, with the other arguments that are settled.</param>
        /// <param name="options">The options of this request.</param>
        /// <param name="cancellation">Cancels the request.</param>
        public unsafe Task<Completion> CompleteAsync(
            CompletionTarget target, string name, string argument, string? value = null, string? argumentsJson = null,
            CallOptions? options = null, CancellationToken cancellation = default) =>
            Convert(
                Call.RunAsync<McpResult>(
                    (arena, native, user, error) => mcp_complete_cb(
                        handle, (mcp_ref)target, arena.Text(name), arena.Text(argument), arena.Text(value),
                        arena.Text(argumentsJson), native, Call.ResultCallback, user, error),
                    options,
                    cancellation),
                result => result.ToCompletion());

        private static async Task<T> Convert<T>(Task<McpResult> request, Func<McpResult, T> convert)
        {
            using var result = await request.ConfigureAwait(false);
            return convert(result);
        }

        private unsafe Task<McpResult> Send(
            BareRequest request, CallOptions? options, CancellationToken cancellation) =>
            Call.RunAsync<McpResult>(
                (_, native, user, error) => request(handle, native, Call.ResultCallback, user, error),
                options,
                cancellation);

        private unsafe Task<McpResult> Send(
            NamedRequest request, string name, string? json, CallOptions? options, CancellationToken cancellation) =>
            Call.RunAsync<McpResult>(
                (arena, native, user, error) =>
                    request(handle, arena.Text(name), arena.Text(json), native, Call.ResultCallback, user, error),
                options,
                cancellation);
    }
}
