// The sprint board on the Go SDK.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	port := flag.String("http", "", "serve HTTP on this loopback `port` (0: any) instead of stdio")
	flag.Parse()

	server := newBoard()
	addEndSubscriptions(server)
	if err := serve(server, *port); err != nil {
		log.Fatal(err)
	}
}

func serve(server *mcp.Server, port string) error {
	if port == "" {
		return server.Run(context.Background(), &mcp.StdioTransport{})
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		return err
	}
	fmt.Printf("http://%s/mcp\n", listener.Addr())
	// The SDK speaks revision 2026-07-28 over HTTP only when it is stateless.
	options := &mcp.StreamableHTTPOptions{Stateless: true}
	http.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options))
	return http.Serve(listener, nil)
}
