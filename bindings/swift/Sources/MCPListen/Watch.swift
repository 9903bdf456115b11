import CMCPListen

/// A subscription that heals. On each connection it gives one resync event per item and then `synced`; in between,
/// `offline`. Dropping the last reference unsubscribes.
public struct Watch: AsyncSequence, Sendable {
    let subscription: Subscription

    /// The items that the server pushes right now.
    public var pushed: Filter {
        get throws { try subscription.honored }
    }

    /// The items that are polled right now, because the server does not push them.
    public var polled: Filter {
        get throws { try Filter { mcp_watch_polled(subscription.handle, $0, $1) } }
    }

    /// For a loading bar: how many items it follows, how many have a resync event still to be taken, and how many failed
    /// in their last read. A collection's resources count once its list has come, so wait for `synced`, not for zero.
    public var counts: (items: Int, pending: Int, failing: Int) {
        get throws {
            var (items, pending, failing) = (0, 0, 0)
            try checkBare { mcp_watch_counts(subscription.handle, &items, &pending, &failing, $0) }
            return (items, pending, failing)
        }
    }

    /// Watches more items. Each gets its resync event.
    public func add(_ items: Filter) throws {
        try check { mcp_watch_add(subscription.handle, try items.native(in: $0), $1) }
    }

    /// Stops watching some items.
    public func remove(_ items: Filter) throws {
        try check { mcp_watch_remove(subscription.handle, try items.native(in: $0), $1) }
    }

    /// As `Subscription.next()`.
    public func next() async throws -> Event? { try await subscription.next() }

    /// As `Subscription.close()`.
    public func close() { subscription.close() }

    public func makeAsyncIterator() -> Subscription.AsyncIterator { subscription.makeAsyncIterator() }
}
