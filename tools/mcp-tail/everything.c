#include "everything.h"

#include <string.h>

#include "memory.h"

typedef mcp_status list_fn(mcp_client, const mcp_call_options *, mcp_result **, mcp_error **);
typedef mcp_status edit_fn(mcp_sub, const mcp_filter *, mcp_error **);

enum { METHOD_NOT_FOUND = -32601 };

static int compare_uris(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Takes over `listing`, which may be NULL. */
static void set_resources(everything *all, mcp_result *listing) {
  size_t listed = listing ? listing->count : 0, count = 0;
  const char **uris = allocate(listed, sizeof *uris);
  for (size_t i = 0; i < listed; i++) {
    if (listing->items[i]->uri) uris[count++] = listing->items[i]->uri;
  }
  qsort(uris, count, sizeof *uris, compare_uris);
  all->listing = listing;
  all->filter.uris = uris;
  all->filter.uri_count = count;
}

/* A list that the server does not serve is no failure. `out` may be NULL. */
static mcp_status probe(list_fn *list, mcp_client client, const mcp_call_options *options, bool *served,
                        mcp_result **out, mcp_error **err) {
  mcp_result *listing;
  mcp_status status = list(client, options, &listing, err);
  *served = status == MCP_OK;
  if (out) {
    *out = listing;
  } else {
    mcp_result_free(listing);
  }
  if (status != MCP_REJECTED || (*err)->rpc_code != METHOD_NOT_FOUND) return status;
  mcp_error_free(*err);
  *err = NULL;
  return MCP_OK;
}

mcp_status everything_discover(everything *all, mcp_client client, const mcp_call_options *options, mcp_error **err) {
  mcp_filter *lists = &all->filter;
  mcp_result *resources = NULL;
  mcp_status status = probe(mcp_list_tools, client, options, &lists->tools_list_changed, NULL, err);
  if (status == MCP_OK) status = probe(mcp_list_prompts, client, options, &lists->prompts_list_changed, NULL, err);
  if (status == MCP_OK) {
    status = probe(mcp_list_resources, client, options, &lists->resources_list_changed, &resources, err);
  }
  set_resources(all, resources);
  return status;
}

/* Applies `edit` to the URIs that `these` has and `those` lacks. */
static mcp_status edit_difference(edit_fn *edit, mcp_sub watch, const mcp_filter *these, const mcp_filter *those,
                                  mcp_error **err) {
  const char **uris = allocate(these->uri_count, sizeof *uris);
  mcp_filter difference = {.uris = uris};
  for (size_t i = 0; i < these->uri_count; i++) {
    if (!bsearch(&these->uris[i], those->uris, those->uri_count, sizeof *uris, compare_uris)) {
      uris[difference.uri_count++] = these->uris[i];
    }
  }
  mcp_status status = difference.uri_count ? edit(watch, &difference, err) : MCP_OK;
  free(uris);
  return status;
}

mcp_status everything_refresh(everything *all, mcp_client client, mcp_sub watch, mcp_error **err) {
  mcp_result *listing;
  mcp_status status = mcp_list_resources(client, NULL, &listing, err);
  if (status != MCP_OK) return status;

  everything before = *all;
  set_resources(all, listing);
  status = edit_difference(mcp_watch_add, watch, &all->filter, &before.filter, err);
  if (status == MCP_OK) status = edit_difference(mcp_watch_remove, watch, &before.filter, &all->filter, err);
  everything_free(&before);
  return status;
}

void everything_free(everything *all) {
  free((void *)all->filter.uris);
  mcp_result_free(all->listing);
}
