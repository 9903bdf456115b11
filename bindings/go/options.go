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
	// BEGIN GENERATED options mcp_client_options

	// HTTP: sent with every request, and never to another origin. The protocol's own headers take precedence.
	Headers map[string]string

	// How far a subscription's consumer may fall behind. Default 1024.
	MaxPendingEvents uint

	// The longest message from the server, and the longest list. Default 256 MiB.
	MaxMessageBytes uint

	// Reads and lists are cached for the `ttlMs` that the server gives them, within this size. Default 32 MiB.
	MaxCacheBytes uint

	NoCache bool

	// stdio: pass on the host's whole environment, and not only a few variables such as PATH and HOME.
	InheritEnv bool

	// The host's name, as told to the server. Default "mcp-listen".
	Name string

	// The host's version, as told to the server.
	Version string

	// Pins the protocol revision, such as "2025-03-26". By default the library finds it out.
	Revision string

	// stdio: added to the command's environment.
	Env map[string]string

	// stdio: the command's working directory. Default: the host's.
	Dir string

	// HTTPS: PEM certificates to trust beside the OS's store. This file and the next two are read on opening.
	CAFile string

	// HTTPS: a PEM client certificate, with its chain.
	CertFile string

	// HTTPS: its PEM key. Default: the key is in CertFile.
	KeyFile string

	// HTTP: a proxy's URL, or set NoProxy for none. Default: the environment's, except for a server on loopback.
	Proxy string

	// Use none, whatever Proxy and its default are.
	NoProxy bool

	// The client's capabilities and extensions. Default {"elicitation":{}} with Input, and otherwise none.
	Capabilities any

	// Config files: the project that the user works in. It is ${workspaceFolder}, and where a command runs.
	// Default: the project that the file is in. A user's own file, such as ~/.cursor/mcp.json, is in none.
	WorkspaceFolder string

	// Config files: the values of ${input:NAME}. They take precedence over the file's defaults.
	ConfigInputs map[string]string

	// HTTP: how to sign in. `Token` and an Authorization header take precedence over signing in.
	OAuth OAuthOptions
	// END GENERATED

	// NoCopy leaves the contents of results in the library's memory, which spares large ones a copy. [Item.Data] and
	// [Result.JSON] are then nil: use [Item.Open] and [Result.OpenJSON], and call [Result.Release].
	NoCopy bool

	// Logger gets the library's log and the server's, at the levels that it has enabled when the client opens.
	Logger *slog.Logger
	// Token gives a bearer token, or "" to go on without one. An error fails the waiting requests with
	// [ErrUnauthorized]. It runs in a goroutine of its own, whose context ends once nobody waits for the answer.
	Token func(context.Context, TokenRequest) (string, error)
	// Input answers a server's question with a value that encodes as a JSON object. An error fails the request with
	// [ErrCancelled]. It runs as Token does. Its context has the values of the asking call's context, and ends when the
	// question is withdrawn, as when that call ends.
	Input func(context.Context, InputRequest) (any, error)
}

func (o *Options) toC(a *arguments, user unsafe.Pointer) (raw C.mcp_client_options) {
	// BEGIN GENERATED to_c mcp_client_options
	raw.size = C.sizeof_mcp_client_options
	raw.headers = pairs[C.mcp_header](a, o.Headers)
	raw.header_count = C.size_t(len(o.Headers))
	raw.max_pending_events = C.size_t(o.MaxPendingEvents)
	raw.max_message_bytes = C.size_t(o.MaxMessageBytes)
	raw.max_cache_bytes = C.size_t(o.MaxCacheBytes)
	raw.no_cache = C.bool(o.NoCache)
	raw.inherit_env = C.bool(o.InheritEnv)
	raw.name = a.optionalText(o.Name)
	raw.version = a.optionalText(o.Version)
	raw.revision = a.optionalText(o.Revision)
	raw.env = pairs[C.mcp_env_var](a, o.Env)
	raw.env_count = C.size_t(len(o.Env))
	raw.cwd = a.optionalText(o.Dir)
	raw.ca_file = a.optionalText(o.CAFile)
	raw.cert_file = a.optionalText(o.CertFile)
	raw.key_file = a.optionalText(o.KeyFile)
	raw.proxy = a.textOrNone(o.Proxy, o.NoProxy)
	raw.capabilities_json = a.optionalJSON(o.Capabilities)
	raw.workspace_folder = a.optionalText(o.WorkspaceFolder)
	raw.config_inputs = pairs[C.mcp_env_var](a, o.ConfigInputs)
	raw.config_input_count = C.size_t(len(o.ConfigInputs))
	raw.oauth = pin(a, []C.mcp_oauth_options{o.OAuth.toC(a)})
	// END GENERATED
	raw.callbacks, raw.on_close, raw.user = C.MCP_CALLBACKS_INLINE, onClose, user
	if o.Logger != nil {
		// A handler may block, so it is kept off the I/O thread, behind the library's bounded queue of lines.
		raw.callbacks = C.MCP_CALLBACKS_THREADS
		raw.on_log, raw.log_level = onLog, mostDetailedLevel(o.Logger)
	}
	if o.Token != nil {
		raw.on_token = onToken
	}
	if o.Input != nil {
		raw.on_input = onInput
	}
	return raw
}
