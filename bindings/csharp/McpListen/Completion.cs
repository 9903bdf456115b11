#nullable enable
using System.Collections.Generic;
using System.Linq;
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>What has the argument that is to be completed.</summary>
    public enum CompletionTarget
    {
        /// <summary>A prompt, given by its name.</summary>
        Prompt = mcp_ref.MCP_REF_PROMPT,
        /// <summary>A resource template, such as "file:///{path}".</summary>
        Template = mcp_ref.MCP_REF_TEMPLATE,
    }

    /// <summary>The values that a server suggests for an argument.</summary>
    public sealed class Completion
    {
        internal unsafe Completion(IEnumerable<McpItem> values, mcp_result* result)
        {
            Values = values.Select(value => value.Text!).ToArray();
            Total = result->total < 0 ? null : result->total;
            HasMore = result->has_more != 0;
        }

        /// <summary>The suggestions, in the server's order.</summary>
        public IReadOnlyList<string> Values { get; }
        /// <summary>How many values there are in all, if the server says.</summary>
        public long? Total { get; }
        /// <summary>Whether there are more values than these.</summary>
        public bool HasMore { get; }
    }
}
