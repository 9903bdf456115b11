/* The workloads that are about requests. */
#include "bench.h"

/* Once to warm up, and then `count` times. `request` gives how many bytes or entries it got. */
static void repeat(size_t count, size_t (*request)(const char *), const char *argument) {
  request(argument);
  uint64_t start = cpu_ns();
  size_t bytes = 0;
  for (size_t i = 0; i < count; i++) bytes += request(argument);
  print_number("cpu_ns", cpu_ns() - start);
  print_number("bytes", bytes);
}

static size_t produced_size(const char *arguments) {
  mcp_result *result;
  check(mcp_call_tool(client, "produce", arguments, NULL, &result, &error));
  size_t size = result->items[0]->size;
  mcp_result_free(result);
  return size;
}

static size_t tool_count(const char *unused) {
  (void)unused;
  mcp_result *result;
  check(mcp_list_tools(client, NULL, &result, &error));
  size_t count = result->count;
  mcp_result_free(result);
  return count;
}

void read_repeatedly(size_t count, const char *uri) { repeat(count, read_size, uri); }

void call_repeatedly(size_t count, const char *arguments) { repeat(count, produced_size, arguments); }

void list_tools_repeatedly(size_t count, const char *stock) {
  call("stock", stock);
  repeat(count, tool_count, NULL);
}

void collection(size_t count, const char *stock) {
  (void)count;
  call("stock", stock);
  mcp_watch_options options = {.size = sizeof options, .fetch = true, .prefixes = &uri_prefix, .prefix_count = 1};
  uint64_t start = cpu_ns(), started = monotonic_ns(), fetched = 0;
  mcp_sub watch;
  check(mcp_watch(client, &(mcp_filter){0}, &options, &watch, &error));
  for (bool is_synced = false; !is_synced;) {
    mcp_event *event;
    check(mcp_sub_next(watch, MCP_FOREVER, &event, &error));
    is_synced = event->kind == MCP_EVENT_SYNCED;
    fetched += event->result != NULL;
    mcp_event_free(event);
  }
  print_number("elapsed_ns", monotonic_ns() - started);
  print_number("cpu_ns", cpu_ns() - start);
  print_number("fetched", fetched);
}

void list(size_t count, const char *stock) {
  call("stock", stock);
  uint64_t start = cpu_ns();
  mcp_result *result;
  check(mcp_list_resources(client, NULL, &result, &error));
  print_number("cpu_ns", cpu_ns() - start);
  size_t in_place = 0;
  for (size_t i = 0; i < result->count && i < count; i++)
    in_place += strtoul(strrchr(result->items[i]->uri, '/') + 1, NULL, 10) == i;
  print_number("in_place", in_place);
  mcp_result_free(result);
}

void idle(size_t count, const char *argument) {
  (void)argument;
  uint64_t start = cpu_ns();
  for (size_t i = 0; i < count; i++) listen_to(i, 1);
  print_number("acknowledged_ns", monotonic_ns());
  print_number("cpu_ns", cpu_ns() - start);
}
