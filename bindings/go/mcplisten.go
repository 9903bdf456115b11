// Package mcplisten follows a Model Context Protocol server as it changes.
//
// Open a [Client], then either [Client.Listen] for a subscription that tells how it ended, or [Client.Watch] for one
// that heals itself. Every type is safe for concurrent use, and a goroutine that waits for an event or an answer holds
// no OS thread.
package mcplisten

// #include <mcp_listen.h>
import "C"

import (
	"context"
	"time"
)

// Version is the version of the library that is linked.
func Version() string {
	return C.GoString(C.mcp_version())
}

// Shutdown closes every client in the process, and waits until none of the library's threads or servers is left.
// Clients can be opened again once it has returned nil.
func Shutdown(ctx context.Context) error {
	timeout := Forever
	if deadline, ok := ctx.Deadline(); ok {
		timeout = max(time.Until(deadline), 0)
	}
	done := make(chan error, 1)
	go func() {
		done <- statusError(C.mcp_shutdown(milliseconds(timeout)))
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
