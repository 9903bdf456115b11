import CMCPListen

/// Options for opening a client. What is left nil has the library's default.
public struct ClientOptions: Sendable {
    /// The host's name, which the server is told.
    public var name: String?
    /// The host's version, which the server is told.
    public var version: String?
    /// Pins the protocol revision, such as "2025-03-26".
    public var revision: String?
    /// How many events may wait in one subscription: 1024 by default.
    public var maxPendingEvents: Int?
    /// The size of the largest message: 256 MiB by default.
    public var maxMessageBytes: Int?
    /// The size of the cache: 32 MiB by default.
    public var maxCacheBytes: Int?
    /// Whether reads and lists are cached for as long as the server allows.
    public var usesCache = true

    /// HTTP: sent with every request.
    public var headers: [String: String] = [:]
    /// HTTP: a PEM file of authorities to trust beside the system's.
    public var caFile: String?
    /// HTTP: a PEM file with a client certificate.
    public var certificateFile: String?
    /// HTTP: a PEM file with the certificate's key, if that is not in the same file.
    public var keyFile: String?
    /// HTTP: a proxy's URL; "" for none; nil for the environment's.
    public var proxy: String?

    /// Stdio: variables for the server, beside a few basic ones.
    public var environment: [String: String] = [:]
    /// Stdio: passes the host's whole environment on.
    public var inheritsEnvironment = false
    /// Stdio: where the server starts.
    public var workingDirectory: String?

    /// Gets the library's log lines and the server's stderr, on a thread of the library's.
    public var onLog: (@Sendable (LogLevel, _ line: String) -> Void)?
    /// The least that a line must matter to reach `onLog`.
    public var logLevel = LogLevel.info
    /// Gives a bearer token, or nil to go on without. It is asked before the first request, with no challenge, and
    /// after a 401, with its WWW-Authenticate header. Throwing fails the waiting requests.
    public var onToken: (@Sendable (_ challenge: String?) async throws -> String?)?
    /// Answers a request for input, such as "elicitation/create", with a JSON object. Throwing cancels the call.
    public var onInput: (@Sendable (_ method: String, _ paramsJSON: String?) async throws -> String)?
    /// What `onInput` can answer: elicitation by default.
    public var capabilitiesJSON: String?

    public init() {}

    func native(in arena: Arena) throws -> mcp_client_options {
        var native = mcp_client_options()
        native.size = MemoryLayout<mcp_client_options>.size
        native.name = try arena.text(name)
        native.version = try arena.text(version)
        native.revision = try arena.text(revision)
        native.max_pending_events = try limit(maxPendingEvents)
        native.max_message_bytes = try limit(maxMessageBytes)
        native.max_cache_bytes = try limit(maxCacheBytes)
        native.no_cache = !usesCache
        native.headers = arena.copy(try headers.map { try .init(name: arena.text($0), value: arena.text($1)) })
        native.header_count = headers.count
        native.ca_file = try arena.text(caFile)
        native.cert_file = try arena.text(certificateFile)
        native.key_file = try arena.text(keyFile)
        native.proxy = try arena.text(proxy)
        native.env = arena.copy(try environment.map { try .init(name: arena.text($0), value: arena.text($1)) })
        native.env_count = environment.count
        native.inherit_env = inheritsEnvironment
        native.cwd = try arena.text(workingDirectory)
        native.log_level = logLevel.native
        native.capabilities_json = try arena.text(capabilitiesJSON)
        return native
    }
}

/// How much a log line matters. The server's stderr comes at `info`.
public enum LogLevel: Sendable, Comparable, CaseIterable {
    case debug, info, warning, error

    init(_ native: Int32) { self = Self.allCases.first { $0.native == native } ?? .debug }

    fileprivate var native: Int32 {
        switch self {
        case .debug: number(MCP_LOG_DEBUG)
        case .info: number(MCP_LOG_INFO)
        case .warning: number(MCP_LOG_WARN)
        case .error: number(MCP_LOG_ERROR)
        }
    }
}
