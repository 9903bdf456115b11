/* Whatever is called in whatever order, with whatever arguments, the header's rules hold. */
#ifndef CALLS_H
#define CALLS_H
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* Reads `input` as a series of calls, makes them against the mock, and shuts down. A broken rule aborts. */
void check_calls(const uint8_t *input, size_t size);

/* How far all the series have come. */
extern struct reach {
  atomic_int results, events, replies, closed_handles;
} calls_reached;
#endif
