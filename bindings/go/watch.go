package mcplisten

// #include <mcp_listen.h>
import "C"

import (
	"context"
	"time"
)

// Watch is a subscription that heals: it reconnects, and polls what the server will not push.
type Watch struct {
	*Subscription
}

// WatchOptions set up a [Watch]. Nil, or a zero field, means the default.
type WatchOptions struct {
	Fetch         bool // each event carries the item's current state
	SkipUnchanged bool // with Fetch: no event for a state equal to the last
	NoPolling     bool
	PollInterval  time.Duration // default 2 s
	MinBackoff    time.Duration // default 250 ms
	MaxBackoff    time.Duration // default 30 s
}

// Watch returns at once; the filter may be empty. Each connection brings one resync event for each item and then
// [Synced], so the code that handles a change also takes the first snapshot. The watch lasts until it is closed or
// ctx is done.
func (c *Client) Watch(ctx context.Context, filter Filter, options *WatchOptions) (*Watch, error) {
	if options == nil {
		options = &WatchOptions{}
	}
	cOptions := C.mcp_watch_options{
		size:             C.sizeof_mcp_watch_options,
		fetch:            C.bool(options.Fetch),
		skip_unchanged:   C.bool(options.SkipUnchanged),
		no_polling:       C.bool(options.NoPolling),
		poll_interval_ms: milliseconds(options.PollInterval),
		min_backoff_ms:   milliseconds(options.MinBackoff),
		max_backoff_ms:   milliseconds(options.MaxBackoff),
	}
	args := arguments{err: ctx.Err()}
	cFilter := args.filter(filter)
	var handle C.mcp_sub
	if err := args.call(func(err **C.mcp_error) { C.mcp_watch(c.handle, cFilter, &cOptions, &handle, err) }); err != nil {
		return nil, err
	}
	return &Watch{c.adopt(ctx, handle)}, nil
}

// Add watches more items. Each gets its resync event.
func (w *Watch) Add(items Filter) error {
	var args arguments
	cItems := args.filter(items)
	return args.call(func(err **C.mcp_error) { C.mcp_watch_add(w.handle, cItems, err) })
}

// Remove stops the events for some items.
func (w *Watch) Remove(items Filter) error {
	var args arguments
	cItems := args.filter(items)
	return args.call(func(err **C.mcp_error) { C.mcp_watch_remove(w.handle, cItems, err) })
}

// Polled tells which items are polled right now.
func (w *Watch) Polled() (Filter, error) {
	return getFilter(func(out **C.mcp_filter, err **C.mcp_error) { C.mcp_watch_polled(w.handle, out, err) })
}
