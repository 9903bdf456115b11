#nullable enable
using System;
using System.IO;
using System.Text;
using McpListen.Interop;
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>One part of a result. What the server left out is null.</summary>
    public sealed unsafe class McpItem
    {
        private readonly ResultHandle result;
        // It points into the result, so it is followed only inside result.Read.
        private readonly byte* nativeData;
        private readonly bool isText;
        private byte[]? data;
        private string? text;

        internal McpItem(ResultHandle result, mcp_item* item)
        {
            this.result = result;
            nativeData = item->data;
            isText = item->is_text != 0;
            Size = (long)item->size;
            Uri = ReadText(item->uri);
            Name = ReadText(item->name);
            Title = ReadText(item->title);
            Description = ReadText(item->description);
            MimeType = ReadText(item->mime_type);
            Kind = ReadText(item->kind);
            Role = ReadText(item->role);
            SchemaJson = ReadText(item->schema_json);
            OutputSchemaJson = ReadText(item->output_schema_json);
            LastModified = ReadText(item->last_modified);
            ResourceSize = item->resource_size < 0 ? null : item->resource_size;
            IsReadOnly = item->read_only != 0;
            IsDestructive = item->destructive != 0;
            IsIdempotent = item->idempotent != 0;
            IsOpenWorld = item->open_world != 0;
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
        /// <summary>The schema of a tool's <see cref="McpResult.StructuredJson"/>.</summary>
        public string? OutputSchemaJson { get; }
        /// <summary>When a resource last changed, as the server wrote it, such as "2025-01-12T15:00:58Z".</summary>
        public string? LastModified { get; }
        /// <summary>The size in bytes that a list or a link states for a resource.</summary>
        public long? ResourceSize { get; }

        /// <summary>A listed tool says that it changes nothing. This and the next three are only hints.</summary>
        public bool IsReadOnly { get; }
        /// <summary>A listed tool may delete or overwrite.</summary>
        public bool IsDestructive { get; }
        /// <summary>Repeating a call of a listed tool has no further effect.</summary>
        public bool IsIdempotent { get; }
        /// <summary>A listed tool may reach outside the server, as a web search does.</summary>
        public bool IsOpenWorld { get; }

        /// <summary>The length of <see cref="Data"/> in bytes. Asking for it copies nothing.</summary>
        public long Size { get; }

        /// <summary>A blob, already decoded, or text as UTF-8.</summary>
        public ReadOnlyMemory<byte> Data => data ??= ToArray();

        /// <summary>The contents, if they are text.</summary>
        public string? Text => isText ? text ??= result.Read(_ => Encoding.UTF8.GetString(NativeData)) : null;

        private ReadOnlySpan<byte> NativeData => new(nativeData, checked((int)Size));

        /// <summary>Copies <see cref="Data"/> from the library's memory into a new array.</summary>
        public byte[] ToArray() => result.Read(_ => NativeData.ToArray());

        /// <summary>Writes <see cref="Data"/> from the library's memory to a stream.</summary>
        public void CopyTo(Stream destination) => result.Read(_ =>
        {
            destination.Write(NativeData);
            return Size;
        });
    }
}
