package mcplisten_test

import (
	"context"
	"io"
	"regexp"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"mcplisten"
)

var boardUpdated = mcplisten.Event{Kind: mcplisten.ResourceUpdated, URI: boardURI}

func TestTheSprintIsFollowedToItsEnd(t *testing.T) {
	overBothTransports(t, "rust", func(t *testing.T, client *mcplisten.Client) {
		sub := must(client.Listen(t.Context(), boardFilter))
		defer sub.Close()
		equal(t, readBoard(t, client), freshBoard)
		for _, task := range []string{"design", "build", "ship"} {
			complete(t, client, task)
			equal(t, must(sub.Next(t.Context())), boardUpdated)
			contains(t, readBoard(t, client), "[x] "+task)
		}
	})
}

func TestEachListHasItsOwnFilterAndEvent(t *testing.T) {
	for kind, filter := range map[mcplisten.EventKind]mcplisten.Filter{
		mcplisten.ToolsListChanged:     {ToolsList: true},
		mcplisten.PromptsListChanged:   {PromptsList: true},
		mcplisten.ResourcesListChanged: {ResourcesList: true, URIs: []string{boardURI, "board://logo"}},
	} {
		t.Run(kind.String(), func(t *testing.T) {
			client := openBoard(t, nil)
			sub := must(client.Listen(t.Context(), filter))
			equal(t, must(sub.Honored()), filter)
			must(client.CallTool(t.Context(), "enable_reports", nil))
			equal(t, must(sub.Next(t.Context())), mcplisten.Event{Kind: kind})
		})
	}
}

func TestSubscriptionsAreToldApartByID(t *testing.T) {
	client, first := listenToBoard(t, nil)
	second := must(client.Listen(t.Context(), boardFilter))
	equal(t, first.ID() == second.ID(), false)
}

func TestAGracefulEndStopsTheLoopWithNoError(t *testing.T) {
	overBothTransports(t, "rust", func(t *testing.T, client *mcplisten.Client) {
		sub := must(client.Listen(t.Context(), boardFilter))
		complete(t, client, "design")
		endSubscriptions(t, client)
		uris, ending := drain(t, sub)
		equal(t, uris, []string{boardURI})
		equal(t, ending, nil)
		equal(t, errorOf(sub.Next(t.Context())), io.EOF)
	})
}

func TestADropIsLost(t *testing.T) {
	overBothTransports(t, "rust", func(t *testing.T, client *mcplisten.Client) {
		sub := must(client.Listen(t.Context(), boardFilter))
		failsWith(t, errorOf(client.CallTool(t.Context(), "exit", nil)), mcplisten.ErrLost)
		equal(t, failsWith(t, errorOf(drain(t, sub)), mcplisten.ErrLost).Retryable, true)
	})
}

func TestAServerFromBefore2026IsUnsupported(t *testing.T) {
	overBothTransports(t, "typescript-1.32", func(t *testing.T, client *mcplisten.Client) {
		err := errorOf(client.Listen(t.Context(), boardFilter))
		equal(t, failsWith(t, err, mcplisten.ErrUnsupported).Retryable, false)
	})
}

func TestEventsCoalesceWhileTheConsumerIsSlow(t *testing.T) {
	const updates = 500
	// The log tells when the server has written every update to the pipe, which it cannot tell in an answer.
	options, lines := logging()
	relay := `"$0" | while IFS= read -r line; do
		printf '%s\n' "$line"
		case $line in *resources/updated*) echo update >&2;; esac
	done`
	client := openStdio(t, options, "sh", "-c", relay, serverPath("rust"))
	sub := must(client.Listen(t.Context(), boardFilter))
	touch(t, client, updates, false)
	for range updates {
		awaitLine(lines, "stderr: update")
	}
	endSubscriptions(t, client)
	equal(t, must(drain(t, sub)), []string{boardURI})
}

func TestCancellingOneWaitLosesNoEvent(t *testing.T) {
	const count = 300
	client, sub := listenToBoard(t, nil)
	expired, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	failsWith(t, errorOf(sub.Next(expired)), context.DeadlineExceeded)

	var producer sync.WaitGroup
	defer producer.Wait()
	producer.Go(func() {
		touch(t, client, count, true)
		endSubscriptions(t, client)
	})
	taken := 0
	for err := error(nil); err != io.EOF; {
		ctx, cancel := context.WithCancel(t.Context())
		go cancel()
		if _, err = sub.Next(ctx); err == nil {
			taken++
		}
	}
	equal(t, taken, count)
}

func TestLeavingTheLoopKeepsTheRestOfTheEvents(t *testing.T) {
	client, sub := listenToBoard(t, nil)
	touch(t, client, 2, true)
	endSubscriptions(t, client)
	for range sub.Events(t.Context()) {
		break
	}
	equal(t, must(drain(t, sub)), []string{boardURI + "/1"})
}

func TestEachEventGoesToOneWaiterAndTheEndingToAll(t *testing.T) {
	const count = 500
	client, sub := listenToBoard(t, nil)
	shares := make([][]string, 8)
	var waiters sync.WaitGroup
	for i := range shares {
		waiters.Go(func() { shares[i] = must(drain(t, sub)) })
	}
	touch(t, client, count, true)
	endSubscriptions(t, client)
	waiters.Wait()
	all := slices.Sorted(slices.Values(slices.Concat(shares...)))
	equal(t, len(all), count)
	equal(t, len(slices.Compact(all)), count)
}

var parkedInNext = regexp.MustCompile(`\[select.*\]:\nmcplisten\.\(\*Subscription\)\.Next`)

// waitInBackground returns once a goroutine is parked in Next on each subscription.
func waitInBackground(t *testing.T, subs ...*mcplisten.Subscription) <-chan error {
	endings := make(chan error, len(subs))
	for _, sub := range subs {
		go func() { endings <- errorOf(sub.Next(t.Context())) }()
	}
	eventually(func() bool {
		var stacks strings.Builder
		succeed(pprof.Lookup("goroutine").WriteTo(&stacks, 2))
		return len(parkedInNext.FindAllString(stacks.String(), -1)) == len(subs)
	})
	return endings
}

func TestClosingWakesTheWaiters(t *testing.T) {
	_, sub := listenToBoard(t, nil)
	endings := waitInBackground(t, sub, sub)
	sub.Close()
	failsWith(t, <-endings, mcplisten.ErrCancelled)
	failsWith(t, <-endings, mcplisten.ErrCancelled)
	sub.Close()
}

func TestClosingTheClientEndsItsSubscriptions(t *testing.T) {
	client, sub := listenToBoard(t, nil)
	endings := waitInBackground(t, sub)
	client.Close()
	failsWith(t, <-endings, mcplisten.ErrCancelled)
	failsWith(t, errorOf(client.ListTools(t.Context())), mcplisten.ErrCancelled)
}

func TestCancellingTheOwnerUnsubscribes(t *testing.T) {
	gate := startGate(t, nil)
	owner, cancel := context.WithCancel(t.Context())
	sub := must(openHTTP(t, gate.URL, nil).Listen(owner, boardFilter))
	endings := waitInBackground(t, sub)
	cancel()
	failsWith(t, <-endings, context.Canceled)
	eventually(func() bool { return gate.open.Load() == 0 })
}

func TestAWaitingSubscriptionHoldsNoThread(t *testing.T) {
	client := openBoard(t, nil)
	subs := make([]*mcplisten.Subscription, 500)
	for i := range subs {
		subs[i] = must(client.Listen(t.Context(), boardFilter))
	}
	threads := pprof.Lookup("threadcreate")
	before := threads.Count()
	endings := waitInBackground(t, subs...)
	if made := threads.Count() - before; made > len(subs)/2 {
		t.Fatalf("%d waiters took %d threads", len(subs), made)
	}
	complete(t, client, "design")
	for range subs {
		equal(t, <-endings, nil)
	}
}
