/* The two ways to print: for a person, and as JSON lines. Each function writes whole lines to stdout. */
#ifndef MCP_TAIL_FORMAT_H
#define MCP_TAIL_FORMAT_H

#include <mcp_listen.h>

typedef struct format {
  void (*connected)(const mcp_server *server);
  void (*synced)(const mcp_filter *pushed, const mcp_filter *polled);
  void (*offline)(const mcp_error *why);
  /* `what` is "changed", "removed", "resync" or "initial". */
  void (*item)(const char *what, const mcp_event *event);
} format;

extern const format TEXT_FORMAT, JSON_FORMAT;

/* The list that an event is about, or NULL. */
static inline const char *list_name(mcp_event_kind kind) {
  switch (kind) {
  case MCP_EVENT_TOOLS_LIST_CHANGED: return "tools";
  case MCP_EVENT_PROMPTS_LIST_CHANGED: return "prompts";
  case MCP_EVENT_RESOURCES_LIST_CHANGED: return "resources";
  default: return NULL;
  }
}

/* Stores the names of the filter's lists, and returns how many there are. */
static inline size_t list_names(const mcp_filter *filter, const char *names[3]) {
  size_t count = 0;
  if (filter->tools_list_changed) names[count++] = list_name(MCP_EVENT_TOOLS_LIST_CHANGED);
  if (filter->prompts_list_changed) names[count++] = list_name(MCP_EVENT_PROMPTS_LIST_CHANGED);
  if (filter->resources_list_changed) names[count++] = list_name(MCP_EVENT_RESOURCES_LIST_CHANGED);
  return count;
}

#endif
