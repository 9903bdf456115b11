package mcplisten

// #include <mcp_listen.h>
import "C"

import (
	"encoding/json"
	"errors"
	"time"
)

// The kinds of failure, for [errors.Is].
var (
	// ErrTimeout means that time ran out.
	ErrTimeout = errors.New("timed out")
	// ErrLost means that the stream or the server went away, or that too many events were left unconsumed.
	ErrLost = errors.New("lost")
	// ErrUnsupported means a server from before 2026, or no protocol version in common. Retrying never helps.
	ErrUnsupported = errors.New("unsupported")
	// ErrCancelled means that this side closed the client or the subscription, or declined to give input.
	ErrCancelled = errors.New("cancelled")
	// ErrRejected means that the server refused.
	ErrRejected = errors.New("rejected")
	// ErrUnauthorized means HTTP 401 or 403, that no token could be had, or that signing in is needed or failed.
	ErrUnauthorized = errors.New("unauthorized")
	// ErrUnreachable means that there was no connection, or that the command did not start.
	ErrUnreachable = errors.New("unreachable")
	// ErrProtocol means that the answer was not MCP.
	ErrProtocol = errors.New("not MCP")
	// ErrLimit means that a stated limit was passed.
	ErrLimit = errors.New("limit passed")
	// ErrInvalid means a mistake of the caller's.
	ErrInvalid = errors.New("invalid argument")
	// ErrInternal means a bug in the library.
	ErrInternal = errors.New("internal error")
	// ErrNotFound means that the server has no such resource.
	ErrNotFound = errors.New("not found")
)

var kinds = map[C.mcp_status]error{
	C.MCP_TIMEOUT:      ErrTimeout,
	C.MCP_LOST:         ErrLost,
	C.MCP_UNSUPPORTED:  ErrUnsupported,
	C.MCP_CANCELLED:    ErrCancelled,
	C.MCP_REJECTED:     ErrRejected,
	C.MCP_UNAUTHORIZED: ErrUnauthorized,
	C.MCP_UNREACHABLE:  ErrUnreachable,
	C.MCP_PROTOCOL:     ErrProtocol,
	C.MCP_LIMIT:        ErrLimit,
	C.MCP_INVALID:      ErrInvalid,
	C.MCP_INTERNAL:     ErrInternal,
	C.MCP_NOT_FOUND:    ErrNotFound,
}

// Error holds the details of a failure, for [errors.As].
type Error struct {
	Message     string          // what failed and why, with the server's words
	RPCCode     int             // the server's JSON-RPC error code, or 0
	HTTPStatus  int             // or 0
	Data        json.RawMessage // the JSON-RPC error's data, or nil
	Retryable   bool            // the cause may pass by itself
	RetryAfter  time.Duration   // the pause that the server asked for, or 0
	NeedsSignIn bool            // [Client.SignIn] can mend this
	Challenge   string          // the WWW-Authenticate header of a 401 or a 403

	kind error
}

func (e *Error) Error() string { return "mcplisten: " + e.Message }

// Unwrap gives the kind of failure, such as [ErrLost].
func (e *Error) Unwrap() error { return e.kind }

func copyError(err *C.mcp_error) error {
	if err == nil {
		return nil
	}
	return &Error{
		Message:     C.GoString(err.message),
		RPCCode:     int(err.rpc_code),
		HTTPStatus:  int(err.http_status),
		Data:        copyJSON(err.data_json),
		Retryable:   bool(err.retryable),
		RetryAfter:  time.Duration(err.retry_after_ms) * time.Millisecond,
		NeedsSignIn: bool(err.needs_sign_in),
		Challenge:   C.GoString(err.challenge),
		kind:        kinds[err.status],
	}
}

func takeError(err *C.mcp_error) error {
	defer C.mcp_error_free(err)
	return copyError(err)
}

// statusError is for the functions that give a status and no details.
func statusError(status C.mcp_status) error {
	if status == C.MCP_OK {
		return nil
	}
	return &Error{Message: kinds[status].Error(), kind: kinds[status]}
}
