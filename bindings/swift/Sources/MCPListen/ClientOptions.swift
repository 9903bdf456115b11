import CMCPListen

/// Options for opening a client. What is left nil has the library's default.
public struct ClientOptions: Sendable {
    // BEGIN GENERATED options mcp_client_options

    /// HTTP: sent with every request, and never to another origin. The protocol's own headers take precedence.
    public var headers: [String: String] = [:]
    /// How far a subscription's consumer may fall behind. Default 1024.
    public var maxPendingEvents: Int?
    /// The longest message from the server, and the longest list. Default 256 MiB.
    public var maxMessageBytes: Int?
    /// Reads and lists are cached for the `ttlMs` that the server gives them, within this size. Default 32 MiB.
    public var maxCacheBytes: Int?
    public var usesCache = true
    /// stdio: pass on the host's whole environment, and not only a few variables such as PATH and HOME.
    public var inheritsEnvironment = false
    /// The host's name, as told to the server. Default "mcp-listen".
    public var name: String?
    /// The host's version, as told to the server.
    public var version: String?
    /// Pins the protocol revision, such as "2025-03-26". By default the library finds it out.
    public var revision: String?
    /// stdio: added to the command's environment.
    public var environment: [String: String] = [:]
    /// stdio: the command's working directory. Default: the host's.
    public var workingDirectory: String?
    /// HTTPS: PEM certificates to trust beside the OS's store. This file and the next two are read on opening.
    public var caFile: String?
    /// HTTPS: a PEM client certificate, with its chain.
    public var certificateFile: String?
    /// HTTPS: its PEM key. Default: the key is in certificateFile.
    public var keyFile: String?
    /// HTTP: a proxy's URL, or "" for none. Default: the environment's, except for a server on loopback.
    public var proxy: String?
    /// The client's capabilities and extensions. Default {"elicitation":{}} with onInput, and otherwise none.
    public var capabilitiesJSON: String?
    /// Config files: the project that the user works in. It is ${workspaceFolder}, and where a command runs.
    /// Default: the project that the file is in. A user's own file, such as ~/.cursor/mcp.json, is in none.
    public var workspaceFolder: String?
    /// Config files: the values of ${input:NAME}. They take precedence over the file's defaults.
    public var configInputs: [String: String] = [:]
    /// HTTP: how to sign in. `onToken` and an Authorization header take precedence over signing in.
    public var oauth = OAuthOptions()
    // END GENERATED

    /// Gets the library's log lines and the server's, on a thread of the library's.
    public var onLog: (@Sendable (LogLevel, _ line: String) -> Void)?
    /// The least that a line must matter to reach `onLog`.
    public var logLevel = LogLevel.info
    /// Gives a bearer token, or nil to go on without. It is asked before the first request, with no challenge, and
    /// after a 401, with its WWW-Authenticate header. Throwing fails the waiting requests.
    public var onToken: (@Sendable (_ challenge: String?) async throws -> String?)?
    /// Answers a request for input, such as "elicitation/create", with a JSON object. Throwing cancels the call. It has
    /// the task-local values of the call that asks, and is cancelled when the question is withdrawn, as when that ends.
    public var onInput: (@Sendable (_ method: String, _ paramsJSON: String?) async throws -> String)?

    public init() {}

    func native(in arena: Arena) throws -> mcp_client_options {
        // BEGIN GENERATED to_c mcp_client_options
        var native = mcp_client_options()
        native.size = MemoryLayout<mcp_client_options>.size
        native.headers = try arena.pairs(headers, mcp_header.init)
        native.header_count = headers.count
        native.max_pending_events = try limit(maxPendingEvents)
        native.max_message_bytes = try limit(maxMessageBytes)
        native.max_cache_bytes = try limit(maxCacheBytes)
        native.no_cache = !usesCache
        native.inherit_env = inheritsEnvironment
        native.name = try arena.text(name)
        native.version = try arena.text(version)
        native.revision = try arena.text(revision)
        native.env = try arena.pairs(environment, mcp_env_var.init)
        native.env_count = environment.count
        native.cwd = try arena.text(workingDirectory)
        native.ca_file = try arena.text(caFile)
        native.cert_file = try arena.text(certificateFile)
        native.key_file = try arena.text(keyFile)
        native.proxy = try arena.text(proxy)
        native.capabilities_json = try arena.text(capabilitiesJSON)
        native.workspace_folder = try arena.text(workspaceFolder)
        native.config_inputs = try arena.pairs(configInputs, mcp_env_var.init)
        native.config_input_count = configInputs.count
        native.oauth = arena.copy([try oauth.native(in: arena)])
        // END GENERATED
        native.log_level = logLevel.native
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
