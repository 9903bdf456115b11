package mcplisten_test

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"testing"
	"time"

	"mcplisten"
)

var anHour = object{"ms": time.Hour.Milliseconds()}

func itemNamed(result *mcplisten.Result, name string) mcplisten.Item {
	return result.Items[slices.IndexFunc(result.Items, func(item mcplisten.Item) bool { return item.Name == name })]
}

func TestABlobArrivesDecodedAndWhole(t *testing.T) {
	logo := must(openBoard(t, nil).ReadResource(t.Context(), "board://logo"))
	equal(t, logo.Items, []mcplisten.Item{
		{URI: "board://logo", MIMEType: "image/png", Data: []byte("\x89PNG\x00\xff"), ResourceSize: -1},
	})
}

func TestTheListsDescribeTheirEntries(t *testing.T) {
	client := openBoard(t, nil)
	tool := itemNamed(must(client.ListTools(t.Context())), "complete_task")
	equal(t, tool.Description, "Tick a task")
	contains(t, string(tool.Schema), `"task"`)
	equal(t, itemNamed(must(client.ListPrompts(t.Context())), "standup").Description, "Ask for news")
	equal(t, itemNamed(must(client.ListResources(t.Context())), "sprint").URI, boardURI)
	contains(t, string(must(client.ListResourceTemplates(t.Context())).JSON), `"resourceTemplates"`)
}

func TestAPromptIsFilledIn(t *testing.T) {
	prompt := must(openBoard(t, nil).GetPrompt(t.Context(), "standup", map[string]string{"name": "Zoë"}))
	equal(t, prompt.Items, []mcplisten.Item{
		{Kind: "text", Role: "user", Data: []byte("What did Zoë finish?"), IsText: true, ResourceSize: -1},
	})
}

func TestFieldsTellOfToolsStructuredResultsAndLinks(t *testing.T) {
	client := openMirror(t, nil)
	tool := itemNamed(must(client.ListTools(t.Context())), "double")
	contains(t, string(tool.OutputSchema), `"result"`)
	equal(t, []bool{tool.ReadOnly, tool.Idempotent, tool.Destructive, tool.OpenWorld}, []bool{true, true, false, false})
	equal(t, string(must(client.CallTool(t.Context(), "double", object{"number": 21})).Structured), `{"result":42}`)
	link := must(client.CallTool(t.Context(), "link", nil)).Items[0]
	equal(t, []any{link.ResourceSize, link.LastModified}, []any{int64(12), "2025-01-12T15:00:58Z"})
}

func TestATemplateIsCompletedAndExpanded(t *testing.T) {
	const template = "mirror://reads/{name}"
	completion := must(openMirror(t, nil).Complete(t.Context(), mcplisten.CompletionRequest{
		Ref: mcplisten.RefTemplate, Name: template, Argument: "name", Value: "a", Arguments: map[string]string{"b": "c"},
	}))
	echoed := []string{"ref/resource", "name", "a", "c"}
	equal(t, *completion, mcplisten.Completion{Values: echoed, Total: 10, HasMore: true})
	equal(t, must(mcplisten.ExpandTemplate(template, object{"name": "a b"})), "mirror://reads/a%20b")
	failsWith(t, errorOf(mcplisten.ExpandTemplate("{", nil)), mcplisten.ErrInvalid)
}

func TestTheServerDescribesItself(t *testing.T) {
	server := must(openBoard(t, nil).ServerInfo(t.Context()))
	equal(t, []string{server.Name, server.Version, server.Revision}, []string{"sprint-board", "1.0.0", "2026-07-28"})
	contains(t, string(server.Capabilities), `"subscribe"`)
}

func TestAnyMethodCanBeRequested(t *testing.T) {
	result := must(openBoard(t, nil).Request(t.Context(), "resources/read", object{"uri": boardURI}))
	var read struct{ Contents []struct{ Text string } }
	succeed(json.Unmarshal(result.JSON, &read))
	equal(t, read.Contents[0].Text, freshBoard)
}

func TestAToolThatFailsIsAResult(t *testing.T) {
	client := openBoard(t, nil)
	equal(t, complete(t, client, "design").IsError, false)
	equal(t, complete(t, client, "party").IsError, true)
}

func TestAMissingResourceIsNotFound(t *testing.T) {
	err := errorOf(openBoard(t, nil).ReadResource(t.Context(), "board://nothing"))
	contains(t, failsWith(t, err, mcplisten.ErrNotFound).Message, "no resource board://nothing")
}

func TestARefusalKeepsTheServersCodeAndWords(t *testing.T) {
	url := startScripted(t, func(object) []object {
		return []object{{"error": object{"code": -32603, "message": "too many listeners", "data": object{"most": 3}}}}
	})
	refusal := failsWith(t, errorOf(openHTTP(t, url, nil).Listen(t.Context(), boardFilter)), mcplisten.ErrRejected)
	equal(t, refusal.RPCCode, -32603)
	contains(t, refusal.Error(), "too many listeners")
	equal(t, string(refusal.Data), `{"most":3}`)
}

func TestABusyServerSaysWhenToRetry(t *testing.T) {
	gate := startGate(t, func(w http.ResponseWriter, _ *http.Request) bool {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusServiceUnavailable)
		return false
	})
	busy := failsWith(t, errorOf(openHTTP(t, gate.URL, nil).ListTools(t.Context())), mcplisten.ErrUnreachable)
	equal(t, []any{busy.HTTPStatus, busy.Retryable, busy.RetryAfter}, []any{503, true, 7 * time.Second})
}

func TestCancellingTheContextCancelsTheRequest(t *testing.T) {
	gate := startGate(t, nil)
	client := openHTTP(t, gate.URL, nil)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		eventually(func() bool { return gate.open.Load() == 1 })
		cancel()
	}()
	failsWith(t, errorOf(client.CallTool(ctx, "sleep", anHour)), context.Canceled)
	eventually(func() bool { return gate.open.Load() == 0 })
	equal(t, readBoard(t, client), freshBoard)
}

func TestACallEndsAtItsDeadlineOrTimeout(t *testing.T) {
	client := openBoard(t, nil)
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	failsWith(t, errorOf(client.CallTool(ctx, "sleep", anHour)), context.DeadlineExceeded)
	err := errorOf(client.CallTool(t.Context(), "sleep", anHour, mcplisten.WithTimeout(time.Nanosecond)))
	failsWith(t, err, mcplisten.ErrTimeout)
}

func TestNothingIsSentOnceTheContextIsDone(t *testing.T) {
	client := openBoard(t, nil)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := errorOf(client.CallTool(ctx, "complete_task", object{"board": "sprint", "task": "design"}))
	failsWith(t, err, context.Canceled)
	equal(t, readBoard(t, client), freshBoard)
}

func TestTheNewestProgressComesBeforeTheResultAndMayUseTheClient(t *testing.T) {
	client := openHTTP(t, startScripted(t, func(params object) (messages []object) {
		token := params["_meta"].(object)["progressToken"]
		for done := 1; token != nil && done <= 3; done++ {
			progress := object{"progressToken": token, "progress": done, "total": 3, "message": "copying"}
			messages = append(messages, object{"method": "notifications/progress", "params": progress})
		}
		return append(messages, echo(params)...)
	}), nil)
	var newest mcplisten.Progress
	must(client.CallTool(t.Context(), "copy", nil, mcplisten.WithProgress(func(progress mcplisten.Progress) {
		must(client.CallTool(t.Context(), "other", nil))
		newest = progress
	})))
	equal(t, newest, mcplisten.Progress{Done: 3, Total: 3, Message: "copying"})
}

func TestBadArgumentsAreInvalid(t *testing.T) {
	client, ctx := openBoard(t, nil), t.Context()
	for name, err := range map[string]error{
		"a NUL, which would cut the URI short": errorOf(client.ReadResource(ctx, boardURI+"\x00more")),
		"text that is not UTF-8":               errorOf(client.ReadResource(ctx, "board://\xff")),
		"input with no form in JSON":           errorOf(client.CallTool(ctx, "touch", make(chan int))),
		"an empty filter":                      errorOf(client.Listen(ctx, mcplisten.Filter{})),
		"a URL with no scheme":                 errorOf(mcplisten.OpenHTTP("127.0.0.1/mcp", nil)),
		"an empty command":                     errorOf(mcplisten.OpenStdio(nil, nil)),
		"a client that was never opened":       errorOf(new(mcplisten.Client).ListTools(ctx)),
	} {
		t.Run(name, func(t *testing.T) { failsWith(t, err, mcplisten.ErrInvalid) })
	}
}
