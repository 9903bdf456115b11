package mcplisten

// #include <mcp_listen.h>
import "C"

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
)

// TokenRequest asks [Options.Token] for a bearer token.
type TokenRequest struct {
	Refused   bool   // the server answered 401; false before the first request
	Challenge string // that answer's WWW-Authenticate header
}

// InputRequest is a server's question for [Options.Input].
type InputRequest struct {
	Method string // such as "elicitation/create"
	Params json.RawMessage
}

// host answers a client's callbacks with the functions in its options.
type host struct {
	options  Options
	lifetime context.Context // done once the client is closed
	end      context.CancelFunc
}

var logLevels = map[C.mcp_log_level]slog.Level{
	C.MCP_LOG_ERROR: slog.LevelError,
	C.MCP_LOG_WARN:  slog.LevelWarn,
	C.MCP_LOG_INFO:  slog.LevelInfo,
	C.MCP_LOG_DEBUG: slog.LevelDebug,
}

func mostDetailedLevel(logger *slog.Logger) C.mcp_log_level {
	level := C.mcp_log_level(C.MCP_LOG_DEBUG)
	for level > C.MCP_LOG_ERROR && !logger.Enabled(context.Background(), logLevels[level]) {
		level--
	}
	return level
}

func (h *host) log(level C.mcp_log_level, line string) {
	h.options.Logger.Log(h.lifetime, logLevels[level], line)
}

// questionContext ends with the question, and has the values of the context of the call that asks.
func questionContext(reply C.mcp_reply) context.Context {
	parent := context.Background()
	if caller, known := callContexts.Load(C.mcp_reply_tag(reply)); known {
		// The library withdraws the question when that context ends. A failed answer must not get there first, or a
		// task would be left running.
		parent = context.WithoutCancel(caller.(context.Context))
	}
	ctx, end := context.WithCancel(parent)
	user := register(&end)
	if C.mcp_reply_on_end(reply, onReplyEnd, user, nil) != C.MCP_OK {
		release(user)
		end()
	}
	return ctx
}

func (h *host) giveToken(ctx context.Context, request TokenRequest, reply C.mcp_reply) {
	token, err := h.options.Token(ctx, request)
	var args arguments
	settle(reply, &args, args.text(token), err)
}

func (h *host) giveInput(ctx context.Context, request InputRequest, reply C.mcp_reply) {
	result, err := h.options.Input(ctx, request)
	var args arguments
	settle(reply, &args, args.optionalJSON(result), err)
}

// settle sends the text, or else the reason why not, so that no request is left waiting.
func settle(reply C.mcp_reply, args *arguments, text *C.char, failure error) {
	if failure != nil {
		args.err = failure
	}
	if failure = args.call(func(err **C.mcp_error) { C.mcp_reply_send(reply, text, err) }); failure == nil {
		return
	}
	var failed arguments
	defer failed.pinner.Unpin()
	reason := strings.ToValidUTF8(strings.ReplaceAll(failure.Error(), "\x00", "\uFFFD"), "\uFFFD")
	C.mcp_reply_fail(reply, failed.text(reason), nil)
}
