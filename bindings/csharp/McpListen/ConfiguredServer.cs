#nullable enable
namespace McpListen
{
    /// <summary>An entry of a config file, for showing. It is as the file has it: no variable is filled in.</summary>
    public sealed class ConfiguredServer
    {
        internal ConfiguredServer(McpItem entry) =>
            (Name, Description, Transport, Url, CommandLine) =
                (entry.Name!, entry.Description, entry.Kind, entry.Uri, entry.Text);

        /// <summary>The name for <see cref="McpClient.FromConfig"/>.</summary>
        public string Name { get; }
        /// <summary>What the entry says of the server.</summary>
        public string? Description { get; }
        /// <summary>"http", "sse" or "stdio"; null for a broken entry.</summary>
        public string? Transport { get; }
        /// <summary>Where an HTTP server is.</summary>
        public string? Url { get; }
        /// <summary>What starts a stdio server.</summary>
        public string? CommandLine { get; }
    }
}
