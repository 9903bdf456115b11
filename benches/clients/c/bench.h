/* The workloads of benches/README.md through the C ABI. Options are the defaults, but where a workload is about one. */
#ifndef BENCH_H
#define BENCH_H

#define _POSIX_C_SOURCE 200809L
#include <inttypes.h>
#include <mcp_listen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* ---- support.c ---- */

extern mcp_client client;
extern _Thread_local mcp_error *error;
extern const char *uri_prefix;

_Noreturn void fail(const char *why);
void check(mcp_status status);
void *allocate(size_t count, size_t size);
uint64_t monotonic_ns(void);
uint64_t cpu_ns(void);
uint64_t thread_cpu_ns(void);
void nap(long nanoseconds);
void call(const char *tool, const char *arguments);
mcp_filter new_filter(size_t first, size_t count);
void free_filter(mcp_filter filter);
mcp_sub listen_to(size_t first, size_t count);
size_t read_size(const char *uri);

/* The line of JSON that a workload prints. */
void print_number(const char *name, uint64_t value);
void print_array(const char *name, const uint64_t *values, size_t count);
void end_line(void);

/* ---- deliveries.c: what arrived, and the ways to take it ---- */

void start_recording(bool timed);
void record(const mcp_event *event);
void print_recording(void);

/* Each plays the script, and returns once all that it follows has ended gracefully. */
typedef void consumer(mcp_sub sub, const char *script);
consumer consume_by_next, consume_late, consume_in_callback, consume_by_pump, consume_on_wake;

void record_in_callback(mcp_sub sub);
void count_in_callback(mcp_sub sub, uint64_t *count);
bool callbacks_have_ended(void);
void wait_for_callbacks(void);
void pump_to_the_end(void);

/* ---- events.c and requests.c ---- */

typedef void workload(size_t count, const char *argument);
workload burst, burst_callback, burst_pump, burst_wake, burst_then_idle, interleaved, latency_inline, latency_thread,
    beside_flood, beside_reads, frames, watch, fetching_watch;
workload read_repeatedly, call_repeatedly, list_tools_repeatedly, collection, list, idle;

#endif
