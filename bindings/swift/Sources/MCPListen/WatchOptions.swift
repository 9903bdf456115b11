import CMCPListen

/// Options for a watch. What is left nil has the library's default.
public struct WatchOptions: Sendable {
    // BEGIN GENERATED options mcp_watch_options

    /// Each event carries the item's current state. No read starts while 64 events, or 32 MiB, wait.
    public var fetches = false
    /// With `fetches`: no event for contents that are as last delivered, not even on a reconnection.
    public var skipsUnchanged = false
    /// If false: make no read that nothing asked for: poll nothing, and verify nothing. An item whose changes the
    /// server does not announce then gets its resync events and no others.
    public var polls = true
    /// Default 2000 ms. A client makes at most 50 polls a second, so many items take longer to go round.
    public var pollInterval: Duration?
    /// The first pause after a failure. It doubles, and resets once a connection has lasted 10 s. Default 250 ms.
    public var minBackoff: Duration?
    /// The longest pause, unless the server's Retry-After asks for more. Default 30000 ms.
    public var maxBackoff: Duration?
    /// Also follow each listed resource whose URI starts with one of these, as resources come and go. "" is all. At
    /// most 1024.
    public var prefixes: [String] = []
    /// A resource that the list of resources gives a larger size is not read, and with `fetches` its event has
    /// MCP_LIMIT. Default: no limit.
    public var maxFetchBytes: Int?
    // END GENERATED

    public init(fetches: Bool = false, skipsUnchanged: Bool = false, prefixes: [String] = []) {
        (self.fetches, self.skipsUnchanged, self.prefixes) = (fetches, skipsUnchanged, prefixes)
    }

    func native(in arena: Arena) throws -> mcp_watch_options {
        // BEGIN GENERATED to_c mcp_watch_options
        var native = mcp_watch_options()
        native.size = MemoryLayout<mcp_watch_options>.size
        native.fetch = fetches
        native.skip_unchanged = skipsUnchanged
        native.no_polling = !polls
        native.poll_interval_ms = milliseconds(pollInterval)
        native.min_backoff_ms = milliseconds(minBackoff)
        native.max_backoff_ms = milliseconds(maxBackoff)
        native.prefixes = arena.copy(try prefixes.map(arena.text))
        native.prefix_count = prefixes.count
        native.max_fetch_bytes = try limit(maxFetchBytes)
        // END GENERATED
        return native
    }
}
