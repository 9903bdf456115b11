/* Opens the client as the workload needs it, and keeps the contract of benches/README.md. */
#include "bench.h"

static const struct entry {
  const char *name;
  workload *run;
  mcp_client_options options;
} WORKLOADS[] = {
    {"burst", burst, {0}},
    {"distinct", burst, {0}},
    {"latency-inline", latency_inline, {.callbacks = MCP_CALLBACKS_INLINE}},
    {"latency-thread", latency_thread, {0}},
    {"read", read_repeatedly, {0}},
    {"call", call_repeatedly, {0}},
    {"tools", list_tools_repeatedly, {0}},
    {"collection", collection, {0}},
    {"idle", idle, {0}},
    {"interleaved", interleaved, {.callbacks = MCP_CALLBACKS_PUMP}},
    {"burst-callback", burst_callback, {0}},
    {"burst-inline", burst_callback, {.callbacks = MCP_CALLBACKS_INLINE}},
    {"burst-pump", burst_pump, {.callbacks = MCP_CALLBACKS_PUMP}},
    {"burst-wake", burst_wake, {0}},
    {"burst-then-idle", burst_then_idle, {0}},
    {"beside-flood", beside_flood, {0}},
    {"beside-reads", beside_reads, {0}},
    {"frames", frames, {.callbacks = MCP_CALLBACKS_PUMP}},
    {"watch", watch, {0}},
    {"watch-fetching", fetching_watch, {0}},
    {"watch-older", watch, {.revision = "2025-11-25"}},
    {"list", list, {0}},
};

static const struct entry *find_workload(const char *name) {
  for (size_t i = 0; i < sizeof WORKLOADS / sizeof *WORKLOADS; i++)
    if (!strcmp(WORKLOADS[i].name, name)) return &WORKLOADS[i];
  fail("there is no such workload");
}

static void open_client(const char *target, mcp_client_options options) {
  const char *command[] = {target, NULL};
  options.size = sizeof options;
  check(strstr(target, "://") ? mcp_client_open_http(target, &options, &client, &error)
                              : mcp_client_open_stdio(command, &options, &client, &error));
}

int main(int argc, char **argv) {
  if (argc != 5) fail("usage: bench-c TARGET WORKLOAD COUNT ARGUMENT");
  const char *other_prefix = getenv("BENCH_URI_PREFIX");
  if (other_prefix) uri_prefix = other_prefix;
  const struct entry *entry = find_workload(argv[2]);
  open_client(argv[1], entry->options);
  entry->run(strtoul(argv[3], NULL, 10), argv[4]);
  end_line();

  while (getchar() != EOF) {
  }
  mcp_result *report;
  check(mcp_call_tool(client, "report", NULL, NULL, &report, &error));
  puts(report->items[0]->data);
  mcp_result_free(report);
  return mcp_shutdown(MCP_FOREVER);
}
