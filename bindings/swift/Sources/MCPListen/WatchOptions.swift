import CMCPListen

/// Options for a watch. What is left nil has the library's default.
public struct WatchOptions: Sendable {
    /// Makes each event carry the item's current state.
    public var fetches: Bool
    /// With `fetches`: leaves out items that are as last delivered.
    public var skipsUnchanged: Bool
    /// Whether what the server cannot push is polled.
    public var polls = true
    /// The time between polls: 2 s by default.
    public var pollInterval: Duration?
    /// The first pause before connecting again: 250 ms by default.
    public var minBackoff: Duration?
    /// The longest pause before connecting again: 30 s by default.
    public var maxBackoff: Duration?

    public init(fetches: Bool = false, skipsUnchanged: Bool = false) {
        (self.fetches, self.skipsUnchanged) = (fetches, skipsUnchanged)
    }

    var native: mcp_watch_options {
        var native = mcp_watch_options()
        native.size = MemoryLayout<mcp_watch_options>.size
        native.fetch = fetches
        native.skip_unchanged = skipsUnchanged
        native.no_polling = !polls
        native.poll_interval_ms = milliseconds(pollInterval)
        native.min_backoff_ms = milliseconds(minBackoff)
        native.max_backoff_ms = milliseconds(maxBackoff)
        return native
    }
}
