import CMCPListen

/// Where the user signs in.
public struct SignInPrompt: Sendable, Hashable {
    /// To open in a browser, or to show.
    public let url: String
    /// With `Grant.device`, the user needs to see it.
    public let userCode: String?
}

extension Client {
    /// Signs the user in, and keeps the grant for later requests and runs. Unless there is nothing to do, `show` runs
    /// in a task of its own, which is cancelled when signing in ends. If it throws, so does this.
    public func signIn(
        options: CallOptions = .init(timeout: .seconds(300)),
        show: @escaping @Sendable (SignInPrompt) async throws -> Void
    ) async throws {
        let (prompts, prompter) = AsyncStream<SignInPrompt>.makeStream(bufferingPolicy: .bufferingNewest(1))
        try await withThrowingTaskGroup(of: Void.self) { group in
            group.addTask { for await prompt in prompts { try await show(prompt) } }
            group.addTask {
                try await self.run(options, onPrompt: { prompter.yield($0) }) {
                    mcp_sign_in_cb(self.handle, Call.forwardPrompt, $1, Call.onDone, $2, $3)
                }
            }
            defer { group.cancelAll() }
            try await group.next()
            try Task.checkCancellation()
        }
    }

    /// Gives a waiting `signIn` the URL at which the browser has ended up, where that could not reach this machine.
    public func signInRedirect(_ url: String) throws {
        try check { mcp_sign_in_redirect(handle, try $0.text(url), $1) }
    }

    /// Deletes the stored grant, and revokes it if the authorization server offers that.
    public func signOut(options: CallOptions = .init()) async throws {
        try await run(options) { mcp_sign_out_cb(handle, $1, Call.onDone, $2, $3) } as Void
    }

    /// For tokens of your own: later requests carry this one. After nil, the next one asks `onToken` again.
    public func setToken(_ token: String?) throws {
        try check { mcp_client_set_token(handle, try $0.text(token), $1) }
    }
}
