package mcplisten

// #include <mcp_listen.h>
import "C"

import "fmt"

// EventKind says what happened. Ignore kinds that you do not know: a newer library may add some.
type EventKind int

// The kinds of event.
const (
	ToolsListChanged     EventKind = C.MCP_EVENT_TOOLS_LIST_CHANGED
	PromptsListChanged   EventKind = C.MCP_EVENT_PROMPTS_LIST_CHANGED
	ResourcesListChanged EventKind = C.MCP_EVENT_RESOURCES_LIST_CHANGED
	ResourceUpdated      EventKind = C.MCP_EVENT_RESOURCE_UPDATED
	// Synced means that a watch is connected, and has reported every item since it was.
	Synced EventKind = C.MCP_EVENT_SYNCED
	// Offline means that a watch may not see changes until the next Synced.
	Offline EventKind = C.MCP_EVENT_OFFLINE
)

var eventNames = map[EventKind]string{
	ToolsListChanged:     "tools list changed",
	PromptsListChanged:   "prompts list changed",
	ResourcesListChanged: "resources list changed",
	ResourceUpdated:      "resource updated",
	Synced:               "synced",
	Offline:              "offline",
}

func (k EventKind) String() string {
	if name, known := eventNames[k]; known {
		return name
	}
	return fmt.Sprintf("EventKind(%d)", int(k))
}

// Event is a cue to fetch something again, or a change in a watch's connection.
type Event struct {
	Kind   EventKind
	URI    string  // of the updated resource, which may lie under one in the filter
	Resync bool    // from a watch: this item, and anything under it, may have changed unseen
	Result *Result // from a fetching watch: the item's current state
	Err    error   // why a watch is offline, or why a fetching watch has no Result
}

func takeEvent(event *C.mcp_event) Event {
	defer C.mcp_event_free(event)
	return Event{
		Kind:   EventKind(event.kind),
		URI:    C.GoString(event.uri),
		Resync: bool(event.resync),
		Result: copyResult(event.result),
		Err:    copyError(event.error),
	}
}
