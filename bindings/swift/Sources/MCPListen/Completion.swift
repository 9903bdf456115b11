import CMCPListen

/// What has an argument to complete.
public enum CompletionTarget: Sendable, Hashable {
    /// By its name.
    case prompt(String)
    /// Such as "file:///{path}".
    case template(String)

    fileprivate var native: (kind: Int32, name: String) {
        switch self {
        case .prompt(let name): (number(MCP_REF_PROMPT), name)
        case .template(let pattern): (number(MCP_REF_TEMPLATE), pattern)
        }
    }
}

/// What a server suggests for an argument.
public struct Completion: Sendable, Hashable {
    public let values: [String]
    /// How many values there are in all, if the server says.
    public let total: Int?
    public let hasMore: Bool

    fileprivate init(_ response: Response) {
        let native: mcp_result = response.held.read { $0.pointee }
        (values, total, hasMore) = (response.items.compactMap(\.text), stated(native.total), native.has_more)
    }
}

extension Client {
    /// Asks for values of an argument, given what has been typed so far and the other arguments that are settled.
    public func complete(
        _ argument: String, of target: CompletionTarget, typed: String = "", arguments: [String: String] = [:],
        options: CallOptions = .init()
    ) async throws -> Completion {
        let (kind, name) = target.native
        let response: Response = try await run(options) { arena, native, user, error in
            let settled = try arena.text(arguments.isEmpty ? nil : json(arguments))
            let (name, argument, typed) = try (arena.text(name), arena.text(argument), arena.text(typed))
            return mcp_complete_cb(handle, kind, name, argument, typed, settled, native, Call.onResult, user, error)
        }
        return Completion(response)
    }

    /// The URI that a resource template has for variables that encode as a JSON object, by RFC 6570. No server is asked.
    public static func expand(template: String, variables: some Encodable) throws -> String {
        try Response.made { try mcp_expand_template($0.text(template), $0.text(json(variables)), $1, $2) }.items[0].uri!
    }
}
