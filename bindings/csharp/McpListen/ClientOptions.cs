#nullable enable
using System;
using System.Collections.Generic;
using System.Threading;
using System.Threading.Tasks;
using McpListen.Interop;
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>How much a log line matters.</summary>
    public enum LogLevel
    {
        /// <summary>Something failed.</summary>
        Error = mcp_log_level.MCP_LOG_ERROR,
        /// <summary>Something looks wrong.</summary>
        Warning = mcp_log_level.MCP_LOG_WARN,
        /// <summary>The ordinary course of things, and the server's stderr.</summary>
        Info = mcp_log_level.MCP_LOG_INFO,
        /// <summary>Detail for finding a fault.</summary>
        Debug = mcp_log_level.MCP_LOG_DEBUG,
    }

    /// <summary>Gives a bearer token, or null to go on without. An exception fails the waiting requests.</summary>
    /// <param name="challenge">Null before the first request; after a 401, its WWW-Authenticate header.</param>
    /// <param name="withdrawn">Cancelled when nobody waits for the token any more.</param>
    public delegate Task<string?> TokenHandler(string? challenge, CancellationToken withdrawn);

    /// <summary>
    /// Answers a server's request for input with a JSON object. An exception cancels the call. It runs in the execution
    /// context of the call that the request belongs to, so it sees that call's <see cref="AsyncLocal{T}"/> values.
    /// </summary>
    /// <param name="method">What is asked for, such as "elicitation/create".</param>
    /// <param name="paramsJson">The parameters of that request.</param>
    /// <param name="withdrawn">
    /// Cancelled with the call's own token, when the call ends otherwise, and when the server withdraws it.
    /// </param>
    public delegate Task<string> InputHandler(string method, string? paramsJson, CancellationToken withdrawn);

    /// <summary>Options for opening a client. They are copied; what is left null has the library's default.</summary>
    public sealed class ClientOptions
    {
        /// <summary>
        /// Makes handlers run, and requests finish, only inside <see cref="McpClient.Poll"/>. In Unity it is true
        /// unless set, and the package does the polling.
        /// </summary>
        public bool UsePump { get; set; } = HostDefaults.UsePump;
        /// <summary>The host's name, which the server is told.</summary>
        public string? Name { get; set; }
        /// <summary>The host's version, which the server is told.</summary>
        public string? Version { get; set; }
        /// <summary>Pins the protocol revision, such as "2025-03-26".</summary>
        public string? Revision { get; set; }
        /// <summary>How many events may wait in one subscription: 1024 unless set.</summary>
        public int? MaxPendingEvents { get; set; }
        /// <summary>The size of the largest message: 256 MiB unless set.</summary>
        public long? MaxMessageBytes { get; set; }
        /// <summary>The size of the cache: 32 MiB unless set.</summary>
        public long? MaxCacheBytes { get; set; }
        /// <summary>Whether reads and lists are cached for as long as the server allows. True unless set.</summary>
        public bool UseCache { get; set; } = true;

        /// <summary>HTTP: sent with every request.</summary>
        public IDictionary<string, string> Headers { get; } = new Dictionary<string, string>();
        /// <summary>HTTP: a PEM file of authorities to trust beside the system's.</summary>
        public string? CaFile { get; set; }
        /// <summary>HTTP: a PEM file with a client certificate.</summary>
        public string? CertificateFile { get; set; }
        /// <summary>HTTP: a PEM file with the certificate's key, if that is not in the same file.</summary>
        public string? KeyFile { get; set; }
        /// <summary>HTTP: a proxy's URL; "" for none; null for the environment's.</summary>
        public string? Proxy { get; set; }
        /// <summary>HTTP: how to sign in. <see cref="OnToken"/> and an Authorization header take precedence.</summary>
        public OAuthOptions OAuth { get; } = new();

        /// <summary>Stdio: variables for the server, beside a few basic ones.</summary>
        public IDictionary<string, string> Environment { get; } = new Dictionary<string, string>();
        /// <summary>Stdio: passes the host's whole environment on.</summary>
        public bool InheritEnvironment { get; set; }
        /// <summary>Stdio: where the server starts.</summary>
        public string? WorkingDirectory { get; set; }

        /// <summary>Config files: the project that the user works in. Unless set, the file's own.</summary>
        public string? WorkspaceFolder { get; set; }
        /// <summary>Config files: the values of ${input:NAME}.</summary>
        public IDictionary<string, string> ConfigInputs { get; } = new Dictionary<string, string>();

        /// <summary>
        /// Gets what an event or log handler throws, after which events go on. Unless set, that is written to standard
        /// error, or to Unity's console.
        /// </summary>
        public Action<Exception>? OnException { get; set; }
        /// <summary>Gets the library's log lines, and the server's log messages and stderr.</summary>
        public Action<LogLevel, string>? OnLog { get; set; }
        /// <summary>The least that a line must matter to reach <see cref="OnLog"/>.</summary>
        public LogLevel LogLevel { get; set; } = LogLevel.Info;
        /// <summary>Asked for a bearer token, on a thread of the library's even with the pump.</summary>
        public TokenHandler? OnToken { get; set; }
        /// <summary>Asked for input, on a thread of the library's even with the pump.</summary>
        public InputHandler? OnInput { get; set; }
        /// <summary>Capabilities and extensions. Unless set: elicitation, with <see cref="OnInput"/>.</summary>
        public string? CapabilitiesJson { get; set; }

        internal unsafe mcp_client_options ToNative(Arena arena) => new()
        {
            size = (nuint)sizeof(mcp_client_options),
            callbacks = UsePump ? mcp_callbacks.MCP_CALLBACKS_PUMP : mcp_callbacks.MCP_CALLBACKS_THREADS,
            name = arena.Text(Name),
            version = arena.Text(Version),
            revision = arena.Text(Revision),
            max_pending_events = Limit(MaxPendingEvents),
            max_message_bytes = Limit(MaxMessageBytes),
            max_cache_bytes = Limit(MaxCacheBytes),
            no_cache = Flag(!UseCache),
            headers = arena.Copy(
                Headers, header => new mcp_header { name = arena.Text(header.Key), value = arena.Text(header.Value) }),
            header_count = (nuint)Headers.Count,
            ca_file = arena.Text(CaFile),
            cert_file = arena.Text(CertificateFile),
            key_file = arena.Text(KeyFile),
            proxy = arena.Text(Proxy),
            oauth = arena.Copy(new[] { OAuth }, given => given.ToNative(arena)),
            env = Variables(arena, Environment),
            env_count = (nuint)Environment.Count,
            inherit_env = Flag(InheritEnvironment),
            cwd = arena.Text(WorkingDirectory),
            log_level = (mcp_log_level)LogLevel,
            capabilities_json = arena.Text(CapabilitiesJson),
            workspace_folder = arena.Text(WorkspaceFolder),
            config_inputs = Variables(arena, ConfigInputs),
            config_input_count = (nuint)ConfigInputs.Count,
        };

        private static nuint Limit(long? limit) => checked((nuint)OptionalLimit(limit));

        private static unsafe mcp_env_var* Variables(Arena arena, IDictionary<string, string> variables) => arena.Copy(
            variables, pair => new mcp_env_var { name = arena.Text(pair.Key), value = arena.Text(pair.Value) });
    }
}
