package mcplisten

// #include <mcp_listen.h>
import "C"

import "context"

// Client talks to one server. Opening it connects to nothing: the first call connects, or starts the command.
type Client struct {
	handle   C.mcp_client
	lifetime context.Context
	noCopy   bool
}

// OpenHTTP opens a client for a server's Streamable HTTP endpoint.
func OpenHTTP(url string, options *Options) (*Client, error) {
	var args arguments
	cURL := args.text(url)
	return open(&args, options, func(options *C.mcp_client_options, out *C.mcp_client, err **C.mcp_error) {
		C.mcp_client_open_http(cURL, options, out, err)
	})
}

// OpenStdio opens a client for a server that it runs itself. The command is a program and its arguments.
func OpenStdio(command []string, options *Options) (*Client, error) {
	var args arguments
	argv := args.texts(command)
	return open(&args, options, func(options *C.mcp_client_options, out *C.mcp_client, err **C.mcp_error) {
		C.mcp_client_open_stdio(argv, options, out, err)
	})
}

// OpenConfig opens a client for a server in the config file of Claude, Cursor, VS Code or the like. The name may be
// empty if the file has only one.
func OpenConfig(path, server string, options *Options) (*Client, error) {
	var args arguments
	cPath, cServer := args.text(path), args.optionalText(server)
	return open(&args, options, func(options *C.mcp_client_options, out *C.mcp_client, err **C.mcp_error) {
		C.mcp_client_open_config(cPath, cServer, options, out, err)
	})
}

// ConfigServers names the enabled servers of a config file.
func ConfigServers(path string) (names []string, err error) {
	servers, err := ConfigEntries(path, "")
	for _, server := range servers {
		names = append(names, server.Name)
	}
	return names, err
}

// ConfigEntries describes the enabled servers of a config file, for showing. Each has a Name and a Kind, and its URL in
// URI or its command line in Data. In ~/.claude.json they depend on the workspace folder, which may be empty.
func ConfigEntries(path, workspaceFolder string) ([]Item, error) {
	var args arguments
	cPath, cFolder := args.text(path), args.optionalText(workspaceFolder)
	return localItems(&args, func(out **C.mcp_result, err **C.mcp_error) {
		C.mcp_config_servers_in(cPath, cFolder, out, err)
	})
}

type opener func(options *C.mcp_client_options, out *C.mcp_client, err **C.mcp_error)

func open(args *arguments, options *Options, opener opener) (*Client, error) {
	host := &host{}
	if options != nil {
		host.options = *options
	}
	host.lifetime, host.end = context.WithCancel(context.Background())
	user := register(host)
	cOptions := host.options.toC(args, user)
	var handle C.mcp_client
	if err := args.call(func(err **C.mcp_error) { opener(&cOptions, &handle, err) }); err != nil {
		release(user)
		return nil, err
	}
	return &Client{handle: handle, lifetime: host.lifetime, noCopy: host.options.NoCopy}, nil
}

// Close ends the client's subscriptions and calls with [ErrCancelled], and stops its server in the background.
// Closing again is harmless.
func (c *Client) Close() {
	C.mcp_client_close(c.handle)
}

// RetryNow makes each of the client's watches that is backing off try at once, as when the network is back.
func (c *Client) RetryNow() {
	C.mcp_client_retry_now(c.handle)
}
