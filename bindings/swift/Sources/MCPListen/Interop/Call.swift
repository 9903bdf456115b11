import CMCPListen

/// One of the library's calls that never wait, with everything but these arguments bound.
typealias Twin = (Arena, UnsafePointer<mcp_call_options>, UnsafeMutableRawPointer, ErrorOut) throws -> Int32

/// A request or a listen in flight. It is not generic, since a C callback cannot be.
struct Call {
    let continuation: CheckedContinuation<any Sendable, any Error>
    let options: CallOptions
    let onPrompt: (@Sendable (SignInPrompt) -> Void)?

    /// Finishes a call with a `Response`.
    static let onResult: mcp_result_fn = { user, _, result, error in
        UserData<Call>.takeBack(user).finish(error) { Response(result!) }
    }

    /// Finishes a call with an `mcp_sub`.
    static let onListen: mcp_listen_fn = { user, _, sub, error in
        UserData<Call>.takeBack(user).finish(error) { sub!.pointee }
    }

    /// Finishes a call with `Void`.
    static let onDone: mcp_done_fn = { user, _, error in UserData<Call>.takeBack(user).finish(error) { () } }

    static let forwardPrompt: mcp_sign_in_fn = { user, url, userCode in
        UserData<Call>.borrow(user).onPrompt?(SignInPrompt(url: String(cString: url!), userCode: string(userCode)))
    }

    private static let forwardProgress: mcp_progress_fn = { user, done, total, message in
        UserData<Call>.borrow(user).options.onProgress?(
            CallProgress(done: done, total: total.unlessZero, message: string(message)))
    }

    private static let forwardTask: mcp_task_fn = { user, id, status, message in
        UserData<Call>.borrow(user).options.onTask?(
            TaskStatus(id: String(cString: id!), status: String(cString: status!), message: string(message)))
    }

    func start(_ twin: Twin, _ cancel: mcp_cancel) {
        do {
            try UserData.lend(self) { arena, user, error in
                var native = mcp_call_options()
                native.size = MemoryLayout<mcp_call_options>.size
                native.timeout_ms = options.timeout.map(milliseconds) ?? MCP_FOREVER
                native.bypass_cache = options.bypassesCache
                native.on_progress = options.onProgress == nil ? nil : Self.forwardProgress
                native.progress_user = user
                native.on_task = options.onTask == nil ? nil : Self.forwardTask
                native.task_user = user
                native.cancel = cancel
                native.tag = cancel.id
                return try twin(arena, &native, user, error)
            }
        } catch {
            continuation.resume(throwing: error)
        }
    }

    private func finish(_ error: UnsafePointer<mcp_error>?, value: () -> any Sendable) {
        if let error {
            continuation.resume(throwing: MCPError(error.pointee))
        } else {
            continuation.resume(returning: value())
        }
    }
}
