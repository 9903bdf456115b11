package mcplisten

// #include <mcp_listen.h>
import "C"

import "context"

// Ref says what [CompletionRequest.Name] is.
type Ref int

// What can be completed.
const (
	// BEGIN GENERATED values mcp_ref

	// A prompt's name.
	RefPrompt Ref = C.MCP_REF_PROMPT

	// A resource template, such as "file:///{path}".
	RefTemplate Ref = C.MCP_REF_TEMPLATE
	// END GENERATED
)

// CompletionRequest asks for values of a prompt's argument or a template's variable.
type CompletionRequest struct {
	Ref       Ref
	Name      string
	Argument  string
	Value     string            // what has been typed so far
	Arguments map[string]string // the others, where they are settled
}

// Completion is what the server suggests.
type Completion struct {
	Values  []string
	Total   int64 // how many values there are in all, or -1 if the server does not say
	HasMore bool
}

// Complete asks the server for suggestions. One that has none to give fails with [ErrRejected].
func (c *Client) Complete(ctx context.Context, asked CompletionRequest, options ...CallOption) (*Completion, error) {
	var args arguments
	name, argument, value := args.text(asked.Name), args.text(asked.Argument), args.text(asked.Value)
	settled := args.optionalJSON(asked.Arguments)
	return request(ctx, &args, options, copyCompletion, func(call *call, err **C.mcp_error) {
		C.mcp_complete_cb(
			c.handle, C.mcp_ref(asked.Ref), name, argument, value, settled, &call.options, onResult, call.user, err)
	})
}

func copyCompletion(result *C.mcp_result) *Completion {
	completion := &Completion{Total: int64(result.total), HasMore: bool(result.has_more)}
	for _, item := range newItems(result, nil) {
		completion.Values = append(completion.Values, string(item.Data))
	}
	return completion
}

// ExpandTemplate gives the URI that a resource template has for some variables, by RFC 6570. They are nil, or encode as
// a JSON object. It asks no server.
func ExpandTemplate(template string, variables any) (string, error) {
	var args arguments
	cTemplate, cVariables := args.text(template), args.optionalJSON(variables)
	items, err := localItems(&args, func(out **C.mcp_result, err **C.mcp_error) {
		C.mcp_expand_template(cTemplate, cVariables, out, err)
	})
	if err != nil {
		return "", err
	}
	return items[0].URI, nil
}
