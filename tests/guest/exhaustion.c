/* A host that has run out of descriptors or threads. Each case leaves one more to spare until the work succeeds, so
 * that every step of the work gets to be the one that fails. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "support/recorders.h"

enum { DESCRIPTOR_LIMIT = 128, PLENTY = 1 << 30 };

static atomic_int spare_threads = PLENTY;

/* Takes the place of libc's, because RLIMIT_NPROC does not hold for root. */
int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *), void *argument) {
  __typeof__(&pthread_create) real = dlsym(RTLD_NEXT, "pthread_create");
  return spare_threads-- > 0 ? real(thread, attributes, run, argument) : EAGAIN;
}

static int hoard[DESCRIPTOR_LIMIT], hoard_size;

static void leave_spare(int spare) {
  if (variant_is("no threads")) {
    spare_threads = spare;
    return;
  }
  CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTOR_LIMIT, DESCRIPTOR_LIMIT}), 0);
  while ((hoard[hoard_size] = open("/dev/null", O_RDONLY | O_CLOEXEC)) >= 0) hoard_size++;
  CHECK_THAT(spare, <, hoard_size);
  while (spare-- > 0) close(hoard[--hoard_size]);
}

static void end_the_shortage(void) {
  spare_threads = PLENTY;
  while (hoard_size > 0) close(hoard[--hoard_size]);
}

static listener heard;

/* Goes on from wherever the last try failed. */
static mcp_status open_and_follow(void) {
  mcp_status status = MCP_OK;
  if (!heard.client.id) status = try_open_board(variant_options(), &heard.client);
  if (status == MCP_OK && !heard.sub.id) status = mcp_listen(heard.client, &board_filter, NULL, &heard.sub, NULL);
  if (status == MCP_OK) status = mcp_sub_next_cb(heard.sub, record_event, &heard, NULL);
  return status;
}

TEST_EACH(a_call_fails_with_limit_and_works_once_there_is_room, "no descriptors", "no descriptors, http",
          "no descriptors, pump", "no threads", "no threads, http", "no threads, pump") {
  if (variant_is("http")) board_url();
  footprint before = current_footprint();
  int spare = 0;
  for (mcp_status status = MCP_LIMIT; status != MCP_OK; spare++) {
    heard = (listener){0};
    leave_spare(spare);
    status = open_and_follow();
    end_the_shortage();
    if (status != MCP_OK) {
      if (status != MCP_LIMIT) FAIL("with %d to spare: %s", spare, mcp_status_name(status));
      CHECK_OK(open_and_follow());
    }
    touch(heard.client, 1);
    AWAIT(heard.client, heard.events == 1);
    CHECK_OK(mcp_shutdown(PATIENCE_MS));
    await_footprint(before);
  }
  CHECK_THAT(spare, >, 1);
}

TEST_EACH(what_is_open_goes_on_working_and_can_be_shut_down, "no descriptors", "no threads") {
  footprint before = current_footprint();
  CHECK_OK(open_and_follow());
  EVENTUALLY(thread_count() == before.threads + 2);
  leave_spare(0);
  touch(heard.client, 3);
  EVENTUALLY(heard.events == 3);
  CHECK_OK(read_board(heard.client));
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  end_the_shortage();
  await_footprint(before);
}

TEST_EACH(a_callback_with_no_thread_to_run_on_waits_its_turn, "no threads") {
  static listener blocking;
  follow_into_callback(&blocking, open_board(), block_until_released);
  follow(&heard, blocking.client, NULL);
  leave_spare(0);
  touch(heard.client, 1);
  blocking.released = true;
  EVENTUALLY(heard.events == 1);
}

TEST_EACH(a_host_name_that_cannot_be_looked_up_for_now_is_an_error, "no descriptors", "no threads") {
  mcp_client client = open_board_by_name();
  CHECK_OK(read_board(open_board())); /* The I/O thread runs. */
  EVENTUALLY(threads_named("mcp-", NULL, 0) == 1);
  leave_spare(0);
  mcp_status status = read_board(client);
  end_the_shortage();
  if (status != MCP_UNREACHABLE) CHECK_STATUS(status, MCP_LIMIT); /* The resolver may not name the cause. */
  CHECK_OK(read_board(client));
}
