using System;
using System.Collections.Generic;
using System.Linq;
using System.Text;
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>A server's answer.</summary>
    public sealed class McpResult
    {
        internal unsafe McpResult(mcp_result* result)
        {
            Items = Enumerable.Range(0, (int)result->count)
                .Select(index => new McpItem(result->items[index]))
                .ToArray();
            IsError = result->is_error != 0;
            Json = ReadText(mcp_result_json(result))!;
            Server = result->server == null ? null : new ServerInfo(result->server);
        }

        /// <summary>A resource's contents, a tool's or a prompt's content blocks, or a list's entries.</summary>
        public IReadOnlyList<McpItem> Items { get; }
        /// <summary>Whether a tool ran and reported failure.</summary>
        public bool IsError { get; }
        /// <summary>All that the server said.</summary>
        public string Json { get; }
        /// <summary>The text of all the items that are text, joined by line breaks.</summary>
        public string Text => string.Join("\n", Items.Select(item => item.Text).OfType<string>());

        internal ServerInfo? Server { get; }
    }

    /// <summary>One part of a result. What the server left out is null.</summary>
    public sealed class McpItem
    {
        private readonly bool isText;

        internal unsafe McpItem(mcp_item* item)
        {
            Uri = ReadText(item->uri);
            Name = ReadText(item->name);
            Title = ReadText(item->title);
            Description = ReadText(item->description);
            MimeType = ReadText(item->mime_type);
            Kind = ReadText(item->kind);
            Role = ReadText(item->role);
            SchemaJson = ReadText(item->schema_json);
            Data = new ReadOnlySpan<byte>(item->data, checked((int)item->size)).ToArray();
            isText = item->is_text != 0;
        }

        /// <summary>A resource's URI, or a template's pattern.</summary>
        public string? Uri { get; }
        /// <summary>The name to use in requests.</summary>
        public string? Name { get; }
        /// <summary>The name to show to people.</summary>
        public string? Title { get; }
        /// <summary>What the item is for.</summary>
        public string? Description { get; }
        /// <summary>The media type of <see cref="Data"/>.</summary>
        public string? MimeType { get; }
        /// <summary>A content block's type, such as "text" or "image".</summary>
        public string? Kind { get; }
        /// <summary>Who speaks in a prompt's message.</summary>
        public string? Role { get; }
        /// <summary>A tool's input schema, or a prompt's arguments.</summary>
        public string? SchemaJson { get; }
        /// <summary>A blob, already decoded, or text as UTF-8.</summary>
        public ReadOnlyMemory<byte> Data { get; }
        /// <summary>The contents, if they are text.</summary>
        public string? Text => isText ? Encoding.UTF8.GetString(Data.Span) : null;
    }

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
