import CMCPListen

/// A request for a token or for input, with the handler that answers it.
struct Question: Sendable {
    let reply: mcp_reply
    let handler: @Sendable () async throws -> String?

    /// Runs the handler in a task, which is cancelled if the question is withdrawn.
    func start() {
        let answering = Task {
            do {
                let answer = try await handler()
                try check { mcp_reply_send(reply, try $0.text(answer), $1) }
            } catch {
                mcp_reply_fail(reply, String(describing: error), nil)
            }
        }
        let onEnd: mcp_reply_end_fn = { user, _ in UserData<Task<Void, Never>>.takeBack(user).cancel() }
        do {
            try UserData.lend(answering) { mcp_reply_on_end(reply, onEnd, $1, $2) }
        } catch {
            answering.cancel()  // The question has ended already.
        }
    }
}
