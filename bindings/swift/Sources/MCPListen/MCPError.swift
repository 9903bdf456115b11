import CMCPListen
import Foundation

/// A failure, with the server's own code and words where it gave any. Its kinds work as patterns:
/// `catch MCPError.Kind.lost`.
public struct MCPError: Error, Hashable {
    /// Not an enum, since a newer library may add kinds.
    public struct Kind: Sendable, Hashable, CustomStringConvertible {
        /// The server did not answer in time.
        public static let timeout = Kind(status: number(MCP_TIMEOUT))
        /// The server ended a subscription before it acknowledged it, or a watch's stream.
        public static let closed = Kind(status: number(MCP_CLOSED))
        /// The stream or the server went away, or too many events waited. Changes may have been missed.
        public static let lost = Kind(status: number(MCP_LOST))
        /// The server is too old to listen to (watch it instead), or shares no protocol revision.
        public static let unsupported = Kind(status: number(MCP_UNSUPPORTED))
        /// This side closed the client or the subscription, or an input handler threw.
        public static let cancelled = Kind(status: number(MCP_CANCELLED))
        /// The server refused.
        public static let rejected = Kind(status: number(MCP_REJECTED))
        /// HTTP 401 or 403, or a token handler threw.
        public static let unauthorized = Kind(status: number(MCP_UNAUTHORIZED))
        /// There is no connection, or the command did not start.
        public static let unreachable = Kind(status: number(MCP_UNREACHABLE))
        /// The answer was not MCP.
        public static let protocolViolation = Kind(status: number(MCP_PROTOCOL))
        /// A limit was passed.
        public static let limit = Kind(status: number(MCP_LIMIT))
        /// A bad argument, such as a URL or JSON that does not parse.
        public static let invalid = Kind(status: number(MCP_INVALID))
        /// The server has no such resource.
        public static let notFound = Kind(status: number(MCP_NOT_FOUND))
        /// A bug in the library.
        public static let internalError = Kind(status: number(MCP_INTERNAL))

        fileprivate let status: Int32

        public var description: String { String(cString: mcp_status_name(status)) }

        public static func ~= (kind: Kind, error: any Error) -> Bool { (error as? MCPError)?.kind == kind }
    }

    public let kind: Kind
    /// For a person: what failed and why.
    public let message: String
    /// The code of the server's JSON-RPC error.
    public private(set) var rpcCode: Int?
    public private(set) var httpStatus: Int?
    /// The data of the server's JSON-RPC error.
    public private(set) var dataJSON: String?
    /// Whether the cause may pass by itself.
    public private(set) var isRetryable = false
    /// How long the server asked to be left alone.
    public private(set) var retryAfter: Duration?

    init(invalid message: String) {
        kind = .invalid
        self.message = message
    }

    init(_ error: mcp_error) {
        kind = Kind(status: error.status)
        message = String(cString: error.message)
        rpcCode = Int(error.rpc_code).unlessZero
        httpStatus = Int(error.http_status).unlessZero
        dataJSON = string(error.data_json)
        isRetryable = error.retryable
        retryAfter = error.retry_after_ms.unlessZero.map { .milliseconds($0) }
    }
}

extension MCPError: CustomStringConvertible, LocalizedError {
    public var description: String { message }
    public var errorDescription: String? { message }
}
