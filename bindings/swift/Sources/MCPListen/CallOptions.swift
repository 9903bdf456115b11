/// Options for one request, or for a listen's wait for its acknowledgement.
public struct CallOptions: Sendable {
    /// Nil waits for ever.
    public var timeout: Duration?
    /// Asks the server even if the cache has an answer.
    public var bypassesCache: Bool
    /// Gets the server's progress reports, on a thread of the library's.
    public var onProgress: (@Sendable (CallProgress) -> Void)?
    /// Lets the server make a task of a tool call, and runs as `onProgress` does. Once it has run, only cancelling the
    /// calling task cancels the server's: after a timeout or a close, `Client.waitForTask` takes it up again.
    public var onTask: (@Sendable (TaskStatus) -> Void)?

    public init(
        timeout: Duration? = .seconds(60), bypassesCache: Bool = false,
        onProgress: (@Sendable (CallProgress) -> Void)? = nil
    ) {
        (self.timeout, self.bypassesCache, self.onProgress) = (timeout, bypassesCache, onProgress)
    }
}

/// How far a request has come, in the server's own unit.
public struct CallProgress: Sendable, Hashable {
    public let done: Double
    public let total: Double?
    public let message: String?
}

/// The state of a call that the server has made a task of.
public struct TaskStatus: Sendable, Hashable {
    /// It may give access to the result, so keep it like a secret.
    public let id: String
    /// "working", "input_required", "completed", "failed" or "cancelled".
    public let status: String
    public let message: String?
}
