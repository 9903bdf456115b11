import CMCPListen
import Foundation

/// A failure, with the server's own code and words where it gave any. Its kinds work as patterns:
/// `catch MCPError.Kind.lost`.
public struct MCPError: Error, Hashable {
    /// Not an enum, since a newer library may add kinds.
    public struct Kind: Sendable, Hashable, CustomStringConvertible {
        // BEGIN GENERATED values mcp_status

        /// Time ran out. From mcp_sub_next: the subscription is still open.
        public static let timeout = Self(native: number(MCP_TIMEOUT))
        /// The server ended the subscription gracefully.
        public static let closed = Self(native: number(MCP_CLOSED))
        /// The stream or the server went away, or too many events were left unconsumed.
        public static let lost = Self(native: number(MCP_LOST))
        /// mcp_listen on a pre-2026 server, or no protocol version in common. Retrying never helps.
        public static let unsupported = Self(native: number(MCP_UNSUPPORTED))
        /// This side closed the handle or cancelled the call.
        public static let cancelled = Self(native: number(MCP_CANCELLED))
        /// The server refused: see rpc_code and http_status.
        public static let rejected = Self(native: number(MCP_REJECTED))
        /// HTTP 401, 403 or 407, the token callback gave up, or signing in is needed or has failed.
        public static let unauthorized = Self(native: number(MCP_UNAUTHORIZED))
        /// No connection, TLS failed, HTTP 502 to 504, or the command did not start or exited before it answered.
        public static let unreachable = Self(native: number(MCP_UNREACHABLE))
        /// The answer was not MCP, or was a redirect that is not followed.
        public static let protocolViolation = Self(native: number(MCP_PROTOCOL))
        /// A stated limit was passed, or the process is out of descriptors or threads.
        public static let limit = Self(native: number(MCP_LIMIT))
        /// The caller's mistake: a NULL, a bad URL, bad JSON.
        public static let invalid = Self(native: number(MCP_INVALID))
        /// A bug in the library, caught.
        public static let internalError = Self(native: number(MCP_INTERNAL))
        /// The server has no such resource.
        public static let notFound = Self(native: number(MCP_NOT_FOUND))
        // END GENERATED

        fileprivate let native: Int32

        public var description: String { String(cString: mcp_status_name(native)) }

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
    /// Whether `Client.signIn` can mend this.
    public private(set) var needsSignIn = false
    /// The WWW-Authenticate header of a 401 or a 403.
    public private(set) var challenge: String?

    init(status: Int32, message: String) { (kind, self.message) = (Kind(native: status), message) }

    init(invalid message: String) { self.init(status: number(MCP_INVALID), message: message) }

    init(_ error: mcp_error) {
        kind = Kind(native: error.status)
        message = String(cString: error.message)
        rpcCode = Int(error.rpc_code).unlessZero
        httpStatus = Int(error.http_status).unlessZero
        dataJSON = string(error.data_json)
        isRetryable = error.retryable
        retryAfter = error.retry_after_ms.unlessZero.map { .milliseconds($0) }
        needsSignIn = error.needs_sign_in
        challenge = string(error.challenge)
    }
}

extension MCPError: CustomStringConvertible, LocalizedError {
    public var description: String { message }
    public var errorDescription: String? { message }
}
