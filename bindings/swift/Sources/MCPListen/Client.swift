import CMCPListen
import Foundation

/// A client of one MCP server, for any number of tasks. It connects when it is first used, and closes once it and
/// its subscriptions are released.
public final class Client: Sendable {
    let handle: mcp_client
    private let callbacks: ClientCallbacks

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
        (handle, self.callbacks) = (opened, callbacks)
    }

    /// A client of the server at a URL.
    public convenience init(url: String, options: ClientOptions = .init()) throws {
        try self.init(options) { mcp_client_open_http(try $0.text(url), $1, $2, $3) }
    }

    /// A client that runs its server as a child process, from a program and its arguments.
    public convenience init(command: [String], options: ClientOptions = .init()) throws {
        try self.init(options) { mcp_client_open_stdio($0.copy(try command.map($0.text) + [nil]), $1, $2, $3) }
    }

    /// A client from the config file of Claude, Cursor, VS Code or the like. If that has one server, no name is needed.
    public convenience init(configFile: String, server: String? = nil, options: ClientOptions = .init()) throws {
        try self.init(options) { try mcp_client_open_config($0.text(configFile), $0.text(server), $1, $2, $3) }
    }

    deinit { close() }

    /// The version of the native library.
    public static var libraryVersion: String { String(cString: mcp_version()) }

    /// Closes every client in the process, and waits until none of the library's threads or servers is left. Clients can
    /// be opened again afterwards. A nil timeout waits for ever.
    public static func shutdown(timeout: Duration? = nil) async throws {
        let status = await withCheckedContinuation { ended in
            // It has no twin, and must not hold one of the few threads that tasks share.
            Thread.detachNewThread { ended.resume(returning: mcp_shutdown(timeout.map(milliseconds) ?? MCP_FOREVER)) }
        }
        if status != number(MCP_OK) { throw MCPError(status: status, message: "the library did not shut down") }
    }

    /// The names of the enabled servers of a config file.
    public static func servers(inConfigFile path: String) throws -> [String] {
        try entries(inConfigFile: path).compactMap(\.name)
    }

    /// The enabled servers of a config file, for showing. Each has a `name` and a `kind`, and its URL in `uri` or its
    /// command line in `text`. In ~/.claude.json they depend on the workspace folder.
    public static func entries(inConfigFile path: String, workspaceFolder: String? = nil) throws -> [Item] {
        try Response.made { try mcp_config_servers_in($0.text(path), $0.text(workspaceFolder), $1, $2) }.items
    }

    /// Subscribes. Once this returns, the server has acknowledged and no change is missed. The options bound only
    /// the wait for that.
    public func listen(to filter: Filter, options: CallOptions = .init()) async throws -> Subscription {
        let sub: mcp_sub = try await run(options) {
            mcp_listen_cb(handle, try filter.native(in: $0), $1, Call.onListen, $2, $3)
        }
        return try Subscription(sub, of: self)
    }

    /// Follows items through restarts and on older servers. Returns at once, even while the server is down.
    public func watch(_ filter: Filter, options: WatchOptions = .init()) throws -> Watch {
        var sub = mcp_sub()
        try check { try mcp_watch(handle, filter.native(in: $0), $0.copy([options.native(in: $0)]), &sub, $1) }
        return Watch(subscription: try Subscription(sub, of: self))
    }

    /// Makes every watch that is backing off try at once, as when the network is back.
    public func retryNow() { mcp_client_retry_now(handle) }

    /// Ends the client's subscriptions, calls and handlers now, and stops its child process in the background.
    public func close() { mcp_client_close(handle) }

    /// Makes one of the calls that never wait, and awaits its outcome. Cancelling the task cancels the call.
    func run<Value: Sendable>(
        _ options: CallOptions, onPrompt: (@Sendable (SignInPrompt) -> Void)? = nil, _ twin: Twin
    ) async throws -> Value {
        try Task.checkCancellation()
        let cancel = mcp_cancel_new()
        defer { mcp_cancel_free(cancel) }
        do {
            // Handles are never reused, so the token's number also serves as the call's tag.
            return try await callbacks.takingInput(tagged: cancel.id) {
                try await withTaskCancellationHandler {
                    try await withCheckedThrowingContinuation {
                        Call(continuation: $0, options: options, onPrompt: onPrompt).start(twin, cancel)
                    }
                } onCancel: {
                    mcp_cancel_fire(cancel)
                }
            } as! Value
        } catch MCPError.Kind.cancelled where Task.isCancelled {
            throw CancellationError()
        }
    }
}
