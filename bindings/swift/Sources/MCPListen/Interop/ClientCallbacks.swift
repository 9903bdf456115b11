import CMCPListen
import Synchronization

/// The log, token and input handlers of one client.
final class ClientCallbacks: Sendable {
    private typealias Context = UserData<ClientCallbacks>

    private let options: ClientOptions
    /// For each call in flight, by its tag: where its requests for input go.
    private let callers = Mutex<[UInt64: AsyncStream<Question>.Continuation]>([:])

    init(_ options: ClientOptions) { self.options = options }

    func install(in native: inout mcp_client_options, user: UnsafeMutableRawPointer) {
        native.callbacks = number(MCP_CALLBACKS_THREADS)
        native.user = user
        native.on_close = { _ = Context.takeBack($0) }
        if options.onLog != nil {
            native.on_log = { user, level, line in
                Context.borrow(user).options.onLog!(LogLevel(level), String(cString: line!))
            }
        }
        if options.onToken != nil {
            native.on_token = { user, challenge, reply in
                let (onToken, challenge) = (Context.borrow(user).options.onToken!, string(challenge))
                Question(reply: reply) { try await onToken(challenge) }.start()
            }
        }
        if options.onInput != nil {
            native.on_input = { user, method, paramsJSON, reply in
                let (callbacks, method, paramsJSON) = (
                    Context.borrow(user), String(cString: method!), string(paramsJSON)
                )
                let question = Question(reply: reply) { try await callbacks.options.onInput!(method, paramsJSON) }
                let tag = mcp_reply_tag(reply)
                if let caller = callbacks.callers.withLock({ $0[tag] }) {
                    caller.yield(question)
                } else {
                    question.start()
                }
            }
        }
    }

    /// Makes a call. The handlers of its requests for input start from a child of the calling task, and so inherit that
    /// task's local values and priority. A question that comes too late for that child is withdrawn with the call.
    func takingInput(tagged tag: UInt64, _ call: () async throws -> any Sendable) async throws -> any Sendable {
        guard options.onInput != nil else { return try await call() }
        let (questions, caller) = AsyncStream<Question>.makeStream()
        setCaller(caller, for: tag)
        defer { setCaller(nil, for: tag) }
        async let _: Void = { for await question in questions { question.start() } }()
        return try await call()
    }

    /// Swift 6.0.3's compiler crashes if `takingInput` uses the mutex itself.
    private func setCaller(_ caller: AsyncStream<Question>.Continuation?, for tag: UInt64) {
        callers.withLock { $0[tag] = caller }
    }
}
