package mcplisten_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"mcplisten"
)

func writeFile(t *testing.T, contents []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	succeed(os.WriteFile(path, contents, 0o600))
	return path
}

func TestAConfigFileNamesItsServersAndOpensThem(t *testing.T) {
	config := object{"mcpServers": object{"board": object{"command": serverPath("rust")}}}
	path := writeFile(t, must(json.Marshal(config)))
	equal(t, must(mcplisten.ConfigServers(path)), []string{"board"})
	client := must(mcplisten.OpenConfig(path, "board", nil))
	defer client.Close()
	equal(t, readBoard(t, client), freshBoard)
}

func TestAConfigFilesFolderAndInputsAreFilledIn(t *testing.T) {
	entry := object{"command": serverPath("mirror"), "env": object{"WHERE": "${input:who} in ${workspaceFolder}"}}
	path, project := writeFile(t, must(json.Marshal(object{"servers": object{"mirror": entry}}))), t.TempDir()
	listed := must(mcplisten.ConfigEntries(path, project))[0]
	equal(t, []string{listed.Kind, string(listed.Data)}, []string{"stdio", serverPath("mirror")})
	options := &mcplisten.Options{WorkspaceFolder: project, ConfigInputs: map[string]string{"who": "Ada"}}
	client := must(mcplisten.OpenConfig(path, "", options))
	defer client.Close()
	equal(t, text(must(client.CallTool(t.Context(), "variable", object{"name": "WHERE"}))), "Ada in "+project)
}

func TestTheServerRunsAsToldAndItsStderrIsLogged(t *testing.T) {
	t.Setenv("OF_THE_HOST", "inherited")
	for inherit, want := range map[bool]string{false: `given, in /"`, true: `given,inherited in /"`} {
		options, lines := logging()
		options.Dir, options.Env, options.InheritEnv = "/", map[string]string{"GIVEN": "given"}, inherit
		script := `echo "$GIVEN,$OF_THE_HOST in $PWD" >&2; exec "$0"`
		readBoard(t, openStdio(t, options, "sh", "-c", script, serverPath("rust")))
		contains(t, awaitLine(lines, "stderr: "), `level=INFO msg="stderr: `+want)
	}
}

func TestABlockedLoggerHoldsNothingUp(t *testing.T) {
	lines := make(lineWriter)
	handler := slog.NewTextHandler(lines, &slog.HandlerOptions{Level: slog.LevelDebug})
	client := openBoard(t, &mcplisten.Options{Logger: slog.New(handler)})
	equal(t, readBoard(t, client), freshBoard)
	awaitLine(lines, "level=DEBUG")
	go func() {
		client.Close()
		close(lines)
	}()
	for range lines {
	}
}

func TestTheHostIntroducesItself(t *testing.T) {
	client := openHTTP(t, startScripted(t, echo), &mcplisten.Options{
		Name: "editor", Version: "7", Input: answerName, Capabilities: object{"sampling": object{}},
	})
	params := text(must(client.CallTool(t.Context(), "echo", nil)))
	contains(t, params, `{"name":"editor","version":"7"}`)
	contains(t, params, `{"sampling":{}}`)
}

func TestARevisionCanBePinned(t *testing.T) {
	client := openStdio(t, &mcplisten.Options{Revision: "2025-03-26"}, serverPath("typescript-1.32"))
	equal(t, must(client.ServerInfo(t.Context())).Revision, "2025-03-26")
}

func TestAConsumerTooFarBehindLosesItsSubscription(t *testing.T) {
	gate := startGate(t, nil)
	client := openHTTP(t, gate.URL, &mcplisten.Options{MaxPendingEvents: 2})
	sub := must(client.Listen(t.Context(), boardFilter))
	touch(t, client, 10, true)
	eventually(func() bool { return gate.open.Load() == 0 })
	uris, ending := drain(t, sub)
	equal(t, uris, []string{boardURI + "/0", boardURI + "/1"})
	failsWith(t, ending, mcplisten.ErrLost)
}

func TestAMessageTooLongIsALimit(t *testing.T) {
	client := openHTTP(t, startScripted(t, echo), &mcplisten.Options{MaxMessageBytes: 1000})
	failsWith(t, errorOf(client.CallTool(t.Context(), "echo", object{"long": make([]int, 1000)})), mcplisten.ErrLimit)
}

func TestTheCacheCanBeAvoided(t *testing.T) {
	readsServed := func(options *mcplisten.Options, call ...mcplisten.CallOption) int32 {
		var served atomic.Int32
		client := openHTTP(t, startScripted(t, func(object) []object {
			served.Add(1)
			contents := []object{{"uri": boardURI, "text": freshBoard}}
			return answering(object{"contents": contents, "ttlMs": 3_600_000, "cacheScope": "private"})
		}), options)
		readBoard(t, client)
		must(client.ReadResource(t.Context(), boardURI, call...))
		return served.Load()
	}
	equal(t, readsServed(nil), int32(1))
	equal(t, readsServed(nil, mcplisten.WithoutCache()), int32(2))
	equal(t, readsServed(&mcplisten.Options{NoCache: true}), int32(2))
	equal(t, readsServed(&mcplisten.Options{MaxCacheBytes: 1}), int32(2))
}

const challenge = `Bearer realm="board"`

func startGuarded(t *testing.T) string {
	return startGate(t, func(w http.ResponseWriter, r *http.Request) bool {
		admitted := r.Header.Get("Authorization") == "Bearer fresh"
		if !admitted {
			w.Header().Set("WWW-Authenticate", challenge)
			w.WriteHeader(http.StatusUnauthorized)
		}
		return admitted
	}).URL
}

func TestHeadersAreSent(t *testing.T) {
	url := startGuarded(t)
	failsWith(t, errorOf(openHTTP(t, url, nil).ListTools(t.Context())), mcplisten.ErrUnauthorized)
	options := &mcplisten.Options{Headers: map[string]string{"Authorization": "Bearer fresh"}}
	equal(t, readBoard(t, openHTTP(t, url, options)), freshBoard)
}

func TestARefusedTokenIsReplaced(t *testing.T) {
	asked := make(chan mcplisten.TokenRequest, 2)
	token := func(_ context.Context, request mcplisten.TokenRequest) (string, error) {
		asked <- request
		return map[bool]string{false: "stale", true: "fresh"}[request.Refused], nil
	}
	equal(t, readBoard(t, openHTTP(t, startGuarded(t), &mcplisten.Options{Token: token})), freshBoard)
	equal(t, <-asked, mcplisten.TokenRequest{})
	equal(t, <-asked, mcplisten.TokenRequest{Refused: true, Challenge: challenge})
}

func TestNoTokenToBeHadIsUnauthorized(t *testing.T) {
	token := func(context.Context, mcplisten.TokenRequest) (string, error) { return "", errors.New("signed out") }
	err := errorOf(openHTTP(t, startGuarded(t), &mcplisten.Options{Token: token}).ListTools(t.Context()))
	contains(t, failsWith(t, err, mcplisten.ErrUnauthorized).Message, "signed out")
}

func TestClosingTheClientEndsTheContextOfItsCallbacks(t *testing.T) {
	contexts := make(chan context.Context, 1)
	client := openHTTP(t, startGuarded(t), &mcplisten.Options{
		Token: func(ctx context.Context, _ mcplisten.TokenRequest) (string, error) {
			contexts <- ctx
			<-ctx.Done()
			return "", ctx.Err()
		},
	})
	outcome := make(chan error)
	go func() { outcome <- errorOf(client.ListTools(t.Context())) }()
	ctx := <-contexts
	client.Close()
	failsWith(t, ctx.Err(), context.Canceled)
	failsWith(t, <-outcome, mcplisten.ErrCancelled)
}

func askForName(params object) []object {
	if params["inputResponses"] != nil {
		return echo(params)
	}
	question := object{"method": "elicitation/create", "params": object{"message": "Who is it?"}}
	return answering(object{"resultType": "input_required", "inputRequests": object{"name": question}})
}

func answerName(_ context.Context, request mcplisten.InputRequest) (any, error) {
	return object{"action": "accept", "content": object{"asked": request.Method + string(request.Params)}}, nil
}

func TestAServersQuestionIsAnswered(t *testing.T) {
	client := openHTTP(t, startScripted(t, askForName), &mcplisten.Options{Input: answerName})
	contains(t, text(must(client.CallTool(t.Context(), "greet", nil))), `elicitation/create{\"message\":\"Who is it?\"}`)
}

func TestAnAnswerThatCannotBeSentLeavesNoRequestWaiting(t *testing.T) {
	input := func(context.Context, mcplisten.InputRequest) (any, error) { return "not an object", nil }
	client := openHTTP(t, startScripted(t, askForName), &mcplisten.Options{Input: input})
	failsWith(t, errorOf(client.CallTool(t.Context(), "greet", nil)), mcplisten.ErrCancelled)
}

func TestCertificatesAreTrustedAndShown(t *testing.T) {
	certificate := selfSigned()
	gate := newGate(t, nil)
	gate.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, ClientAuth: tls.RequireAnyClientCert}
	gate.StartTLS()
	certFile := writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}))
	key := must(x509.MarshalPKCS8PrivateKey(certificate.PrivateKey))
	keyFile := writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))

	failsWith(t, errorOf(openHTTP(t, gate.URL, nil).ListTools(t.Context())), mcplisten.ErrUnreachable)
	options := &mcplisten.Options{CAFile: certFile, CertFile: certFile, KeyFile: keyFile}
	equal(t, readBoard(t, openHTTP(t, gate.URL, options)), freshBoard)
}

func TestAProxyIsUsedUnlessTurnedOff(t *testing.T) {
	var proxied atomic.Bool
	gate := startGate(t, func(_ http.ResponseWriter, r *http.Request) bool {
		proxied.Store(r.URL.IsAbs())
		return true
	})
	for _, noProxy := range []bool{false, true} {
		readBoard(t, openHTTP(t, gate.URL, &mcplisten.Options{Proxy: gate.URL, NoProxy: noProxy}))
		equal(t, proxied.Load(), !noProxy)
	}
}

func TestTheVersionIsThePackages(t *testing.T) {
	installed := must(exec.Command("pkg-config", "--modversion", "mcp_listen").Output())
	equal(t, mcplisten.Version()+"\n", string(installed))
}
