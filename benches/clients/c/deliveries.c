/* The ways to take events, and the record of what arrived. */
#include "bench.h"

#include <semaphore.h>
#include <stdatomic.h>

enum { MAX_EVENTS = 1 << 20, LISTS = 3, LATENESS_NS = 100000000 };

static struct {
  uint64_t *numbers, *received_ns, list_changes[LISTS], bytes;
  size_t count, prefix_size;
} recording;

static atomic_size_t open_callbacks;
static sem_t signalled;

void start_recording(bool timed) {
  recording.numbers = allocate(MAX_EVENTS, sizeof(uint64_t));
  recording.received_ns = timed ? allocate(MAX_EVENTS, sizeof(uint64_t)) : NULL;
  recording.prefix_size = strlen(uri_prefix);
  sem_init(&signalled, 0, 0);
}

void record(const mcp_event *event) {
  if (recording.count == MAX_EVENTS) fail("too many events to record");
  if (recording.received_ns) recording.received_ns[recording.count] = monotonic_ns();
  if (event->error) fail(event->error->message);
  if (event->result) recording.bytes += event->result->items[0]->size;
  if (event->kind == MCP_EVENT_RESOURCE_UPDATED) {
    if (strncmp(event->uri, uri_prefix, recording.prefix_size)) fail("a URI arrived that was not sent");
    recording.numbers[recording.count++] = strtoul(strrchr(event->uri, '/') + 1, NULL, 10);
  } else if (event->kind <= MCP_EVENT_RESOURCES_LIST_CHANGED) {
    recording.list_changes[event->kind - MCP_EVENT_TOOLS_LIST_CHANGED]++;
  }
}

/* It frees the record, which is not the library's memory. */
void print_recording(void) {
  print_array("numbers", recording.numbers, recording.count);
  print_array("received_ns", recording.received_ns, recording.received_ns ? recording.count : 0);
  print_array("list_changes", recording.list_changes, LISTS);
  print_number("bytes", recording.bytes);
  free(recording.numbers);
  free(recording.received_ns);
}

/* False at the graceful end, and true if nothing came in time. */
static bool drain(mcp_sub sub, int32_t timeout_ms) {
  mcp_event *event;
  mcp_status status;
  while ((status = mcp_sub_next(sub, timeout_ms, &event, &error)) == MCP_OK) {
    record(event);
    mcp_event_free(event);
  }
  if (status == MCP_TIMEOUT) return true;
  if (status != MCP_CLOSED) fail(error->message);
  mcp_error_free(error);
  return false;
}

static bool on_event(void *count, mcp_status status, const mcp_event *event, const mcp_error *ending) {
  if (status == MCP_OK && count) ++*(uint64_t *)count;
  else if (status == MCP_OK) record(event);
  else if (status != MCP_CLOSED) fail(ending->message);
  else if (--open_callbacks == 0) sem_post(&signalled);
  return true;
}

void count_in_callback(mcp_sub sub, uint64_t *count) {
  open_callbacks++;
  check(mcp_sub_next_cb(sub, on_event, count, &error));
}

void record_in_callback(mcp_sub sub) { count_in_callback(sub, NULL); }

bool callbacks_have_ended(void) { return open_callbacks == 0; }

void wait_for_callbacks(void) { sem_wait(&signalled); }

void pump_to_the_end(void) {
  while (!callbacks_have_ended()) check(mcp_client_poll(client, MCP_FOREVER, 0, &error));
}

void consume_by_next(mcp_sub sub, const char *script) {
  call("play", script);
  drain(sub, MCP_FOREVER);
}

/* Late enough for a backlog to build up, and not so late that it is lost. */
void consume_late(mcp_sub sub, const char *script) {
  call("play", script);
  nap(LATENESS_NS);
  drain(sub, MCP_FOREVER);
}

void consume_in_callback(mcp_sub sub, const char *script) {
  record_in_callback(sub);
  call("play", script);
  wait_for_callbacks();
}

void consume_by_pump(mcp_sub sub, const char *script) {
  record_in_callback(sub);
  call("play", script);
  pump_to_the_end();
}

static void on_wake(void *semaphore) { sem_post(semaphore); }

void consume_on_wake(mcp_sub sub, const char *script) {
  check(mcp_sub_set_wake(sub, on_wake, &signalled, &error));
  call("play", script);
  do sem_wait(&signalled);
  while (drain(sub, 0));
}
