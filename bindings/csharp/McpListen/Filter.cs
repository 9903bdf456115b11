#nullable enable
using System;
using System.Collections.Generic;
using System.Linq;
using McpListen.Interop;
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>The changes to hear about.</summary>
    public sealed unsafe class Filter
    {
        /// <summary>A filter for updates to these resources.</summary>
        public Filter(params string[] uris) => Uris = new List<string>(uris);

        internal delegate mcp_status Query(mcp_sub sub, mcp_filter** filter, mcp_error** error);

        /// <summary>Updates to these resources.</summary>
        public IList<string> Uris { get; }
        /// <summary>Changes to the list of tools.</summary>
        public bool Tools { get; set; }
        /// <summary>Changes to the list of prompts.</summary>
        public bool Prompts { get; set; }
        /// <summary>Changes to the list of resources.</summary>
        public bool Resources { get; set; }

        internal static Filter Of(mcp_sub sub, Query query)
        {
            mcp_filter* native;
            mcp_error* error;
            Check(query(sub, &native, &error), ref error);
            try
            {
                var uris = new ReadOnlySpan<IntPtr>(native->uris, (int)native->uri_count).ToArray();
                return new Filter(uris.Select(uri => ReadText((byte*)uri)!).ToArray())
                {
                    Tools = native->tools_list_changed != 0,
                    Prompts = native->prompts_list_changed != 0,
                    Resources = native->resources_list_changed != 0,
                };
            }
            finally
            {
                mcp_filter_free(native);
            }
        }

        internal mcp_filter ToNative(Arena arena) => new()
        {
            tools_list_changed = Flag(Tools),
            prompts_list_changed = Flag(Prompts),
            resources_list_changed = Flag(Resources),
            uris = arena.Texts(Uris),
            uri_count = (nuint)Uris.Count,
        };
    }
}
