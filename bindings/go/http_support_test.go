package mcplisten_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"sync/atomic"
	"testing"
	"time"
)

// gate stands in front of the real server, and passes on the requests that admit does not answer itself.
type gate struct {
	*httptest.Server
	open atomic.Int32 // requests in flight
}

type admitter func(http.ResponseWriter, *http.Request) bool

func newGate(t *testing.T, admit admitter) *gate {
	target := startHTTP(t, "rust").url
	proxy := httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL, r.Out.Host = target, "" }}
	g := &gate{}
	g.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.open.Add(1)
		defer g.open.Add(-1)
		// net/http closes a request's body when the answer starts, while the proxy may still be reading it.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if admit == nil || admit(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(g.Close)
	return g
}

func startGate(t *testing.T, admit admitter) *gate {
	g := newGate(t, admit)
	g.Start()
	return g
}

type rpcRequest struct {
	ID     json.RawMessage
	Method string
	Params object
}

// startStreaming is for what the sprint board never does. It answers each request with what stream sends.
func startStreaming(t *testing.T, stream func(request rpcRequest, send func(message string))) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request rpcRequest
		succeed(json.NewDecoder(r.Body).Decode(&request))
		w.Header().Set("Content-Type", "text/event-stream")
		send := func(message string) { fmt.Fprintf(w, "data: %s\n\n", message) }
		if request.Method == "server/discover" {
			about := `{"resultType":"complete","supportedVersions":["2026-07-28"],"capabilities":{}}`
			send(fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, about))
		} else {
			stream(request, send)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func startScripted(t *testing.T, script func(params object) []object) string {
	return startStreaming(t, func(request rpcRequest, send func(string)) {
		for _, message := range script(request.Params) {
			message["jsonrpc"] = "2.0"
			if message["method"] == nil {
				message["id"] = request.ID
			}
			send(string(must(json.Marshal(message))))
		}
	})
}

func answering(result object) []object { return []object{{"result": result}} }

// echo answers with the request's own params, as the text of a tool's result.
func echo(params object) []object {
	return answering(object{"content": []object{{"type": "text", "text": string(must(json.Marshal(params)))}}})
}

func selfSigned() tls.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	succeed(err)
	template := &x509.Certificate{
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(time.Hour),
	}
	template.Subject.CommonName = "gate"
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}
}
