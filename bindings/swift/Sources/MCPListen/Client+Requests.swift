import CMCPListen

// Cancelling the task that awaits a request cancels it on the wire too.
extension Client {
    public func readResource(_ uri: String, options: CallOptions = .init()) async throws -> Response {
        try await run(options) { mcp_read_resource_cb(handle, try $0.text(uri), $1, Call.onResult, $2, $3) }
    }

    /// If the tool runs and fails, the response says so in `isError`.
    public func callTool(
        _ name: String, argumentsJSON: String? = nil, options: CallOptions = .init()
    ) async throws -> Response {
        try await send(mcp_call_tool_cb, name, argumentsJSON, options)
    }

    /// Calls a tool with arguments that encode as a JSON object.
    public func callTool(
        _ name: String, arguments: some Encodable, options: CallOptions = .init()
    ) async throws -> Response {
        try await callTool(name, argumentsJSON: json(arguments), options: options)
    }

    /// Follows a task whose id `CallOptions.onTask` has given, over HTTP perhaps in another process, to the response
    /// that `callTool` would have had.
    public func waitForTask(_ id: String, options: CallOptions = .init()) async throws -> Response {
        try await run(options) { mcp_task_wait_cb(handle, try $0.text(id), $1, Call.onResult, $2, $3) }
    }

    public func getPrompt(
        _ name: String, arguments: [String: String] = [:], options: CallOptions = .init()
    ) async throws -> Response {
        try await send(mcp_get_prompt_cb, name, json(arguments), options)
    }

    /// Sends any other request.
    public func request(
        _ method: String, paramsJSON: String? = nil, options: CallOptions = .init()
    ) async throws -> Response {
        try await send(mcp_request_cb, method, paramsJSON, options)
    }

    public func listTools(options: CallOptions = .init()) async throws -> [Item] {
        try await send(mcp_list_tools_cb, options).items
    }

    public func listPrompts(options: CallOptions = .init()) async throws -> [Item] {
        try await send(mcp_list_prompts_cb, options).items
    }

    public func listResources(options: CallOptions = .init()) async throws -> [Item] {
        try await send(mcp_list_resources_cb, options).items
    }

    public func listResourceTemplates(options: CallOptions = .init()) async throws -> [Item] {
        try await send(mcp_list_resource_templates_cb, options).items
    }

    public func serverInfo(options: CallOptions = .init()) async throws -> ServerInfo {
        try await send(mcp_server_info_cb, options).server
    }

    private typealias BareRequest = (
        mcp_client, UnsafePointer<mcp_call_options>?, mcp_result_fn?, UnsafeMutableRawPointer?, ErrorOut?
    ) -> Int32

    private typealias NamedRequest = (
        mcp_client, UnsafePointer<CChar>?, UnsafePointer<CChar>?, UnsafePointer<mcp_call_options>?, mcp_result_fn?,
        UnsafeMutableRawPointer?, ErrorOut?
    ) -> Int32

    private func send(_ request: BareRequest, _ options: CallOptions) async throws -> Response {
        try await run(options) { request(handle, $1, Call.onResult, $2, $3) }
    }

    private func send(
        _ request: NamedRequest, _ name: String, _ json: String?, _ options: CallOptions
    ) async throws -> Response {
        try await run(options) { try request(handle, $0.text(name), $0.text(json), $1, Call.onResult, $2, $3) }
    }
}
