package mcplisten

// #include <mcp_listen.h>
import "C"

import (
	"context"
	"io"
	"iter"
	"sync"
)

// Subscription is a stream of events. They wait in the library's queue, where equal ones coalesce.
type Subscription struct {
	handle C.mcp_sub
	owner  context.Context
	woken  chan struct{}
	close  func()
	noCopy bool
}

// Listen subscribes, and returns once the server has acknowledged: no change after that is missed in silence. The
// subscription lasts until it is closed or ctx is done. The options bound only the wait for the acknowledgement.
func (c *Client) Listen(ctx context.Context, filter Filter, options ...CallOption) (*Subscription, error) {
	var args arguments
	cFilter := args.filter(filter)
	answered := await(ctx, &args, options, func(call *call, err **C.mcp_error) {
		C.mcp_listen_cb(c.handle, cFilter, &call.options, onListen, call.user, err)
	})
	if answered.err != nil {
		return nil, answered.err
	}
	return c.adopt(ctx, answered.sub), nil
}

// adopt ties a subscription's life to its owner's and to its client's.
func (c *Client) adopt(owner context.Context, handle C.mcp_sub) *Subscription {
	s := &Subscription{handle: handle, owner: owner, woken: make(chan struct{}, 1), noCopy: c.noCopy}
	user := register(s)
	// This fails only if the client has just closed, which Next then reports without waiting.
	C.mcp_sub_set_wake(handle, onWake, user, nil)

	lifetime, end := context.WithCancel(owner)
	forgetClient := context.AfterFunc(c.lifetime, end)
	s.close = sync.OnceFunc(func() {
		C.mcp_sub_close(handle)
		// Unlike the close, this waits for a wake that is under way even when called from a log handler.
		C.mcp_sub_set_wake(handle, nil, nil, nil)
		release(user)
		s.wake()
		forgetClient()
		end()
	})
	context.AfterFunc(lifetime, s.close)
	return s
}

// Close unsubscribes, and ends every wait with [ErrCancelled]. Closing again is harmless.
func (s *Subscription) Close() {
	s.close()
}

// Events yields each event with a nil error. A graceful end stops the loop; any other ending, or ctx being done, is
// yielded as a last error. Leaving the loop loses no event, and leaves the subscription open.
func (s *Subscription) Events(ctx context.Context) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		for {
			event, err := s.Next(ctx)
			if err == io.EOF || !yield(event, err) || err != nil {
				return
			}
		}
	}
}

// Next waits for one event. After the backlog comes the ending, again and again: [io.EOF] if it was graceful. If ctx
// is done first, no event is lost. With several waiters, each event goes to one.
func (s *Subscription) Next(ctx context.Context) (Event, error) {
	for ctx.Err() == nil {
		if event, ready, err := s.poll(); ready {
			// One wake may stand for many events, or for the ending, so the next waiter looks too.
			s.wake()
			return event, err
		}
		select {
		case <-s.woken:
		case <-ctx.Done():
		}
	}
	// This waiter may have taken a wake that it will not act on.
	s.wake()
	return Event{}, ctx.Err()
}

func (s *Subscription) poll() (_ Event, ready bool, _ error) {
	var out struct {
		event *C.mcp_event
		err   *C.mcp_error
	}
	switch status := C.mcp_sub_next(s.handle, 0, &out.event, &out.err); {
	case status == C.MCP_OK:
		return takeEvent(out.event, s.noCopy), true, nil
	case status == C.MCP_CLOSED:
		C.mcp_error_free(out.err)
		return Event{}, true, io.EOF
	case out.err == nil:
		return Event{}, false, nil
	default:
		return Event{}, true, blameContext(s.owner, takeError(out.err))
	}
}

func (s *Subscription) wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

// Honored tells what the server agreed to send. For a watch, that is what is pushed right now.
func (s *Subscription) Honored() (Filter, error) {
	return getFilter(func(out **C.mcp_filter, err **C.mcp_error) { C.mcp_sub_honored(s.handle, out, err) })
}

// ID is the JSON-RPC id that the server stamps on this stream's messages, or 0 for a watch.
func (s *Subscription) ID() uint64 {
	return uint64(C.mcp_sub_subscription_id(s.handle))
}
