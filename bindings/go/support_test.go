package mcplisten_test

import (
	"bufio"
	"errors"
	"log/slog"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"mcplisten"
)

const (
	boardURI   = "board://sprint"
	freshBoard = "[ ] design\n[ ] build\n[ ] ship"
)

var boardFilter = mcplisten.Filter{URIs: []string{boardURI}}

type object = map[string]any

// must is for set-up steps, whose failure leaves nothing to test.
func must[T any](value T, err error) T {
	succeed(err)
	return value
}

func succeed(err error) {
	if err != nil {
		panic(err)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %#v, want %#v", got, want)
	}
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Fatalf("%q is not in %q", part, text)
	}
}

// failsWith gives the error's details, if it has any.
func failsWith(t *testing.T, err, kind error) (details *mcplisten.Error) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want %v", err, kind)
	}
	errors.As(err, &details)
	return details
}

func errorOf[T any](_ T, err error) error { return err }

// eventually waits for what sends no signal. The deadline is that of `go test`.
func eventually(condition func() bool) {
	for !condition() {
		time.Sleep(time.Millisecond)
	}
}

// serverPath gives a launcher that `make test-go` has built.
func serverPath(name string) string {
	if name == "mirror" {
		return must(filepath.Abs(filepath.Join("..", "..", "target", "cpp", name)))
	}
	return must(filepath.Abs(filepath.Join("..", "..", "target", "servers", name)))
}

type httpServer struct {
	name    string
	url     *url.URL
	process *exec.Cmd
}

func startHTTP(t *testing.T, name string) *httpServer {
	server := &httpServer{name: name, url: &url.URL{Host: "127.0.0.1:0"}}
	server.start()
	t.Cleanup(server.kill)
	return server
}

// start takes the same port as last time.
func (s *httpServer) start() {
	s.process = exec.Command(serverPath(s.name), "--http", s.url.Port())
	s.process.Stderr = os.Stderr
	output := must(s.process.StdoutPipe())
	succeed(s.process.Start())
	s.url = must(url.Parse(strings.TrimSpace(must(bufio.NewReader(output).ReadString('\n')))))
}

func (s *httpServer) kill() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

func openHTTP(t *testing.T, url string, options *mcplisten.Options) *mcplisten.Client {
	client := must(mcplisten.OpenHTTP(url, options))
	t.Cleanup(client.Close)
	return client
}

func openStdio(t *testing.T, options *mcplisten.Options, command ...string) *mcplisten.Client {
	client := must(mcplisten.OpenStdio(command, options))
	t.Cleanup(client.Close)
	return client
}

func openBoard(t *testing.T, options *mcplisten.Options) *mcplisten.Client {
	return openStdio(t, options, serverPath("rust"))
}

func openMirror(t *testing.T, options *mcplisten.Options) *mcplisten.Client {
	return openStdio(t, options, serverPath("mirror"))
}

func listenToBoard(t *testing.T, options *mcplisten.Options) (*mcplisten.Client, *mcplisten.Subscription) {
	client := openBoard(t, options)
	return client, must(client.Listen(t.Context(), boardFilter))
}

func overBothTransports(t *testing.T, server string, test func(*testing.T, *mcplisten.Client)) {
	t.Run("stdio", func(t *testing.T) { test(t, openStdio(t, nil, serverPath(server))) })
	t.Run("http", func(t *testing.T) { test(t, openHTTP(t, startHTTP(t, server).url.String(), nil)) })
}

func text(result *mcplisten.Result) string { return string(result.Items[0].Data) }

func readBoard(t *testing.T, client *mcplisten.Client) string {
	return text(must(client.ReadResource(t.Context(), boardURI)))
}

func complete(t *testing.T, client *mcplisten.Client, task string) *mcplisten.Result {
	return must(client.CallTool(t.Context(), "complete_task", object{"board": "sprint", "task": task}))
}

func touch(t *testing.T, client *mcplisten.Client, count int, distinct bool) {
	must(client.CallTool(t.Context(), "touch", object{"uri": boardURI, "count": count, "distinct": distinct}))
}

func endSubscriptions(t *testing.T, client *mcplisten.Client) {
	must(client.CallTool(t.Context(), "end_subscriptions", nil))
}

// drain takes events until the subscription ends.
func drain(t *testing.T, sub *mcplisten.Subscription) (uris []string, ending error) {
	for event, err := range sub.Events(t.Context()) {
		if err != nil {
			ending = err
		} else {
			uris = append(uris, event.URI)
		}
	}
	return uris, ending
}

func nextOfKind(t *testing.T, watch *mcplisten.Watch, kind mcplisten.EventKind) mcplisten.Event {
	for {
		if event := must(watch.Next(t.Context())); event.Kind == kind {
			return event
		}
	}
}

type lineWriter chan string

func (w lineWriter) Write(line []byte) (int, error) {
	w <- string(line)
	return len(line), nil
}

func logging() (*mcplisten.Options, <-chan string) {
	lines := make(lineWriter, 10_000)
	return &mcplisten.Options{Logger: slog.New(slog.NewTextHandler(lines, nil))}, lines
}

func awaitLine(lines <-chan string, part string) string {
	for {
		if line := <-lines; strings.Contains(line, part) {
			return line
		}
	}
}
