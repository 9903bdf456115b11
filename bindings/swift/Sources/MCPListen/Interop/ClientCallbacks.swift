import CMCPListen
import Synchronization

/// The log, token and input handlers of one client.
final class ClientCallbacks: Sendable {
    private typealias Context = UserData<ClientCallbacks>

    private let options: ClientOptions
    /// The handlers still at work, by their reply, so that closing the client can cancel them.
    private let answering = Mutex<[UInt64: Task<Void, Never>]>([:])

    init(_ options: ClientOptions) { self.options = options }

    func install(in native: inout mcp_client_options, user: UnsafeMutableRawPointer) {
        native.user = user
        native.on_close = { user in
            for task in Context.takeBack(user).answering.withLock({ $0.values }) { task.cancel() }
        }
        if options.onLog != nil {
            native.on_log = { user, level, line in
                Context.borrow(user).options.onLog!(LogLevel(level), String(cString: line!))
            }
        }
        if options.onToken != nil {
            native.on_token = { user, challenge, reply in
                let challenge = string(challenge)
                Context.borrow(user).answer(reply) { try await $0.onToken!(challenge) }
            }
        }
        if options.onInput != nil {
            native.on_input = { user, method, paramsJSON, reply in
                let (method, paramsJSON) = (String(cString: method!), string(paramsJSON))
                Context.borrow(user).answer(reply) { try await $0.onInput!(method, paramsJSON) }
            }
        }
    }

    private func answer(_ reply: mcp_reply, with ask: @escaping @Sendable (ClientOptions) async throws -> String?) {
        // Started under the lock, so that the task cannot remove its entry before that is there.
        answering.withLock { tasks in
            tasks[reply.id] = Task {
                do {
                    let answer = try await ask(options)
                    try check { mcp_reply_send(reply, try $0.text(answer), $1) }
                } catch {
                    mcp_reply_fail(reply, String(describing: error), nil)
                }
                answering.withLock { $0[reply.id] = nil }
            }
        }
    }
}
