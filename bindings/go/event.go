package mcplisten

// #include <mcp_listen.h>
import "C"

import "fmt"

// EventKind says what happened. Ignore kinds that you do not know: a newer library may add some.
type EventKind int

// The kinds of event.
const (
	// BEGIN GENERATED values mcp_event_kind

	ToolsListChanged EventKind = C.MCP_EVENT_TOOLS_LIST_CHANGED

	PromptsListChanged EventKind = C.MCP_EVENT_PROMPTS_LIST_CHANGED

	ResourcesListChanged EventKind = C.MCP_EVENT_RESOURCES_LIST_CHANGED

	ResourceUpdated EventKind = C.MCP_EVENT_RESOURCE_UPDATED

	// A watch: connected, and every item has been reported since.
	Synced EventKind = C.MCP_EVENT_SYNCED

	// A watch: changes may go unseen until the next MCP_EVENT_SYNCED.
	Offline EventKind = C.MCP_EVENT_OFFLINE

	// A watch with `prefixes`: a resource has left the list, or a read says that it is gone.
	ResourceRemoved EventKind = C.MCP_EVENT_RESOURCE_REMOVED
	// END GENERATED
)

func (k EventKind) String() string {
	switch k {
	// BEGIN GENERATED names mcp_event_kind
	case ToolsListChanged:
		return "tools list changed"
	case PromptsListChanged:
		return "prompts list changed"
	case ResourcesListChanged:
		return "resources list changed"
	case ResourceUpdated:
		return "resource updated"
	case Synced:
		return "synced"
	case Offline:
		return "offline"
	case ResourceRemoved:
		return "resource removed"
		// END GENERATED
	}
	return fmt.Sprintf("EventKind(%d)", int(k))
}

// Event is a cue to fetch something again, or a change in a watch's connection.
type Event struct {
	Kind   EventKind
	URI    string  // of the updated or removed resource, which may lie under one in the filter
	Resync bool    // from a watch: this item, and anything under it, may have changed unseen
	Result *Result // from a fetching watch: the item's current state
	Err    error   // why a watch is offline, or why a fetching watch has no Result
}

func takeEvent(event *C.mcp_event, noCopy bool) Event {
	defer C.mcp_event_free(event)
	return Event{
		Kind:   EventKind(event.kind),
		URI:    C.GoString(event.uri),
		Resync: bool(event.resync),
		Result: newResult(event.result, noCopy),
		Err:    copyError(event.error),
	}
}
