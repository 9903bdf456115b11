package mcplisten

// #include <mcp_listen.h>
import "C"

import "context"

// Client talks to one server. Opening it connects to nothing: the first call connects, or starts the command.
type Client struct {
	handle   C.mcp_client
	lifetime context.Context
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

// OpenConfig opens a client for a server in a file of the "mcpServers" format. The name may be empty if the file has
// only one.
func OpenConfig(path, server string, options *Options) (*Client, error) {
	var args arguments
	cPath, cServer := args.text(path), args.optionalText(server)
	return open(&args, options, func(options *C.mcp_client_options, out *C.mcp_client, err **C.mcp_error) {
		C.mcp_client_open_config(cPath, cServer, options, out, err)
	})
}

// ConfigServers names the servers in a file of the "mcpServers" format.
func ConfigServers(path string) ([]string, error) {
	var args arguments
	var result *C.mcp_result
	cPath := args.text(path)
	if err := args.call(func(err **C.mcp_error) { C.mcp_config_servers(cPath, &result, err) }); err != nil {
		return nil, err
	}
	defer C.mcp_result_free(result)
	var names []string
	for _, item := range copyItems(result) {
		names = append(names, item.Name)
	}
	return names, nil
}

type opener func(options *C.mcp_client_options, out *C.mcp_client, err **C.mcp_error)

func open(args *arguments, options *Options, opener opener) (*Client, error) {
	host := &host{}
	if options != nil {
		host.options = *options
	}
	host.lifetime, host.end = context.WithCancel(context.Background())
	user := register(host)
	cOptions := args.clientOptions(&host.options, user)
	var handle C.mcp_client
	if err := args.call(func(err **C.mcp_error) { opener(cOptions, &handle, err) }); err != nil {
		release(user)
		return nil, err
	}
	return &Client{handle: handle, lifetime: host.lifetime}, nil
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
