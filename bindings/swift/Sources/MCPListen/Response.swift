import CMCPListen
import Foundation

/// A server's answer.
public final class Response: Sendable {
    /// A resource's contents, a tool's or a prompt's content blocks, or a list's entries.
    public let items: [Item]
    // Results are read-only, and may be used and freed on any thread.
    nonisolated(unsafe) private let native: UnsafeMutablePointer<mcp_result>

    init(_ result: UnsafePointer<mcp_result>) {
        native = mcp_result_retain(result)
        items = UnsafeBufferPointer(start: result.pointee.items, count: result.pointee.count).map { Item($0!.pointee) }
    }

    deinit { mcp_result_free(native) }

    /// Whether a tool ran and reported failure.
    public var isError: Bool { native.pointee.is_error }
    /// All that the server said.
    public var json: String { String(cString: mcp_result_json(native)) }
    /// The text of all the items that are text, joined by line breaks.
    public var text: String { items.compactMap(\.text).joined(separator: "\n") }

    var server: ServerInfo { ServerInfo(native.pointee.server.pointee) }
}

/// One part of a response. What the server left out is nil.
public struct Item: Sendable, Hashable {
    /// A resource's URI, or a template's pattern.
    public let uri: String?
    public let name: String?
    public let title: String?
    public let description: String?
    public let mimeType: String?
    /// A content block's type, such as "text" or "image".
    public let kind: String?
    /// Who speaks in a prompt's message.
    public let role: String?
    /// A tool's input schema, or a prompt's arguments.
    public let schemaJSON: String?
    /// A blob, already decoded, or text as UTF-8.
    public let data: Data
    private let isText: Bool

    /// The contents, if they are text.
    public var text: String? { isText ? String(decoding: data, as: UTF8.self) : nil }

    fileprivate init(_ item: mcp_item) {
        uri = string(item.uri)
        name = string(item.name)
        title = string(item.title)
        description = string(item.description)
        mimeType = string(item.mime_type)
        kind = string(item.kind)
        role = string(item.role)
        schemaJSON = string(item.schema_json)
        data = Data(UnsafeRawBufferPointer(start: item.data, count: item.size))
        isText = item.is_text
    }
}

/// What a server says about itself.
public struct ServerInfo: Sendable, Hashable {
    public let name: String?
    public let version: String?
    /// The protocol revision in use, such as "2026-07-28".
    public let revision: String?
    public let instructions: String?
    public let capabilitiesJSON: String?

    fileprivate init(_ server: mcp_server) {
        name = string(server.name)
        version = string(server.version)
        revision = string(server.revision)
        instructions = string(server.instructions)
        capabilitiesJSON = string(server.capabilities_json)
    }
}
