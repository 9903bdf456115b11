package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var tasks = []string{"design", "build", "ship"}

type board struct {
	server  *mcp.Server
	done    sync.Map // the names of the finished tasks
	reports sync.Once
}

type completion struct {
	Board string `json:"board"`
	Task  string `json:"task"`
}

func newBoard() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "sprint-board", Version: "1.0.0"}, &mcp.ServerOptions{
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	b := &board{server: server}
	addResource(server, "sprint", func() mcp.ResourceContents { return mcp.ResourceContents{Text: b.text()} })
	addResource(server, "logo", func() mcp.ResourceContents {
		return mcp.ResourceContents{MIMEType: "image/png", Blob: []byte("\x89PNG\x00\xff")}
	})
	standup := &mcp.Prompt{Name: "standup", Description: "Ask for news"}
	standup.Arguments = []*mcp.PromptArgument{{Name: "name"}}
	addPrompt(server, standup, func(arguments map[string]string) string {
		return fmt.Sprintf("What did %s finish?", cmp.Or(arguments["name"], "the team"))
	})
	addTool(server, "complete_task", "Tick a task", b.completeTask)
	addTool(server, "enable_reports", "Add a tool, a prompt and a resource", func(struct{}) (string, error) {
		b.reports.Do(b.addReports)
		return "reports enabled", nil
	})
	return server
}

func (b *board) text() string {
	var lines []string
	for _, task := range tasks {
		mark := " "
		if _, done := b.done.Load(task); done {
			mark = "x"
		}
		lines = append(lines, fmt.Sprintf("[%s] %s", mark, task))
	}
	return strings.Join(lines, "\n")
}

func (b *board) report() string {
	return fmt.Sprintf("%d of %d done", strings.Count(b.text(), "[x]"), len(tasks))
}

func (b *board) completeTask(c completion) (string, error) {
	if c.Board != "sprint" || !slices.Contains(tasks, c.Task) {
		return "", fmt.Errorf("no task %s on board %s", c.Task, c.Board)
	}
	b.done.Store(c.Task, true)
	update := &mcp.ResourceUpdatedNotificationParams{URI: "board://sprint"}
	return "completed " + c.Task, b.server.ResourceUpdated(context.Background(), update)
}

// addReports changes all three lists, which the SDK announces by itself.
func (b *board) addReports() {
	addTool(b.server, "sprint_report", "Count the finished tasks", func(struct{}) (string, error) {
		return b.report(), nil
	})
	retrospective := &mcp.Prompt{Name: "retrospective", Description: "Look back"}
	addPrompt(b.server, retrospective, func(map[string]string) string { return "What went well?" })
	addResource(b.server, "report", func() mcp.ResourceContents { return mcp.ResourceContents{Text: b.report()} })
}

func addTool[In any](server *mcp.Server, name, description string, run func(In) (string, error)) {
	mcp.AddTool(server, &mcp.Tool{Name: name, Description: description},
		func(_ context.Context, _ *mcp.CallToolRequest, input In) (*mcp.CallToolResult, any, error) {
			text, err := run(input)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, err
		})
}

func addResource(server *mcp.Server, name string, read func() mcp.ResourceContents) {
	server.AddResource(&mcp.Resource{Name: name, URI: "board://" + name},
		func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
			contents := read()
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{&contents}}, nil
		})
}

func addPrompt(server *mcp.Server, prompt *mcp.Prompt, ask func(arguments map[string]string) string) {
	server.AddPrompt(prompt, func(_ context.Context, request *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		message := &mcp.PromptMessage{Role: "user", Content: &mcp.TextContent{Text: ask(request.Params.Arguments)}}
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{message}}, nil
	})
}
