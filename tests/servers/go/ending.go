package main

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// addEndSubscriptions adds a tool that ends every listen's context, on which the SDK ends it gracefully.
func addEndSubscriptions(server *mcp.Server) {
	var open sync.Map // a listen's context, to the function that ends it
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method != "subscriptions/listen" {
				return next(ctx, method, request)
			}
			listen, end := context.WithCancel(ctx)
			defer end()
			open.Store(listen, end)
			defer open.Delete(listen)
			return next(listen, method, request)
		}
	})
	addTool(server, "end_subscriptions", "End every subscription gracefully", func(struct{}) (string, error) {
		for _, end := range open.Range {
			end.(context.CancelFunc)()
		}
		return "ended", nil
	})
}
