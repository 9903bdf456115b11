package mcplisten

// #include <mcp_listen.h>
import "C"

import "unsafe"

// Filter names the changes to follow.
type Filter struct {
	ToolsList, PromptsList, ResourcesList bool
	URIs                                  []string
}

func (a *arguments) filter(filter Filter) *C.mcp_filter {
	return &C.mcp_filter{
		tools_list_changed:     C.bool(filter.ToolsList),
		prompts_list_changed:   C.bool(filter.PromptsList),
		resources_list_changed: C.bool(filter.ResourcesList),
		uris:                   a.texts(filter.URIs),
		uri_count:              C.size_t(len(filter.URIs)),
	}
}

func getFilter(get func(out **C.mcp_filter, err **C.mcp_error)) (Filter, error) {
	var out *C.mcp_filter
	if err := new(arguments).call(func(err **C.mcp_error) { get(&out, err) }); err != nil {
		return Filter{}, err
	}
	defer C.mcp_filter_free(out)
	filter := Filter{
		ToolsList:     bool(out.tools_list_changed),
		PromptsList:   bool(out.prompts_list_changed),
		ResourcesList: bool(out.resources_list_changed),
	}
	for _, uri := range unsafe.Slice(out.uris, out.uri_count) {
		filter.URIs = append(filter.URIs, C.GoString(uri))
	}
	return filter, nil
}
