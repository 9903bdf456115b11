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
	Items   []Item
	IsError bool            // a tool ran and reported failure
	JSON    json.RawMessage // all that the server said
}

// Item is a resource's contents, a content block or an entry of a list. Fields that do not apply are empty.
type Item struct {
	URI         string // or a template's pattern
	Name        string
	Title       string
	Description string
	MIMEType    string
	Kind        string          // a content block's type, such as "text" or "image"
	Role        string          // a prompt message's
	Schema      json.RawMessage // a tool's input schema, or a prompt's arguments
	Data        []byte          // the text, or a blob already decoded
	IsText      bool
}

// Server describes a server.
type Server struct {
	Name         string
	Version      string
	Revision     string // of the protocol, as spoken with this client
	Instructions string
	Capabilities json.RawMessage
}

func copyResult(result *C.mcp_result) *Result {
	if result == nil {
		return nil
	}
	return &Result{Items: copyItems(result), IsError: bool(result.is_error), JSON: copyJSON(C.mcp_result_json(result))}
}

func copyItems(result *C.mcp_result) []Item {
	items := make([]Item, result.count)
	for i, item := range unsafe.Slice(result.items, result.count) {
		items[i] = Item{
			URI:         C.GoString(item.uri),
			Name:        C.GoString(item.name),
			Title:       C.GoString(item.title),
			Description: C.GoString(item.description),
			MIMEType:    C.GoString(item.mime_type),
			Kind:        C.GoString(item.kind),
			Role:        C.GoString(item.role),
			Schema:      copyJSON(item.schema_json),
			Data:        copyBytes(item.data, item.size),
			IsText:      bool(item.is_text),
		}
	}
	return items
}

func copyServer(result *C.mcp_result) *Server {
	return &Server{
		Name:         C.GoString(result.server.name),
		Version:      C.GoString(result.server.version),
		Revision:     C.GoString(result.server.revision),
		Instructions: C.GoString(result.server.instructions),
		Capabilities: copyJSON(result.server.capabilities_json),
	}
}

func copyJSON(text *C.char) json.RawMessage {
	if text == nil {
		return nil
	}
	return copyBytes(text, C.strlen(text))
}

// copyBytes takes any size, where C.GoBytes stops at 2 GiB.
func copyBytes(data *C.char, size C.size_t) []byte {
	return bytes.Clone(unsafe.Slice((*byte)(unsafe.Pointer(data)), size))
}
