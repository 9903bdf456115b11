import CMCPListen

/// A client of one MCP server, for any number of tasks. It connects when it is first used, and closes once it and
/// its subscriptions are released.
public final class Client: Sendable {
    let handle: mcp_client

    private typealias Opener = (Arena, UnsafePointer<mcp_client_options>, UnsafeMutablePointer<mcp_client>, ErrorOut)
        throws -> Int32

    private init(_ options: ClientOptions, open: Opener) throws {
        var opened = mcp_client()
        let callbacks = ClientCallbacks(options)
        try UserData.lend(callbacks) { arena, user, error in
            var native = try options.native(in: arena)
            callbacks.install(in: &native, user: user)
            return try open(arena, &native, &opened, error)
        }
        handle = opened
    }

    /// A client of the server at a URL.
    public convenience init(url: String, options: ClientOptions = .init()) throws {
        try self.init(options) { mcp_client_open_http(try $0.text(url), $1, $2, $3) }
    }

    /// A client that runs its server as a child process, from a program and its arguments.
    public convenience init(command: [String], options: ClientOptions = .init()) throws {
        try self.init(options) { mcp_client_open_stdio($0.copy(try command.map($0.text) + [nil]), $1, $2, $3) }
    }

    /// A client from an "mcpServers" file. If that names only one server, no name is needed.
    public convenience init(configFile: String, server: String? = nil, options: ClientOptions = .init()) throws {
        try self.init(options) { try mcp_client_open_config($0.text(configFile), $0.text(server), $1, $2, $3) }
    }

    deinit { close() }

    /// The version of the native library.
    public static var libraryVersion: String { String(cString: mcp_version()) }

    /// The names of the servers in an "mcpServers" file.
    public static func servers(inConfigFile path: String) throws -> [String] {
        var result: UnsafeMutablePointer<mcp_result>?
        try check { mcp_config_servers(try $0.text(path), &result, $1) }
        defer { mcp_result_free(result) }
        return Response(result!).items.compactMap(\.name)
    }

    /// Subscribes. Once this returns, the server has acknowledged and no change is missed. The options bound only
    /// the wait for that.
    public func listen(to filter: Filter, options: CallOptions = .init()) async throws -> Subscription {
        let sub: mcp_sub = try await Call.run(options) {
            mcp_listen_cb(handle, try filter.native(in: $0), $1, Call.onListen, $2, $3)
        }
        return try Subscription(sub, of: self)
    }

    /// Follows items through restarts and on older servers. Returns at once, even while the server is down.
    public func watch(_ filter: Filter, options: WatchOptions = .init()) throws -> Watch {
        var sub = mcp_sub()
        try check { mcp_watch(handle, try filter.native(in: $0), $0.copy([options.native]), &sub, $1) }
        return Watch(subscription: try Subscription(sub, of: self))
    }

    /// Makes every watch that is backing off try at once, as when the network is back.
    public func retryNow() { mcp_client_retry_now(handle) }

    /// Ends the client's subscriptions, calls and handlers now, and stops its child process in the background.
    public func close() { mcp_client_close(handle) }
}
