/* The workloads that take no events. */
#include "bench.h"

void read_repeatedly(size_t count, const char *uri) {
  read_size(uri);
  uint64_t start = cpu_ns();
  size_t bytes = 0;
  for (size_t i = 0; i < count; i++) bytes += read_size(uri);
  print_number("cpu_ns", cpu_ns() - start);
  print_number("bytes", bytes);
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
