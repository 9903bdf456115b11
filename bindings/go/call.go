package mcplisten

// #include <mcp_listen.h>
import "C"

import (
	"context"
	"errors"
	"sync"
	"time"
	"unsafe"
)

// CallOption changes one request, or the wait for a subscription's acknowledgement.
type CallOption func(*call)

// WithTimeout fails the call with [ErrTimeout] after this long, or never with [Forever]. Without it a call has until
// its context's deadline, or a minute if there is none.
func WithTimeout(timeout time.Duration) CallOption {
	return func(c *call) { c.options.timeout_ms = milliseconds(timeout) }
}

// WithoutCache asks the server even if a fresh answer is cached.
func WithoutCache() CallOption {
	return func(c *call) { c.options.bypass_cache = true }
}

// WithProgress runs report on the calling goroutine. Of the reports that arrive while it is busy, it gets the newest.
func WithProgress(report func(Progress)) CallOption {
	return func(c *call) {
		c.progress.handleWith(report)
		c.options.on_progress, c.options.progress_user = onProgress, c.user
	}
}

// Progress is how far the server has come with a request.
type Progress struct {
	Done    float64
	Total   float64 // or 0
	Message string
}

// WithTask lets the server make a task of a tool call, and runs report as [WithProgress] does. Once it has run, only
// the call's context cancels the task: after [WithTimeout] or [Client.Close], [Client.WaitForTask] takes it up again.
func WithTask(report func(Task)) CallOption {
	return func(c *call) {
		c.tasks.handleWith(report)
		c.options.on_task, c.options.task_user = onTask, c.user
	}
}

// Task is the state of a call that the server has made a task of.
type Task struct {
	ID      string // may give access to the result, so keep it like a secret
	Status  string // "working", "input_required", "completed", "failed" or "cancelled"
	Message string
}

// call is a request in flight.
type call struct {
	options  C.mcp_call_options
	user     unsafe.Pointer
	answer   chan answer
	progress newest[Progress]
	tasks    newest[Task]
	prompts  newest[SignInPrompt]
}

// callContexts maps the tag of each call in flight to its context, for the call's requests for input.
var callContexts sync.Map

// newest passes reports from the library's thread to the calling goroutine.
type newest[T any] struct {
	waiting chan T
	handle  func(T)
}

func (n *newest[T]) handleWith(handle func(T)) {
	n.waiting, n.handle = make(chan T, 1), handle
}

// offer replaces a report that is still waiting. The library makes one such call at a time.
func (n *newest[T]) offer(report T) {
	select {
	case <-n.waiting:
	default:
	}
	n.waiting <- report
}

func (n *newest[T]) flush() {
	if len(n.waiting) > 0 {
		n.handle(<-n.waiting)
	}
}

// answer holds a result or a subscription, which its receiver owns, or else an error.
type answer struct {
	result *C.mcp_result
	sub    C.mcp_sub
	err    error
}

// starter calls one of the library's functions that answer by callback.
type starter func(c *call, err **C.mcp_error)

func await(ctx context.Context, args *arguments, options []CallOption, start starter) answer {
	c := newCall(ctx, options)
	defer C.mcp_cancel_free(c.options.cancel)
	callContexts.Store(c.options.tag, ctx)
	defer callContexts.Delete(c.options.tag)
	if ctx.Err() != nil {
		args.err = ctx.Err()
	}
	if err := args.call(func(err **C.mcp_error) { start(c, err) }); err != nil {
		release(c.user)
		return answer{err: err}
	}
	answered := c.wait(ctx)
	answered.err = blameContext(ctx, answered.err)
	return answered
}

func newCall(ctx context.Context, options []CallOption) *call {
	c := &call{answer: make(chan answer, 1)}
	c.user = register(c)
	c.options = C.mcp_call_options{size: C.sizeof_mcp_call_options, cancel: C.mcp_cancel_new()}
	// Handles are never reused, so no other call has this tag.
	c.options.tag = c.options.cancel.id
	if _, hasDeadline := ctx.Deadline(); hasDeadline {
		c.options.timeout_ms = C.MCP_FOREVER
	}
	for _, option := range options {
		option(c)
	}
	return c
}

// wait returns only with the library's answer, which after a cancellation comes at once.
func (c *call) wait(ctx context.Context) answer {
	stop := context.AfterFunc(ctx, func() { C.mcp_cancel_fire(c.options.cancel) })
	defer stop()
	for {
		select {
		case progress := <-c.progress.waiting:
			c.progress.handle(progress)
		case task := <-c.tasks.waiting:
			c.tasks.handle(task)
		case prompt := <-c.prompts.waiting:
			c.prompts.handle(prompt)
		case answered := <-c.answer:
			c.progress.flush()
			c.tasks.flush()
			return answered
		}
	}
}

// finish is the library's last use of c.user.
func (c *call) finish(answered answer) {
	release(c.user)
	c.answer <- answered
}

// blameContext gives the context's own error for a cancellation that it caused.
func blameContext(ctx context.Context, err error) error {
	if errors.Is(err, ErrCancelled) && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}
