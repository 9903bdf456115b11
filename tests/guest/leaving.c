/* The way out: a host, or one of its threads, that ends while the library is at work. */
#include "support/recorders.h"

static listener heard;

static void leave_in_the_middle_of_a_burst(void) {
  follow(&heard, open_board(), NULL);
  static answer burst;
  CHECK_OK(mcp_call_tool_cb(heard.client, "touch", "{\"uri\":\"" BOARD_URI "\",\"count\":900,\"distinct\":true}", NULL,
                            record_result, &burst, NULL));
  AWAIT(heard.client, heard.events > 0);
}

TEST_EACH(leaving_main_with_subscriptions_open_does_not_crash, EVERY_MODE, "threads http") {
  if (variant_is("http")) board_url();
  for (int run = 0; run < 10; run++) CHECK_EQ(wait_for(fork_to(leave_in_the_middle_of_a_burst)), 0);
}

TEST(leaving_main_does_not_wait_for_a_stuck_callback) {
  follow_into_callback(&heard, open_board(), block_until_released);
}

static void leave_while_the_threads_end(void) {
  follow_into_callback(&heard, open_board(), NULL);
  mcp_client_close(heard.client);
  for (int64_t deadline = now_ms() + PATIENCE_MS; threads_named("mcp-callback", NULL, 0) > 0;)
    CHECK_THAT(now_ms(), <, deadline);
}

TEST(leaving_main_while_the_threads_end_does_not_crash) {
  for (int run = 0; run < 30; run++) CHECK_EQ(wait_for(fork_to(leave_while_the_threads_end)), 0);
}

static atomic_bool is_destructing;

static void never_return(void *unused) {
  (void)unused;
  is_destructing = true;
  for (;;) pause();
}

static bool leave_a_stuck_destructor(listener *self) {
  pthread_key_t key;
  return pthread_key_create(&key, never_return) == 0 && pthread_setspecific(key, self) == 0;
}

TEST(leaving_main_does_not_wait_for_a_thread_that_is_stuck_in_the_hosts_destructor) {
  follow_into_callback(&heard, open_board(), leave_a_stuck_destructor);
  mcp_client_close(heard.client);
  EVENTUALLY(is_destructing);
}

static void shut_down(void) { CHECK_OK(mcp_shutdown(PATIENCE_MS)); }

TEST(the_host_may_shut_down_while_it_exits) {
  atexit(shut_down);
  follow_into_callback(&heard, open_board(), NULL);
}

static pthread_key_t client_key;

static void use_and_close(void *user) {
  listener *self = user;
  CHECK_OK(read_board(self->client));
  mcp_client_close(self->client);
}

static void follow_until_thread_exit(void *user) {
  follow(user, open_board(), NULL);
  pthread_setspecific(client_key, user);
}

TEST_EACH(a_threads_destructor_may_use_the_library, "threads", "pump") {
  CHECK_OK(read_board(open_board())); /* So that any key of the library's comes before the host's. */
  pthread_key_create(&client_key, use_and_close);
  background owner;
  start(&owner, follow_until_thread_exit, &heard);
  finish(&owner);
  CHECK(heard.had_last_call);
}

static void *read_and_close_while_cancelled(void *status) {
  pthread_cancel(pthread_self());
  *(mcp_status *)status = read_board(heard.client);
  mcp_client_close(heard.client);
  pthread_testcancel();
  return NULL;
}

TEST_EACH(a_cancelled_thread_ends_only_once_it_is_out_of_the_library, "threads", "pump") {
  follow(&heard, open_board(), NULL);
  mcp_status status = MCP_INTERNAL;
  pthread_t worker;
  void *outcome;
  CHECK_EQ(pthread_create(&worker, NULL, read_and_close_while_cancelled, &status), 0);
  CHECK_EQ(pthread_join(worker, &outcome), 0);
  CHECK(outcome == PTHREAD_CANCELED);
  CHECK_OK(status);
  CHECK(heard.had_last_call);
}
