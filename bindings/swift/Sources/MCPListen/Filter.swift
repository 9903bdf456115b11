import CMCPListen

/// The changes to hear about: updates to some resources, and changes to the three lists.
public struct Filter: Sendable, Hashable {
    public var uris: [String]
    public var tools: Bool
    public var prompts: Bool
    public var resources: Bool

    public init(uris: [String] = [], tools: Bool = false, prompts: Bool = false, resources: Bool = false) {
        (self.uris, self.tools, self.prompts, self.resources) = (uris, tools, prompts, resources)
    }

    init(from query: (UnsafeMutablePointer<UnsafeMutablePointer<mcp_filter>?>, ErrorOut) -> Int32) throws {
        var answer: UnsafeMutablePointer<mcp_filter>?
        try checkBare { query(&answer, $0) }
        defer { mcp_filter_free(answer) }
        let native = answer!.pointee
        self.init(
            uris: UnsafeBufferPointer(start: native.uris, count: native.uri_count).compactMap(string),
            tools: native.tools_list_changed,
            prompts: native.prompts_list_changed,
            resources: native.resources_list_changed)
    }

    func native(in arena: Arena) throws -> UnsafePointer<mcp_filter> {
        var native = mcp_filter()
        native.uris = arena.copy(try uris.map(arena.text))
        native.uri_count = uris.count
        native.tools_list_changed = tools
        native.prompts_list_changed = prompts
        native.resources_list_changed = resources
        return arena.copy([native])
    }
}
