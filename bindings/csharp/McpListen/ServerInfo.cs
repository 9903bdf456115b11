#nullable enable
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>What a server says about itself.</summary>
    public sealed class ServerInfo
    {
        internal unsafe ServerInfo(mcp_server* server)
        {
            Name = ReadText(server->name);
            Version = ReadText(server->version);
            Revision = ReadText(server->revision);
            Instructions = ReadText(server->instructions);
            CapabilitiesJson = ReadText(server->capabilities_json);
        }

        /// <summary>The server's name.</summary>
        public string? Name { get; }
        /// <summary>The server's own version.</summary>
        public string? Version { get; }
        /// <summary>The protocol revision in use, such as "2026-07-28".</summary>
        public string? Revision { get; }
        /// <summary>The server's advice on using it.</summary>
        public string? Instructions { get; }
        /// <summary>What the server can do.</summary>
        public string? CapabilitiesJson { get; }
    }
}
