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
	// BEGIN GENERATED options mcp_watch_options

	// Each event carries the item's current state. No read starts while 64 events, or 32 MiB, wait.
	Fetch bool

	// With `Fetch`: no event for contents that are as last delivered, not even on a reconnection.
	SkipUnchanged bool

	// Make no read that nothing asked for: poll nothing, and verify nothing. An item whose changes the server does
	// not announce then gets its resync events and no others.
	NoPolling bool

	// Default 2000 ms. A client makes at most 50 polls a second, so many items take longer to go round.
	PollInterval time.Duration

	// The first pause after a failure. It doubles, and resets once a connection has lasted 10 s. Default 250 ms.
	MinBackoff time.Duration

	// The longest pause, unless the server's Retry-After asks for more. Default 30000 ms.
	MaxBackoff time.Duration

	// Also follow each listed resource whose URI starts with one of these, as resources come and go. "" is all. At
	// most 1024.
	Prefixes []string

	// A resource that the list of resources gives a larger size is not read, and with `Fetch` its event has
	// MCP_LIMIT. Default: no limit.
	MaxFetchBytes uint
	// END GENERATED
}

func (o *WatchOptions) toC(a *arguments) (raw C.mcp_watch_options) {
	// BEGIN GENERATED to_c mcp_watch_options
	raw.size = C.sizeof_mcp_watch_options
	raw.fetch = C.bool(o.Fetch)
	raw.skip_unchanged = C.bool(o.SkipUnchanged)
	raw.no_polling = C.bool(o.NoPolling)
	raw.poll_interval_ms = milliseconds(o.PollInterval)
	raw.min_backoff_ms = milliseconds(o.MinBackoff)
	raw.max_backoff_ms = milliseconds(o.MaxBackoff)
	raw.prefixes = a.texts(o.Prefixes)
	raw.prefix_count = C.size_t(len(o.Prefixes))
	raw.max_fetch_bytes = C.uint64_t(o.MaxFetchBytes)
	// END GENERATED
	return raw
}

// Watch returns at once; the filter may be empty. Each connection brings one resync event for each item and then
// [Synced], so the code that handles a change also takes the first snapshot. The watch lasts until it is closed or
// ctx is done.
func (c *Client) Watch(ctx context.Context, filter Filter, options *WatchOptions) (*Watch, error) {
	if options == nil {
		options = &WatchOptions{}
	}
	args := arguments{err: ctx.Err()}
	cFilter, cOptions := args.filter(filter), options.toC(&args)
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

// Counts is for a loading bar. A collection's resources count once its list has come, so wait for [Synced] and not for
// zero.
type Counts struct {
	Items   int // that the watch follows
	Pending int // whose resync event is still to be taken
	Failing int // whose last read failed
}

// Counts tells how far the watch has come.
func (w *Watch) Counts() (Counts, error) {
	var items, pending, failing C.size_t
	err := new(arguments).call(func(err **C.mcp_error) { C.mcp_watch_counts(w.handle, &items, &pending, &failing, err) })
	return Counts{int(items), int(pending), int(failing)}, err
}
