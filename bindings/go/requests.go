package mcplisten

// #include <mcp_listen.h>
import "C"

import "context"

// ReadResource gives a resource's contents, with blobs decoded.
func (c *Client) ReadResource(ctx context.Context, uri string, options ...CallOption) (*Result, error) {
	var args arguments
	cURI := args.text(uri)
	return request(ctx, &args, options, c.newResult, func(call *call, err **C.mcp_error) {
		C.mcp_read_resource_cb(c.handle, cURI, &call.options, onResult, call.user, err)
	})
}

// CallTool calls a tool. Its input is nil, or encodes as a JSON object. A tool that ran and failed is no error: see
// [Result.IsError].
func (c *Client) CallTool(ctx context.Context, name string, input any, options ...CallOption) (*Result, error) {
	var args arguments
	cName, cInput := args.text(name), args.optionalJSON(input)
	return request(ctx, &args, options, c.newResult, func(call *call, err **C.mcp_error) {
		C.mcp_call_tool_cb(c.handle, cName, cInput, &call.options, onResult, call.user, err)
	})
}

// WaitForTask follows a task whose ID [WithTask] has given, over HTTP perhaps in another process, to the result that
// [Client.CallTool] would have had. If ctx is done first, the task is cancelled.
func (c *Client) WaitForTask(ctx context.Context, id string, options ...CallOption) (*Result, error) {
	var args arguments
	cID := args.text(id)
	return request(ctx, &args, options, c.newResult, func(call *call, err **C.mcp_error) {
		C.mcp_task_wait_cb(c.handle, cID, &call.options, onResult, call.user, err)
	})
}

// GetPrompt gives a prompt's messages, with the values filled in.
func (c *Client) GetPrompt(
	ctx context.Context, name string, values map[string]string, options ...CallOption,
) (*Result, error) {
	var args arguments
	cName, cValues := args.text(name), args.optionalJSON(values)
	return request(ctx, &args, options, c.newResult, func(call *call, err **C.mcp_error) {
		C.mcp_get_prompt_cb(c.handle, cName, cValues, &call.options, onResult, call.user, err)
	})
}

// ListTools gives the tools of every page.
func (c *Client) ListTools(ctx context.Context, options ...CallOption) (*Result, error) {
	return request(ctx, &arguments{}, options, c.newResult, func(call *call, err **C.mcp_error) {
		C.mcp_list_tools_cb(c.handle, &call.options, onResult, call.user, err)
	})
}

// ListPrompts gives the prompts of every page.
func (c *Client) ListPrompts(ctx context.Context, options ...CallOption) (*Result, error) {
	return request(ctx, &arguments{}, options, c.newResult, func(call *call, err **C.mcp_error) {
		C.mcp_list_prompts_cb(c.handle, &call.options, onResult, call.user, err)
	})
}

// ListResources gives the resources of every page.
func (c *Client) ListResources(ctx context.Context, options ...CallOption) (*Result, error) {
	return request(ctx, &arguments{}, options, c.newResult, func(call *call, err **C.mcp_error) {
		C.mcp_list_resources_cb(c.handle, &call.options, onResult, call.user, err)
	})
}

// ListResourceTemplates gives the resource templates of every page.
func (c *Client) ListResourceTemplates(ctx context.Context, options ...CallOption) (*Result, error) {
	return request(ctx, &arguments{}, options, c.newResult, func(call *call, err **C.mcp_error) {
		C.mcp_list_resource_templates_cb(c.handle, &call.options, onResult, call.user, err)
	})
}

// ServerInfo tells what the server is and what it can do.
func (c *Client) ServerInfo(ctx context.Context, options ...CallOption) (*Server, error) {
	return request(ctx, &arguments{}, options, copyServer, func(call *call, err **C.mcp_error) {
		C.mcp_server_info_cb(c.handle, &call.options, onResult, call.user, err)
	})
}

// Request sends any other method. Its params are nil, or encode as a JSON object. The answer is in [Result.JSON].
func (c *Client) Request(ctx context.Context, method string, params any, options ...CallOption) (*Result, error) {
	var args arguments
	cMethod, cParams := args.text(method), args.optionalJSON(params)
	return request(ctx, &args, options, c.newResult, func(call *call, err **C.mcp_error) {
		C.mcp_request_cb(c.handle, cMethod, cParams, &call.options, onResult, call.user, err)
	})
}

func request[T any](
	ctx context.Context, args *arguments, options []CallOption, convert func(*C.mcp_result) *T, start starter,
) (*T, error) {
	answered := await(ctx, args, options, start)
	if answered.err != nil {
		return nil, answered.err
	}
	defer C.mcp_result_free(answered.result)
	return convert(answered.result), nil
}
