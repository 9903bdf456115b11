#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using McpListen.Interop;
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>
    /// A server's answer. It stays in the library's memory, and each part is copied when it is first asked for.
    /// Disposing is optional, and frees that memory sooner than the garbage collector would.
    /// </summary>
    public sealed unsafe class McpResult : IDisposable
    {
        private readonly ResultHandle handle;
        private McpItem[]? items;
        private string? json;
        private string? structuredJson;

        internal McpResult(mcp_result* borrowed)
        {
            handle = new ResultHandle(borrowed);
            IsError = borrowed->is_error != 0;
        }

        // A function that gives a result at once, with everything but these arguments bound.
        internal delegate mcp_status Maker(Arena arena, mcp_result** result, mcp_error** error);

        /// <summary>A resource's contents, a tool's or a prompt's content blocks, or a list's entries.</summary>
        public IReadOnlyList<McpItem> Items => items ??= handle.Read(result =>
        {
            var all = new McpItem[(int)result->count];
            for (var index = 0; index < all.Length; index++)
            {
                all[index] = new McpItem(handle, result->items[index]);
            }
            return all;
        });

        /// <summary>Whether a tool ran and reported failure.</summary>
        public bool IsError { get; }
        /// <summary>All that the server said.</summary>
        public string Json => json ??= handle.Read(result => ReadText(mcp_result_json(result))!);
        /// <summary>A tool's structured result. It is not validated against the tool's output schema.</summary>
        public string? StructuredJson => structuredJson ??= handle.Read(result => ReadText(result->structured_json));
        /// <summary>The text of all the items that are text, joined by line breaks.</summary>
        public string Text => string.Join("\n", Items.Select(item => item.Text).OfType<string>());

        /// <summary>Frees the library's memory. Parts that were not asked for before cannot be read after.</summary>
        public void Dispose() => handle.Dispose();

        internal static McpResult Make(Maker make)
        {
            using var arena = new Arena();
            mcp_result* result;
            mcp_error* error;
            Check(make(arena, &result, &error), ref error);
            try
            {
                return new McpResult(result);
            }
            finally
            {
                mcp_result_free(result);
            }
        }

        internal ServerInfo ToServerInfo() => handle.Read(result => new ServerInfo(result->server));

        internal Completion ToCompletion() => handle.Read(result => new Completion(Items, result));
    }
}
