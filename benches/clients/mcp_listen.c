/* The workloads of benches/README.md through the C ABI. Options are the defaults, but for the inline callback. */
#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <mcp_listen.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_EVENTS = 1 << 20, URI_SIZE = 48 };

static mcp_client client;
static mcp_error *error;

static struct {
  uint64_t numbers[MAX_EVENTS], received_ns[MAX_EVENTS];
  size_t count;
  bool timed;
  sem_t ended;
} deliveries;

static void fail(const char *why) {
  fprintf(stderr, "bench-c: %s\n", why);
  exit(EXIT_FAILURE);
}

static void check(mcp_status status) {
  if (status != MCP_OK) fail(error->message);
}

static uint64_t now_ns(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static uint64_t cpu_ns(void) { return now_ns(CLOCK_PROCESS_CPUTIME_ID); }

static void open_client(const char *target, const mcp_client_options *options) {
  const char *command[] = {target, NULL};
  bool is_url = strncmp(target, "http://", strlen("http://")) == 0;
  check(is_url ? mcp_client_open_http(target, options, &client, &error)
               : mcp_client_open_stdio(command, options, &client, &error));
}

static mcp_result *call(const char *tool, const char *arguments) {
  mcp_result *result;
  check(mcp_call_tool(client, tool, arguments, NULL, &result, &error));
  return result;
}

static mcp_sub listen_to(size_t first, size_t count) {
  char(*texts)[URI_SIZE] = malloc(count * sizeof *texts);
  const char **uris = malloc(count * sizeof *uris);
  if (!texts || !uris) fail("out of memory");
  for (size_t i = 0; i < count; i++) {
    snprintf(texts[i], URI_SIZE, "file:///project/assets/%06zu", first + i);
    uris[i] = texts[i];
  }
  mcp_sub sub;
  check(mcp_listen(client, &(mcp_filter){.uris = uris, .uri_count = count}, NULL, &sub, &error));
  free(uris);
  free(texts);
  return sub;
}

static void record(const mcp_event *event) {
  if (deliveries.count == MAX_EVENTS) fail("too many events to record");
  if (deliveries.timed) deliveries.received_ns[deliveries.count] = now_ns(CLOCK_MONOTONIC);
  deliveries.numbers[deliveries.count++] = strtoul(strrchr(event->uri, '/') + 1, NULL, 10);
}

static void consume_on_this_thread(mcp_sub sub, const char *script) {
  mcp_result_free(call("play", script));
  mcp_event *event;
  mcp_status status;
  while ((status = mcp_sub_next(sub, MCP_FOREVER, &event, &error)) == MCP_OK) {
    record(event);
    mcp_event_free(event);
  }
  if (status != MCP_CLOSED) fail(error->message);
  mcp_error_free(error);
}

static bool on_event(void *user, mcp_status status, const mcp_event *event, const mcp_error *ending) {
  (void)user;
  if (status == MCP_OK) record(event);
  else if (status == MCP_CLOSED) sem_post(&deliveries.ended);
  else fail(ending->message);
  return true;
}

static void consume_in_callback(mcp_sub sub, const char *script) {
  sem_init(&deliveries.ended, 0, 0);
  check(mcp_sub_next_cb(sub, on_event, NULL, &error));
  mcp_result_free(call("play", script));
  sem_wait(&deliveries.ended);
}

static void print_array(const char *name, const uint64_t *values, size_t count) {
  printf(",\"%s\":[", name);
  for (size_t i = 0; i < count; i++) printf("%s%" PRIu64, i ? "," : "", values[i]);
  printf("]");
}

static void follow(size_t uris, const char *script, void (*consume)(mcp_sub, const char *), bool timed) {
  mcp_sub sub = listen_to(0, uris);
  deliveries.timed = timed;
  uint64_t start = cpu_ns();
  consume(sub, script);
  printf("{\"cpu_ns\":%" PRIu64, cpu_ns() - start);
  print_array("numbers", deliveries.numbers, deliveries.count);
  print_array("received_ns", deliveries.received_ns, timed ? deliveries.count : 0);
  puts("}");
}

static size_t read_size(const char *uri) {
  mcp_result *result;
  check(mcp_read_resource(client, uri, NULL, &result, &error));
  size_t size = result->items[0]->size;
  mcp_result_free(result);
  return size;
}

static void read_repeatedly(size_t count, const char *uri) {
  read_size(uri);
  uint64_t start = cpu_ns();
  size_t bytes = 0;
  for (size_t i = 0; i < count; i++) bytes += read_size(uri);
  printf("{\"cpu_ns\":%" PRIu64 ",\"bytes\":%zu}\n", cpu_ns() - start, bytes);
}

static void idle(size_t count) {
  for (size_t i = 0; i < count; i++) listen_to(i, 1);
  printf("{\"acknowledged_ns\":%" PRIu64 "}\n", now_ns(CLOCK_MONOTONIC));
}

int main(int argc, char **argv) {
  if (argc != 5) fail("usage: bench-c TARGET WORKLOAD COUNT ARGUMENT");
  const char *workload = argv[2], *argument = argv[4];
  size_t count = strtoul(argv[3], NULL, 10);
  bool is_burst = !strcmp(workload, "burst") || !strcmp(workload, "distinct");
  bool is_inline = !strcmp(workload, "latency-inline");
  mcp_client_options inline_options = {.size = sizeof inline_options, .callbacks = MCP_CALLBACKS_INLINE};
  open_client(argv[1], is_inline ? &inline_options : NULL);

  if (is_burst) follow(count, argument, consume_on_this_thread, false);
  else if (is_inline) follow(count, argument, consume_in_callback, true);
  else if (!strcmp(workload, "latency-thread")) follow(count, argument, consume_on_this_thread, true);
  else if (!strcmp(workload, "read")) read_repeatedly(count, argument);
  else if (!strcmp(workload, "idle")) idle(count);
  else fail("there is no such workload");

  fflush(stdout);
  while (getchar() != EOF) {}
  mcp_result *report = call("report", "{}");
  puts(report->items[0]->data);
  mcp_result_free(report);
  return mcp_shutdown(MCP_FOREVER);
}
