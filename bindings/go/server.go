package mcplisten

// #include <mcp_listen.h>
import "C"

import "encoding/json"

// Server describes a server.
type Server struct {
	// BEGIN GENERATED fields mcp_server

	Name string

	Version string

	// The protocol revision in use, such as "2026-07-28".
	Revision string

	Instructions string

	Capabilities json.RawMessage
	// END GENERATED
}

func copyServer(result *C.mcp_result) *Server { return newServer(result.server) }

func newServer(raw *C.mcp_server) *Server {
	record := &Server{}
	// BEGIN GENERATED from_c mcp_server
	record.Name = C.GoString(raw.name)
	record.Version = C.GoString(raw.version)
	record.Revision = C.GoString(raw.revision)
	record.Instructions = C.GoString(raw.instructions)
	record.Capabilities = copyJSON(raw.capabilities_json)
	// END GENERATED
	return record
}
