/* A machine that sleeps. On Linux and macOS its wall clock goes on, while its monotonic clock stands still. */
#include <dlfcn.h>
#include <time.h>

#include "support/board.h"

static atomic_int seconds_slept;

int clock_gettime(clockid_t clock, struct timespec *now) {
  int outcome = ((__typeof__(&clock_gettime))dlsym(RTLD_NEXT, "clock_gettime"))(clock, now);
  if (clock == CLOCK_REALTIME) now->tv_sec += seconds_slept;
  return outcome;
}

/* Each read may be cached for an hour, and its text is its number. */
#define COUNTS_READS                                                                                  \
  "while read -r request; do id=${request#*'\"id\":'}; reads=$((reads + 1));"                         \
  "printf '{\"jsonrpc\":\"2.0\",\"id\":%s,\"result\":{\"resultType\":\"complete\",\"ttlMs\":3600000," \
  "\"contents\":[{\"uri\":\"" BOARD_URI "\",\"text\":\"%s\"}]}}\\n' \"${id%%[!0-9]*}\" $reads; done"

static int read_number(mcp_client client) {
  mcp_result *result;
  CHECK_OK(mcp_read_resource(client, BOARD_URI, NULL, &result, NULL));
  int number = atoi(result->items[0]->data);
  mcp_result_free(result);
  return number;
}

TEST(a_cached_entry_ages_while_the_machine_sleeps) {
  mcp_client_options options = variant_options();
  options.revision = "2026-07-28";
  mcp_client client = open_script_with(COUNTS_READS, options);
  int first = read_number(client);
  seconds_slept = 1800;
  CHECK_EQ(read_number(client), first);
  seconds_slept = 3601;
  CHECK_EQ(read_number(client), first + 1);
}
