package mcplisten_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"mcplisten"
	"mcplisten/internal/mallocstats"
)

// bytesHeld measures both heaps, once every client is closed and the binding has let go of it.
func bytesHeld(t *testing.T) (inC, inGo int) {
	succeed(mcplisten.Shutdown(t.Context()))
	eventually(func() bool { return mcplisten.Registered() == 0 })
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return mallocstats.InUse(), int(stats.HeapAlloc)
}

// leaksNothing allows for what malloc and the Go runtime keep for their threads and goroutines. A block leaked at each
// step of the work comes to more.
func leaksNothing(t *testing.T, work func()) {
	cBefore, goBefore := bytesHeld(t)
	work()
	cAfter, goAfter := bytesHeld(t)
	t.Logf("the C heap grew by %d bytes, and the Go heap by %d", cAfter-cBefore, goAfter-goBefore)
	if cAfter-cBefore > 512<<10 || goAfter-goBefore > 1<<20 {
		t.Fail()
	}
}

// startBurst sends distinct updates and a graceful end, much sooner than the sprint board could.
func startBurst(t *testing.T, events int) string {
	return startStreaming(t, func(request rpcRequest, send func(string)) {
		meta := fmt.Sprintf(`"_meta":{"io.modelcontextprotocol/subscriptionId":%s}`, request.ID)
		notify := func(method, field string) {
			send(`{"jsonrpc":"2.0","method":"notifications/` + method + `","params":{` + meta + `,` + field + `}}`)
		}
		notify("subscriptions/acknowledged", `"notifications":{"resourceSubscriptions":["`+boardURI+`"]}`)
		for i := range events {
			notify("resources/updated", fmt.Sprintf(`"uri":"%s/%d"`, boardURI, i))
		}
		send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":{%s}}`, request.ID, meta))
	})
}

func TestAHundredThousandEventsLeakNothing(t *testing.T) {
	const events = 100_000
	leaksNothing(t, func() {
		client := openHTTP(t, startBurst(t, events), &mcplisten.Options{MaxPendingEvents: events})
		equal(t, len(must(drain(t, must(client.Listen(t.Context(), boardFilter))))), events)
	})
}

func TestResultsErrorsAndSubscriptionsLeakNothing(t *testing.T) {
	const rounds = 2000
	long := "board://" + strings.Repeat("x", 1000)
	leaksNothing(t, func() {
		client := openBoard(t, nil)
		for range rounds {
			readBoard(t, client)
			failsWith(t, errorOf(client.ReadResource(t.Context(), long)), mcplisten.ErrNotFound)
			sub := must(client.Listen(t.Context(), mcplisten.Filter{URIs: []string{long}}))
			must(sub.Honored())
			sub.Close()
			// This error is small, so it takes more of them to show a leak.
			for range 10 {
				failsWith(t, errorOf(sub.Next(t.Context())), mcplisten.ErrCancelled)
			}
		}
	})
}
