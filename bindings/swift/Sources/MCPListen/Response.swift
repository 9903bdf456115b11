import CMCPListen
import Foundation

/// A server's answer. Its contents stay in the library's memory, and are copied only when they are asked for.
public final class Response: Sendable {
    /// A resource's contents, a tool's or a prompt's content blocks, or a list's entries.
    public let items: [Item]
    let held: HeldResult

    init(_ result: UnsafePointer<mcp_result>) {
        let held = HeldResult(result)
        self.held = held
        items = UnsafeBufferPointer(start: result.pointee.items, count: result.pointee.count).map {
            Item($0!, in: held)
        }
    }

    /// Calls a function that gives a result without asking a server.
    static func made(
        by call: (Arena, UnsafeMutablePointer<UnsafeMutablePointer<mcp_result>?>, ErrorOut) throws -> Int32
    ) throws -> Response {
        var result: UnsafeMutablePointer<mcp_result>?
        try check { try call($0, &result, $1) }
        defer { mcp_result_free(result) }
        return Response(result!)
    }

    /// Whether a tool ran and reported failure.
    public var isError: Bool { held.read { $0.pointee.is_error } }
    /// A tool's structured result. It is not validated against the tool's schema.
    public var structuredJSON: String? { held.read { string($0.pointee.structured_json) } }
    /// All that the server said.
    public var json: String { held.read { mcp_result_json($0).map { String(cString: $0) } ?? "" } }
    /// The text of all the items that are text, joined by line breaks.
    public var text: String { items.compactMap(\.text).joined(separator: "\n") }

    var server: ServerInfo { held.read { ServerInfo($0.pointee.server.pointee) } }
}

/// One part of a response. What the server left out is nil.
public struct Item: Sendable, Hashable {
    // BEGIN GENERATED fields mcp_item

    /// Also a resource template's uriTemplate. It is never altered, so it is NULL too if it is not valid Unicode.
    public let uri: String?
    public let name: String?
    public let description: String?
    public let mimeType: String?
    public let isText: Bool
    public let title: String?
    /// A content block's type, such as "text", "image" or "resource_link".
    public let kind: String?
    /// A prompt message's role.
    public let role: String?
    /// A tool's inputSchema, or a prompt's arguments.
    public let schemaJSON: String?
    /// A tool's outputSchema. The library validates no result against it.
    public let outputSchemaJSON: String?
    /// The annotation lastModified as the server wrote it, such as "2025-01-12T15:00:58Z".
    public let lastModified: String?
    /// The size in bytes that a list or a link states for a resource.
    public let resourceSize: Int?
    /// This and the next three are what a listed tool says of itself, with the spec's defaults, and are false for
    /// any other item. They are hints, worth no more than the server that gives them. It changes nothing. Default
    /// false.
    public let isReadOnly: Bool
    /// It may delete or overwrite. Default true; false if `isReadOnly`.
    public let isDestructive: Bool
    /// Repeating a call has no further effect. Default false; true if `isReadOnly`.
    public let isIdempotent: Bool
    /// It may reach outside the server, as a web search does. Default true.
    public let isOpenWorld: Bool
    // END GENERATED

    private let contents: HeldBytes

    /// A copy of the blob, already decoded, or of the text as UTF-8.
    public var data: Data { withUnsafeBytes { Data($0) } }
    /// The contents, if they are text.
    public var text: String? { isText ? withUnsafeBytes { String(decoding: $0, as: UTF8.self) } : nil }

    /// Lends `data` without a copy, as for uploading a texture. The buffer must not outlive `body`.
    public func withUnsafeBytes<Value>(_ body: (UnsafeRawBufferPointer) throws -> Value) rethrows -> Value {
        try contents.read(body)
    }

    fileprivate init(_ item: UnsafePointer<mcp_item>, in result: HeldResult) {
        let native: mcp_item = item.pointee
        contents = HeldBytes(UnsafeRawBufferPointer(start: native.data, count: native.size), in: result)
        // BEGIN GENERATED from_c mcp_item
        uri = string(native.uri)
        name = string(native.name)
        description = string(native.description)
        mimeType = string(native.mime_type)
        isText = native.is_text
        title = string(native.title)
        kind = string(native.kind)
        role = string(native.role)
        schemaJSON = string(native.schema_json)
        outputSchemaJSON = string(native.output_schema_json)
        lastModified = string(native.last_modified)
        resourceSize = stated(native.resource_size)
        isReadOnly = native.read_only
        isDestructive = native.destructive
        isIdempotent = native.idempotent
        isOpenWorld = native.open_world
        // END GENERATED
    }
}

/// What a server says about itself.
public struct ServerInfo: Sendable, Hashable {
    // BEGIN GENERATED fields mcp_server

    public let name: String?
    public let version: String?
    /// The protocol revision in use, such as "2026-07-28".
    public let revision: String?
    public let instructions: String?
    public let capabilitiesJSON: String?
    // END GENERATED

    fileprivate init(_ native: mcp_server) {
        // BEGIN GENERATED from_c mcp_server
        name = string(native.name)
        version = string(native.version)
        revision = string(native.revision)
        instructions = string(native.instructions)
        capabilitiesJSON = string(native.capabilities_json)
        // END GENERATED
    }
}
