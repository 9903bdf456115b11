package mcplisten

// #include <string.h>
// #include <mcp_listen.h>
import "C"

import (
	"bytes"
	"encoding/json"
	"unsafe"
)

// Result is a server's answer.
type Result struct {
	Items      []Item
	IsError    bool            // a tool ran and reported failure
	Structured json.RawMessage // a tool's structured result, which is not validated against its schema
	JSON       json.RawMessage // all that the server said; nil with [Options.NoCopy]

	held *heldResult
}

// Item is a resource's contents, a content block or an entry of a list. Fields that do not apply are empty.
type Item struct {
	// The text, or a blob already decoded. It is nil with [Options.NoCopy].
	Data []byte

	// BEGIN GENERATED fields mcp_item

	// Also a resource template's uriTemplate. It is never altered, so it is NULL too if it is not valid Unicode.
	URI string

	Name string

	Description string

	MIMEType string

	IsText bool

	Title string

	// A content block's type, such as "text", "image" or "resource_link".
	Kind string

	// A prompt message's role.
	Role string

	// A tool's inputSchema, or a prompt's arguments.
	Schema json.RawMessage

	// A tool's outputSchema. The library validates no result against it.
	OutputSchema json.RawMessage

	// The annotation lastModified as the server wrote it, such as "2025-01-12T15:00:58Z".
	LastModified string

	// The size in bytes that a list or a link states for a resource, or -1.
	ResourceSize int64

	// This and the next three are what a listed tool says of itself, with the spec's defaults, and are false for
	// any other item. They are hints, worth no more than the server that gives them. It changes nothing. Default
	// false.
	ReadOnly bool

	// It may delete or overwrite. Default true; false if `ReadOnly`.
	Destructive bool

	// Repeating a call has no further effect. Default false; true if `ReadOnly`.
	Idempotent bool

	// It may reach outside the server, as a web search does. Default true.
	OpenWorld bool
	// END GENERATED

	held *heldBytes
}

func (c *Client) newResult(raw *C.mcp_result) *Result { return newResult(raw, c.noCopy) }

func newResult(raw *C.mcp_result, noCopy bool) *Result {
	if raw == nil {
		return nil
	}
	result := &Result{IsError: bool(raw.is_error), Structured: copyJSON(raw.structured_json)}
	if noCopy {
		result.held = hold(raw)
	} else {
		result.JSON = copyJSON(C.mcp_result_json(raw))
	}
	result.Items = newItems(raw, result.held)
	return result
}

func newItems(result *C.mcp_result, held *heldResult) []Item {
	items := make([]Item, result.count)
	for i, raw := range unsafe.Slice(result.items, result.count) {
		items[i] = newItem(raw, held)
	}
	return items
}

// newItem copies the item's data, unless its result is held.
func newItem(raw *C.mcp_item, held *heldResult) (record Item) {
	// BEGIN GENERATED from_c mcp_item
	record.URI = C.GoString(raw.uri)
	record.Name = C.GoString(raw.name)
	record.Description = C.GoString(raw.description)
	record.MIMEType = C.GoString(raw.mime_type)
	record.IsText = bool(raw.is_text)
	record.Title = C.GoString(raw.title)
	record.Kind = C.GoString(raw.kind)
	record.Role = C.GoString(raw.role)
	record.Schema = copyJSON(raw.schema_json)
	record.OutputSchema = copyJSON(raw.output_schema_json)
	record.LastModified = C.GoString(raw.last_modified)
	record.ResourceSize = int64(raw.resource_size)
	record.ReadOnly = bool(raw.read_only)
	record.Destructive = bool(raw.destructive)
	record.Idempotent = bool(raw.idempotent)
	record.OpenWorld = bool(raw.open_world)
	// END GENERATED
	if held == nil {
		record.Data = bytes.Clone(view(raw.data, raw.size))
	} else {
		record.held = &heldBytes{held, view(raw.data, raw.size)}
	}
	return record
}

// localItems calls a function that gives a result without asking a server.
func localItems(args *arguments, get func(out **C.mcp_result, err **C.mcp_error)) ([]Item, error) {
	var result *C.mcp_result
	if err := args.call(func(err **C.mcp_error) { get(&result, err) }); err != nil {
		return nil, err
	}
	defer C.mcp_result_free(result)
	return newItems(result, nil), nil
}

func copyJSON(text *C.char) json.RawMessage {
	if text == nil {
		return nil
	}
	return bytes.Clone(view(text, C.strlen(text)))
}

// view gives the library's own memory. It takes any size, where C.GoBytes stops at 2 GiB.
func view(data *C.char, size C.size_t) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(data)), size)
}
