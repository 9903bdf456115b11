import CMCPListen

/// A change on the server, or in a watch's connection.
public enum Event: Sendable {
    case toolsChanged(Change)
    case promptsChanged(Change)
    case resourcesChanged(Change)
    /// The resource may lie under one that was asked for.
    case resourceUpdated(uri: String, Change)
    /// A resource under a watch's `prefixes` has left the list, or is gone.
    case resourceRemoved(uri: String)
    /// A watch is connected, and has reported every item since.
    case synced
    /// A watch may miss changes until the next `synced`.
    indirect case offline(MCPError)

    /// Nil for a kind that a newer library has added.
    init?(_ event: mcp_event) {
        switch event.kind {
        case number(MCP_EVENT_TOOLS_LIST_CHANGED): self = .toolsChanged(Change(event))
        case number(MCP_EVENT_PROMPTS_LIST_CHANGED): self = .promptsChanged(Change(event))
        case number(MCP_EVENT_RESOURCES_LIST_CHANGED): self = .resourcesChanged(Change(event))
        case number(MCP_EVENT_RESOURCE_UPDATED): self = .resourceUpdated(uri: String(cString: event.uri), Change(event))
        case number(MCP_EVENT_RESOURCE_REMOVED): self = .resourceRemoved(uri: String(cString: event.uri))
        case number(MCP_EVENT_SYNCED): self = .synced
        case number(MCP_EVENT_OFFLINE): self = .offline(MCPError(event.error.pointee))
        default: return nil
        }
    }
}

/// What a watch knows about a change.
public struct Change: Sendable {
    /// This item, and anything under it, may have changed unseen.
    public let isResync: Bool
    /// From a fetching watch: the item's current state, or why there is none.
    public var fetched: Result<Response, MCPError>? { outcomes.first }

    /// One at most. Kept out of line, so that an event without one is cheap to pass on.
    private let outcomes: [Result<Response, MCPError>]

    fileprivate init(_ event: mcp_event) {
        isResync = event.resync
        outcomes =
            event.result.map { [.success(Response($0))] } ?? event.error.map { [.failure(MCPError($0.pointee))] } ?? []
    }
}
