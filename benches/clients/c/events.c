/* The workloads that take events. */
#include "bench.h"

#include <pthread.h>
#include <stdatomic.h>

enum { MAX_FRAMES = 1 << 14, FRAME_NS = 1000000000 / 60, FLOODED_URIS = 100 };

static void follow(size_t uris, const char *script, consumer *consume, bool timed) {
  start_recording(timed);
  uint64_t before_listening = cpu_ns();
  mcp_sub sub = listen_to(0, uris);
  uint64_t start = cpu_ns();
  consume(sub, script);
  print_number("cpu_ns", cpu_ns() - start);
  print_number("listen_cpu_ns", start - before_listening);
  print_recording();
}

void burst(size_t uris, const char *script) { follow(uris, script, consume_by_next, false); }

void burst_callback(size_t uris, const char *script) { follow(uris, script, consume_in_callback, false); }

void burst_pump(size_t uris, const char *script) { follow(uris, script, consume_by_pump, false); }

void burst_wake(size_t uris, const char *script) { follow(uris, script, consume_on_wake, false); }

void latency_inline(size_t uris, const char *script) { follow(uris, script, consume_in_callback, true); }

void latency_thread(size_t uris, const char *script) { follow(uris, script, consume_by_next, true); }

void burst_then_idle(size_t uris, const char *script) {
  follow(uris, script, consume_late, false);
  listen_to(0, 1);
}

void interleaved(size_t subscriptions, const char *script) {
  start_recording(false);
  for (size_t i = 0; i < subscriptions; i++) record_in_callback(listen_to(i, 1));
  uint64_t start = cpu_ns();
  call("play", script);
  pump_to_the_end();
  print_number("cpu_ns", cpu_ns() - start);
  print_recording();
}

/* ---- Beside other work ---- */

static uint64_t flood_events;

static void take_flood(void) { count_in_callback(listen_to(0, FLOODED_URIS), &flood_events); }

void beside_flood(size_t uris, const char *script) {
  take_flood();
  latency_thread(uris, script);
  wait_for_callbacks();
  print_number("flood_events", flood_events);
}

static atomic_bool reading = true;
static uint64_t bytes_read;

static void *keep_reading(void *uri) {
  do bytes_read += read_size(uri);
  while (reading);
  return NULL;
}

void beside_reads(size_t uris, const char *script) {
  pthread_t reader;
  char *uri = getenv("BENCH_READ_URI");
  if (!uri) fail("BENCH_READ_URI is not set");
  /* The server renders it on the first read. */
  read_size(uri);
  if (pthread_create(&reader, NULL, keep_reading, uri)) fail("there is no thread to read on");
  latency_thread(uris, script);
  reading = false;
  pthread_join(reader, NULL);
  print_number("bytes_read", bytes_read);
}

void frames(size_t uris, const char *script) {
  static uint64_t poll_ns[MAX_FRAMES], poll_cpu_ns[MAX_FRAMES];
  size_t count = 0;
  start_recording(false);
  take_flood();
  record_in_callback(listen_to(0, uris));
  call("play", script);
  while (!callbacks_have_ended()) {
    if (count == MAX_FRAMES) fail("too many frames to record");
    nap(FRAME_NS);
    uint64_t cpu_start = thread_cpu_ns(), start = monotonic_ns();
    mcp_status status = mcp_client_poll(client, 0, 0, &error);
    poll_ns[count] = monotonic_ns() - start;
    poll_cpu_ns[count++] = thread_cpu_ns() - cpu_start;
    if (status != MCP_TIMEOUT) check(status);
  }
  print_array("poll_ns", poll_ns, count);
  print_array("poll_cpu_ns", poll_cpu_ns, count);
  print_number("flood_events", flood_events);
  print_recording();
}

/* ---- Watches. One never ends, so the script updates each URI once. ---- */

static mcp_event *next_event(mcp_sub sub) {
  mcp_event *event;
  check(mcp_sub_next(sub, MCP_FOREVER, &event, &error));
  if (event->error) fail(event->error->message);
  return event;
}

static void follow_watch(size_t uris, const char *script, bool fetch) {
  mcp_filter filter = new_filter(0, uris);
  mcp_sub sub;
  check(mcp_watch(client, &filter, &(mcp_watch_options){.size = sizeof(mcp_watch_options), .fetch = fetch}, &sub,
                  &error));
  free_filter(filter);
  for (bool synced = false; !synced;) {
    mcp_event *event = next_event(sub);
    synced = event->kind == MCP_EVENT_SYNCED;
    mcp_event_free(event);
  }
  start_recording(false);
  uint64_t start = cpu_ns();
  call("play", script);
  for (size_t i = 0; i < uris; i++) {
    mcp_event *event = next_event(sub);
    record(event);
    mcp_event_free(event);
  }
  print_number("cpu_ns", cpu_ns() - start);
  print_recording();
}

void watch(size_t uris, const char *script) { follow_watch(uris, script, false); }

void fetching_watch(size_t uris, const char *script) { follow_watch(uris, script, true); }
