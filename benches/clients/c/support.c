/* What every workload needs. A failure ends the program. */
#include "bench.h"

#include <time.h>

mcp_client client;
_Thread_local mcp_error *error;
const char *uri_prefix = "file:///project/assets/";

void fail(const char *why) {
  fprintf(stderr, "bench-c: %s\n", why);
  exit(EXIT_FAILURE);
}

void check(mcp_status status) {
  if (status != MCP_OK) fail(error->message);
}

void *allocate(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory) fail("out of memory");
  return memory;
}

static uint64_t now_ns(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t monotonic_ns(void) { return now_ns(CLOCK_MONOTONIC); }

uint64_t cpu_ns(void) { return now_ns(CLOCK_PROCESS_CPUTIME_ID); }

uint64_t thread_cpu_ns(void) { return now_ns(CLOCK_THREAD_CPUTIME_ID); }

void nap(long nanoseconds) { nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL); }

void call(const char *tool, const char *arguments) {
  mcp_result *result;
  check(mcp_call_tool(client, tool, arguments, NULL, &result, &error));
  mcp_result_free(result);
}

mcp_filter new_filter(size_t first, size_t count) {
  size_t size = strlen(uri_prefix) + sizeof "000000";
  char *texts = allocate(count, size);
  const char **uris = allocate(count, sizeof *uris);
  for (size_t i = 0; i < count; i++) {
    uris[i] = texts + i * size;
    snprintf(texts + i * size, size, "%s%06zu", uri_prefix, first + i);
  }
  return (mcp_filter){.uris = uris, .uri_count = count};
}

void free_filter(mcp_filter filter) {
  free((void *)filter.uris[0]);
  free((void *)filter.uris);
}

mcp_sub listen_to(size_t first, size_t count) {
  mcp_filter filter = new_filter(first, count);
  /* A subscription to one URI is the smallest there is, and so has no lists. */
  filter.tools_list_changed = filter.prompts_list_changed = filter.resources_list_changed = count > 1;
  mcp_sub sub;
  check(mcp_listen(client, &filter, NULL, &sub, &error));
  free_filter(filter);
  return sub;
}

size_t read_size(const char *uri) {
  mcp_result *result;
  check(mcp_read_resource(client, uri, NULL, &result, &error));
  size_t size = result->items[0]->size;
  mcp_result_free(result);
  return size;
}

static void print_name(const char *name) {
  static char separator = '{';
  printf("%c\"%s\":", separator, name);
  separator = ',';
}

void print_number(const char *name, uint64_t value) {
  print_name(name);
  printf("%" PRIu64, value);
}

void print_array(const char *name, const uint64_t *values, size_t count) {
  print_name(name);
  putchar('[');
  for (size_t i = 0; i < count; i++) printf("%s%" PRIu64, i ? "," : "", values[i]);
  putchar(']');
}

void end_line(void) {
  puts("}");
  fflush(stdout);
}
