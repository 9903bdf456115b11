import CMCPListen

/// A stream of changes, for `for try await`. Events that arrived before an ending come first. Then a graceful end
/// stops the loop, and a drop throws `MCPError.Kind.lost`. Events wait in the library, where identical ones coalesce.
///
/// Dropping the last reference unsubscribes, as when the task that owns it is cancelled and leaves its scope.
public final class Subscription: AsyncSequence, Sendable {
    let handle: mcp_sub
    private let wakeups: Wakeups
    /// Closing the client would end the subscription.
    private let client: Client

    init(_ handle: mcp_sub, of client: Client) throws {
        (self.handle, self.client) = (handle, client)
        wakeups = try .attach(to: handle)
    }

    deinit { close() }

    /// What the server agreed to send.
    public var honored: Filter {
        get throws { try Filter { mcp_sub_honored(handle, $0, $1) } }
    }

    /// The JSON-RPC id of the listen request, as in the server's logs.
    public var requestID: UInt64 { mcp_sub_subscription_id(handle) }

    /// Waits for an event, without holding a thread. Gives nil after a graceful end. Cancelling the task ends only
    /// this wait: no event is lost, and whoever else holds the subscription can go on.
    public func next() async throws -> Event? {
        do {
            if let event = try take() { return event }
            return try await waitForEvent()
        } catch MCPError.Kind.closed {
            return nil
        }
    }

    /// Unsubscribes now. Waits throw `MCPError.Kind.cancelled`.
    public func close() { mcp_sub_close(handle) }

    public func makeAsyncIterator() -> AsyncIterator { AsyncIterator(subscription: self) }

    public struct AsyncIterator: AsyncIteratorProtocol, Sendable {
        fileprivate let subscription: Subscription

        public func next() async throws -> Event? { try await subscription.next() }
    }

    private func waitForEvent() async throws -> Event {
        defer { wakeups.wake() }  // Clears the last expectation.
        while true {
            // Each look that is followed by a wait comes after an expectation, so no wake falls in between.
            let woken = wakeups.expect()
            if let event = try take() { return event }
            for await _ in woken {}
            if let event = try take() { return event }
        }
    }

    /// The first waiting event of a kind that is known here.
    private func take() throws -> Event? {
        try Task.checkCancellation()
        while true {
            var native: UnsafeMutablePointer<mcp_event>?
            try checkBare { mcp_sub_next(handle, 0, &native, $0) }
            guard let native else { return nil }
            defer { mcp_event_free(native) }
            if let event = Event(native.pointee) { return event }
        }
    }
}
