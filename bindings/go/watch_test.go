package mcplisten_test

import (
	"bytes"
	"context"
	"io"
	"reflect"
	"runtime"
	"testing"
	"time"

	"mcplisten"
)

func TestAWatchHealsAcrossARestart(t *testing.T) {
	server := startHTTP(t, "rust")
	client := openHTTP(t, server.url.String(), nil)
	options := &mcplisten.WatchOptions{Fetch: true, MinBackoff: time.Hour, MaxBackoff: time.Hour}
	watch := must(client.Watch(t.Context(), boardFilter, options))
	defer watch.Close()
	expectSnapshot := func() {
		snapshot := nextOfKind(t, watch, mcplisten.ResourceUpdated)
		equal(t, []any{snapshot.Resync, text(snapshot.Result)}, []any{true, freshBoard})
		nextOfKind(t, watch, mcplisten.Synced)
	}
	expectSnapshot()
	complete(t, client, "design")
	change := must(watch.Next(t.Context()))
	equal(t, change.Resync, false)
	contains(t, text(change.Result), "[x] design")

	server.kill()
	failsWith(t, nextOfKind(t, watch, mcplisten.Offline).Err, mcplisten.ErrLost)
	server.start()
	// An attempt from before the restart may still be failing, so one nudge is not sure to be enough.
	go eventually(func() bool {
		client.RetryNow()
		return t.Context().Err() != nil
	})
	expectSnapshot()
}

func TestItemsAreAddedAndRemoved(t *testing.T) {
	client := openBoard(t, nil)
	watch := must(client.Watch(t.Context(), mcplisten.Filter{ToolsList: true}, nil))
	nextOfKind(t, watch, mcplisten.Synced)
	succeed(watch.Add(boardFilter))
	equal(t, nextOfKind(t, watch, mcplisten.ResourceUpdated).Resync, true)
	succeed(watch.Remove(mcplisten.Filter{ToolsList: true}))
	eventually(func() bool { return reflect.DeepEqual(must(watch.Honored()), boardFilter) })
}

func TestAnItemThatCannotBeFetchedSaysWhy(t *testing.T) {
	filter := mcplisten.Filter{URIs: []string{"board://nothing"}}
	watch := must(openBoard(t, nil).Watch(t.Context(), filter, &mcplisten.WatchOptions{Fetch: true}))
	event := must(watch.Next(t.Context()))
	equal(t, event.Result == nil, true)
	failsWith(t, event.Err, mcplisten.ErrNotFound)
}

func TestAnUnchangedStateIsSkipped(t *testing.T) {
	client := openBoard(t, nil)
	filter := mcplisten.Filter{ToolsList: true, URIs: []string{boardURI}}
	watch := must(client.Watch(t.Context(), filter, &mcplisten.WatchOptions{Fetch: true, SkipUnchanged: true}))
	nextOfKind(t, watch, mcplisten.Synced)
	touch(t, client, 1, false)
	must(client.CallTool(t.Context(), "enable_reports", nil))
	equal(t, must(watch.Next(t.Context())).Kind, mcplisten.ToolsListChanged)
}

func TestWhatAnOlderServerWillNotPushIsPolled(t *testing.T) {
	client := openStdio(t, nil, serverPath("python-1.30"))
	tools := mcplisten.Filter{ToolsList: true}
	watch := must(client.Watch(t.Context(), tools, &mcplisten.WatchOptions{PollInterval: 20 * time.Millisecond}))
	nextOfKind(t, watch, mcplisten.Synced)
	equal(t, must(watch.Polled()), tools)
	must(client.CallTool(t.Context(), "enable_reports", nil))
	equal(t, must(watch.Next(t.Context())).Kind, mcplisten.ToolsListChanged)
}

func TestPollingCanBeTurnedOff(t *testing.T) {
	client := openStdio(t, nil, serverPath("python-1.30"))
	watch := must(client.Watch(t.Context(), mcplisten.Filter{ToolsList: true}, &mcplisten.WatchOptions{NoPolling: true}))
	nextOfKind(t, watch, mcplisten.Synced)
	equal(t, must(watch.Polled()), mcplisten.Filter{})
}

func TestCancellingTheOwnerEndsAWatch(t *testing.T) {
	owner, cancel := context.WithCancel(t.Context())
	watch := must(openBoard(t, nil).Watch(owner, boardFilter, nil))
	cancel()
	failsWith(t, errorOf(drain(t, watch.Subscription)), context.Canceled)
}

func TestACollectionFollowsResourcesAsTheyComeAndGo(t *testing.T) {
	client := openMirror(t, nil)
	must(client.CallTool(t.Context(), "put", object{"uri": "art://first", "size": 1}))
	options := &mcplisten.WatchOptions{Prefixes: []string{"art://"}, Fetch: true, SkipUnchanged: true}
	watch := must(client.Watch(t.Context(), mcplisten.Filter{}, options))
	equal(t, text(nextOfKind(t, watch, mcplisten.ResourceUpdated).Result), "x")
	nextOfKind(t, watch, mcplisten.Synced)
	equal(t, must(watch.Counts()), mcplisten.Counts{Items: 1})

	must(client.CallTool(t.Context(), "put", object{"uri": "art://second", "size": 2}))
	equal(t, nextOfKind(t, watch, mcplisten.ResourceUpdated).URI, "art://second")
	must(client.CallTool(t.Context(), "drop", object{"uri": "art://first"}))
	removed := nextOfKind(t, watch, mcplisten.ResourceRemoved)
	equal(t, []string{removed.Kind.String(), removed.URI}, []string{"resource removed", "art://first"})
}

func TestALargeAssetIsNotCopiedUntilItIsRead(t *testing.T) {
	const size = 20_000_000
	client := openMirror(t, &mcplisten.Options{NoCopy: true})
	must(client.CallTool(t.Context(), "put", object{"uri": "art://large", "size": size}))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	filter := mcplisten.Filter{URIs: []string{"art://large"}}
	watch := must(client.Watch(t.Context(), filter, &mcplisten.WatchOptions{Fetch: true}))
	result := nextOfKind(t, watch, mcplisten.ResourceUpdated).Result
	runtime.ReadMemStats(&after)
	equal(t, after.TotalAlloc-before.TotalAlloc < size/10, true)

	client.Close()
	equal(t, bytes.Count(must(io.ReadAll(result.Items[0].Open())), []byte("x")), size)
	contains(t, string(must(io.ReadAll(result.OpenJSON()))), `"art://large"`)
	opened := result.Items[0].Open()
	result.Release()
	result.Release()
	failsWith(t, errorOf(io.ReadAll(opened)), mcplisten.ErrInvalid)
	failsWith(t, errorOf(io.ReadAll(result.OpenJSON())), mcplisten.ErrInvalid)
}
