package mcplisten

// #include <mcp_listen.h>
import "C"

import (
	"context"
	"log/slog"
	"unsafe"
)

// Options set up a [Client]. Nil, or a zero field, means the default.
type Options struct {
	Name, Version string // the host's, as told to the server
	Revision      string // pins a protocol revision, such as "2025-03-26"; by default it is found out

	MaxPendingEvents uint // a consumer further behind loses its subscription; default 1024
	MaxMessageBytes  uint // default 256 MiB
	MaxCacheBytes    uint // default 32 MiB
	NoCache          bool

	// For HTTP.
	Headers           map[string]string
	CAFile            string // PEM, trusted beside the system's store
	CertFile, KeyFile string // a PEM client certificate; without KeyFile, the key is in CertFile
	Proxy             string // a URL; by default the environment's, which is never used for loopback
	NoProxy           bool   // use none, whatever Proxy and the environment say

	// For stdio.
	Dir        string
	Env        map[string]string // added to the few variables that a server gets
	InheritEnv bool              // pass the whole environment

	// Logger gets the library's log and the server's stderr, at the levels that it has enabled when the client opens.
	Logger *slog.Logger
	// Token gives a bearer token, or "" to go on without one. An error fails the waiting requests with
	// [ErrUnauthorized]. It runs in a goroutine of its own, whose context ends when the client closes.
	Token func(context.Context, TokenRequest) (string, error)
	// Input answers a server's question with a value that encodes as a JSON object. An error fails the request with
	// [ErrCancelled]. It runs as Token does.
	Input func(context.Context, InputRequest) (any, error)
	// Capabilities says what Input can answer, as a value that encodes as JSON; default {"elicitation":{}}.
	Capabilities any
}

func (a *arguments) clientOptions(o *Options, user unsafe.Pointer) *C.mcp_client_options {
	options := &C.mcp_client_options{
		size:               C.sizeof_mcp_client_options,
		callbacks:          C.MCP_CALLBACKS_INLINE,
		name:               a.optionalText(o.Name),
		version:            a.optionalText(o.Version),
		revision:           a.optionalText(o.Revision),
		max_pending_events: C.size_t(o.MaxPendingEvents),
		max_message_bytes:  C.size_t(o.MaxMessageBytes),
		max_cache_bytes:    C.size_t(o.MaxCacheBytes),
		no_cache:           C.bool(o.NoCache),
		ca_file:            a.optionalText(o.CAFile),
		cert_file:          a.optionalText(o.CertFile),
		key_file:           a.optionalText(o.KeyFile),
		proxy:              a.optionalText(o.Proxy),
		cwd:                a.optionalText(o.Dir),
		inherit_env:        C.bool(o.InheritEnv),
		capabilities_json:  a.optionalJSON(o.Capabilities),
		on_close:           onClose,
		user:               user,
	}
	options.headers, options.header_count = pairs(a, o.Headers, func(name, value *C.char) C.mcp_header {
		return C.mcp_header{name: name, value: value}
	})
	options.env, options.env_count = pairs(a, o.Env, func(name, value *C.char) C.mcp_env_var {
		return C.mcp_env_var{name: name, value: value}
	})
	if o.NoProxy {
		options.proxy = a.text("")
	}
	if o.Logger != nil {
		// A handler may block, so it is kept off the I/O thread, behind the library's bounded queue of lines.
		options.callbacks = C.MCP_CALLBACKS_THREADS
		options.on_log, options.log_level = onLog, mostDetailedLevel(o.Logger)
	}
	if o.Token != nil {
		options.on_token = onToken
	}
	if o.Input != nil {
		options.on_input = onInput
	}
	return options
}
