#nullable enable
using static McpListen.Interop.Native;

namespace McpListen
{
    /// <summary>What an event is about. A newer library may add kinds: ignore those.</summary>
    public enum EventKind
    {
        /// <summary>The list of tools changed.</summary>
        ToolsChanged = mcp_event_kind.MCP_EVENT_TOOLS_LIST_CHANGED,
        /// <summary>The list of prompts changed.</summary>
        PromptsChanged = mcp_event_kind.MCP_EVENT_PROMPTS_LIST_CHANGED,
        /// <summary>The list of resources changed.</summary>
        ResourcesChanged = mcp_event_kind.MCP_EVENT_RESOURCES_LIST_CHANGED,
        /// <summary>The resource at <see cref="McpEvent.Uri"/> changed.</summary>
        ResourceUpdated = mcp_event_kind.MCP_EVENT_RESOURCE_UPDATED,
        /// <summary>A watch is connected, and has reported every item since.</summary>
        Synced = mcp_event_kind.MCP_EVENT_SYNCED,
        /// <summary>A watch may miss changes until the next <see cref="Synced"/>.</summary>
        Offline = mcp_event_kind.MCP_EVENT_OFFLINE,
        /// <summary>A resource under a watch's <see cref="WatchOptions.Prefixes"/> has gone.</summary>
        ResourceRemoved = mcp_event_kind.MCP_EVENT_RESOURCE_REMOVED,
    }

    /// <summary>A change on the server, or in a watch's connection.</summary>
    public sealed class McpEvent
    {
        internal unsafe McpEvent(mcp_event* change)
        {
            Kind = (EventKind)change->kind;
            Uri = ReadText(change->uri);
            IsResync = change->resync != 0;
            Result = change->result == null ? null : new McpResult(change->result);
            Error = change->error == null ? null : McpException.Copy(change->error);
        }

        /// <summary>What happened.</summary>
        public EventKind Kind { get; }
        /// <summary>The resource that was updated or removed. It may lie under one that was asked for.</summary>
        public string? Uri { get; }
        /// <summary>From a watch: this item, and anything under it, may have changed unseen.</summary>
        public bool IsResync { get; }
        /// <summary>From a fetching watch: the item's current state.</summary>
        public McpResult? Result { get; }
        /// <summary>Why a watch is offline, or why it could not fetch the item.</summary>
        public McpException? Error { get; }
    }
}
