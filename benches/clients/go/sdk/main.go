// The side-by-side workloads of benches/README.md on the official Go SDK, set up at its best: one processor, so that
// no time goes on waking and spinning threads, and one stream for all the URIs of a burst.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os/exec"
	"runtime"

	. "bench/contract"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var ctx = context.Background()

type bench struct {
	session      *mcp.ClientSession
	filter       []string
	acknowledged chan struct{}
	onUpdate     func(uri string)
}

func main() {
	runtime.GOMAXPROCS(1)
	arguments := ParseArguments()
	b := connect(arguments)
	var figures Figures
	switch arguments.Workload {
	case "burst", "distinct":
		figures = b.follow(arguments.Count, arguments.Argument, false)
	case "latency-inline":
		figures = b.follow(arguments.Count, arguments.Argument, true)
	case "read":
		figures = b.read(arguments.Count, arguments.Argument)
	case "idle":
		for _, uri := range URIs(arguments.Count) {
			b.listen(uri)
		}
		figures = Figures{"acknowledged_ns": MonotonicNs()}
	default:
		log.Fatal("there is no such workload")
	}
	Finish(figures, func() string { return b.call("report", "{}") })
}

func connect(arguments Arguments) *bench {
	b := &bench{acknowledged: make(chan struct{}, 1)}
	client := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "0"}, &mcp.ClientOptions{
		ResourceUpdatedHandler: func(_ context.Context, update *mcp.ResourceUpdatedNotificationRequest) {
			b.onUpdate(update.Params.URI)
		},
	})
	// Subscribe takes one URI and does not wait for the acknowledgement. Middleware makes up for both.
	client.AddSendingMiddleware(before(func(params mcp.Params) {
		if listen, ok := params.(*mcp.SubscriptionsListenParams); ok {
			listen.Notifications.ResourceSubscriptions = b.filter
		}
	}))
	client.AddReceivingMiddleware(before(func(params mcp.Params) {
		if _, ok := params.(*mcp.SubscriptionsAcknowledgedParams); ok {
			b.acknowledged <- struct{}{}
		}
	}))
	b.session = Must(client.Connect(ctx, transport(arguments), nil))
	return b
}

func transport(arguments Arguments) mcp.Transport {
	if arguments.IsHTTP() {
		return &mcp.StreamableClientTransport{Endpoint: arguments.Target}
	}
	return &mcp.CommandTransport{Command: exec.Command(arguments.Target)}
}

func before(look func(mcp.Params)) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			look(request.GetParams())
			return next(ctx, method, request)
		}
	}
}

func (b *bench) listen(uris ...string) {
	b.filter = uris
	Check(b.session.Subscribe(ctx, &mcp.SubscribeParams{URI: uris[0]}))
	<-b.acknowledged
}

func (b *bench) call(tool, arguments string) string {
	result := Must(b.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)}))
	return result.Content[0].(*mcp.TextContent).Text
}

// follow counts events, since the SDK coalesces none and the stream's end can overtake its handlers.
func (b *bench) follow(uris int, script string, timed bool) Figures {
	var expected struct{ Events int }
	Check(json.Unmarshal([]byte(script), &expected))
	var numbers []int
	var receivedNs []int64
	done := make(chan struct{})
	b.onUpdate = func(uri string) {
		if timed {
			receivedNs = append(receivedNs, MonotonicNs())
		}
		if numbers = append(numbers, Number(uri)); len(numbers) == expected.Events {
			close(done)
		}
	}
	b.listen(URIs(uris)...)
	start := CPUNs()
	b.call("play", script)
	<-done
	return Figures{"cpu_ns": CPUNs() - start, "numbers": numbers, "received_ns": receivedNs}
}

func (b *bench) read(count int, uri string) Figures {
	readSize := func() int {
		return len(Must(b.session.ReadResource(ctx, &mcp.ReadResourceParams{URI: uri})).Contents[0].Text)
	}
	readSize()
	start, bytes := CPUNs(), 0
	for range count {
		bytes += readSize()
	}
	return Figures{"cpu_ns": CPUNs() - start, "bytes": bytes}
}
