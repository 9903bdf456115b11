/* A host that forks. */
#include <poll.h>

#include "support/recorders.h"

static listener heard;
static mcp_sub pulled;
static mcp_cancel cancel;

static void try_every_kind_of_call(void) {
  alarm(PATIENCE_MS / 1000); /* A hang ends as a failure. */
  static listener never_heard;
  static answer never_answered;
  mcp_client client;
  mcp_sub sub;
  mcp_filter *honored;
  CHECK_STATUS(try_open_board(variant_options(), &client), MCP_INVALID);
  CHECK_STATUS(read_board(heard.client), MCP_INVALID);
  CHECK_STATUS(mcp_list_tools_cb(heard.client, NULL, record_result, &never_answered, NULL), MCP_INVALID);
  CHECK_STATUS(mcp_listen(heard.client, &board_filter, NULL, &sub, NULL), MCP_INVALID);
  CHECK_STATUS(mcp_watch(heard.client, &board_filter, NULL, &sub, NULL), MCP_INVALID);
  CHECK_STATUS(take_event(pulled, MCP_FOREVER), MCP_INVALID);
  CHECK_STATUS(mcp_sub_next_cb(pulled, record_event, &never_heard, NULL), MCP_INVALID);
  CHECK_STATUS(mcp_sub_honored(pulled, &honored, NULL), MCP_INVALID);
  CHECK_STATUS(mcp_client_poll(heard.client, MCP_FOREVER, 0, NULL), MCP_INVALID);
  mcp_cancel_fire(cancel);
  mcp_cancel_free(mcp_cancel_new());
  mcp_client_retry_now(heard.client);
  mcp_sub_close(heard.sub);
  mcp_client_close(heard.client);
  CHECK_STATUS(mcp_shutdown(MCP_FOREVER), MCP_INVALID);
}

static void open_everything(void) {
  cancel = mcp_cancel_new();
  follow(&heard, open_board(), NULL);
  pulled = listen_to_board(heard.client);
}

TEST_EACH(calls_in_the_child_are_refused_and_the_parent_is_undisturbed, EVERY_MODE_AND_TRANSPORT) {
  open_everything();
  CHECK_EQ(wait_for(fork_to(try_every_kind_of_call)), 0);
  check_still_following(heard.client, pulled);
  AWAIT(heard.client, heard.events == 1);
}

TEST_EACH(the_child_takes_nothing_off_the_parents_descriptor, "pump") {
  open_everything();
  struct pollfd due = {.fd = (int)mcp_client_fd(heard.client), .events = POLLIN};
  touch(heard.client, 1);
  CHECK_EQ(poll(&due, 1, PATIENCE_MS), 1);
  CHECK_EQ(wait_for(fork_to(try_every_kind_of_call)), 0);
  CHECK_EQ(poll(&due, 1, 0), 1);
}

static atomic_bool forking_is_over;

static void keep_taking_locks(void *unused) {
  (void)unused;
  while (!forking_is_over) {
    mcp_cancel_free(mcp_cancel_new());
    mcp_client_close(open_board());
    take_event(pulled, 0);
  }
}

TEST(a_fork_while_other_threads_are_inside_the_library_never_hangs) {
  open_everything();
  background busy;
  start(&busy, keep_taking_locks, NULL);
  for (int i = 0; i < 100; i++) CHECK_EQ(wait_for(fork_to(try_every_kind_of_call)), 0);
  forking_is_over = true;
  finish(&busy);
  check_still_following(heard.client, pulled);
}

static void use_the_library(void) {
  open_everything();
  check_still_following(heard.client, pulled);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
}

TEST(a_fork_after_a_shutdown_may_use_the_library) {
  use_the_library();
  CHECK_EQ(wait_for(fork_to(use_the_library)), 0);
}

static void linger(void) { pause(); }

TEST_EACH(a_child_that_keeps_the_descriptors_does_not_hold_up_a_shutdown, BOTH_TRANSPORTS) {
  open_everything();
  fork_to(linger);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
}
