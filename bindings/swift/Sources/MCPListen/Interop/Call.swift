import CMCPListen

/// One of the library's calls that never wait, with everything but these arguments bound.
typealias Twin = (Arena, UnsafePointer<mcp_call_options>, UnsafeMutableRawPointer, ErrorOut) throws -> Int32

/// A request or a listen in flight. It is not generic, since a C callback cannot be.
struct Call {
    private let continuation: CheckedContinuation<any Sendable, any Error>
    private let onProgress: (@Sendable (CallProgress) -> Void)?

    /// Finishes a call with a `Response`.
    static let onResult: mcp_result_fn = { user, _, result, error in
        UserData<Call>.takeBack(user).finish(error) { Response(result!) }
    }

    /// Finishes a call with an `mcp_sub`.
    static let onListen: mcp_listen_fn = { user, _, sub, error in
        UserData<Call>.takeBack(user).finish(error) { sub!.pointee }
    }

    private static let forwardProgress: mcp_progress_fn = { user, done, total, message in
        UserData<Call>.borrow(user).onProgress?(
            CallProgress(done: done, total: total.unlessZero, message: string(message)))
    }

    static func run<Value: Sendable>(_ options: CallOptions, _ twin: Twin) async throws -> Value {
        try Task.checkCancellation()
        let cancel = mcp_cancel_new()
        defer { mcp_cancel_free(cancel) }
        do {
            return try await withTaskCancellationHandler {
                try await withCheckedThrowingContinuation {
                    Call(continuation: $0, onProgress: options.onProgress).start(twin, options, cancel)
                }
            } onCancel: {
                mcp_cancel_fire(cancel)
            } as! Value
        } catch MCPError.Kind.cancelled where Task.isCancelled {
            throw CancellationError()
        }
    }

    private func start(_ twin: Twin, _ options: CallOptions, _ cancel: mcp_cancel) {
        do {
            try UserData.lend(self) { arena, user, error in
                var native = mcp_call_options()
                native.size = MemoryLayout<mcp_call_options>.size
                native.timeout_ms = options.timeout.map(milliseconds) ?? MCP_FOREVER
                native.bypass_cache = options.bypassesCache
                native.on_progress = onProgress == nil ? nil : Self.forwardProgress
                native.progress_user = user
                native.cancel = cancel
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
