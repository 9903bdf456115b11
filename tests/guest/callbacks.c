/* mcp_sub_next_cb and mcp_sub_set_wake. */
#include "support/recorders.h"

static listener heard, other;

TEST_EACH(callbacks_run_where_the_mode_says, EVERY_MODE_AND_TRANSPORT) {
  follow(&heard, open_board(), NULL);
  touch(heard.client, 3);
  AWAIT(heard.client, heard.events == 3);
  check_callback_thread(heard.thread);
}

static bool expect_in_order(void *user, mcp_status status, const mcp_event *event, const mcp_error *error) {
  char expected[64];
  snprintf(expected, sizeof expected, BOARD_URI "/%d", heard.events);
  if (event) CHECK(event->kind == MCP_EVENT_RESOURCE_UPDATED && strcmp(event->uri, expected) == 0);
  return record_event(user, status, event, error);
}

TEST_EACH(events_come_in_order_and_one_at_a_time, EVERY_MODE) {
  mcp_client client = open_board();
  CHECK_OK(mcp_sub_next_cb(listen_to_board(client), expect_in_order, &heard, NULL));
  touch(client, 1000);
  AWAIT(client, heard.events == 1000);
}

TEST_EACH(the_last_call_has_the_ending_and_follows_the_backlog, EVERY_MODE_AND_TRANSPORT) {
  mcp_client client = open_board();
  mcp_sub sub = listen_to_board(client);
  touch(client, 5);
  CHECK_OK(call_tool(client, "end_subscriptions", NULL));
  attach(&heard, client, sub, NULL);
  await_last_call(&heard, MCP_CLOSED);
  CHECK_EQ(heard.events, 5);
  mcp_client_close(client); /* Not a second last call. */
}

TEST_EACH(a_dead_server_is_a_last_call_with_lost, EVERY_MODE_AND_TRANSPORT) {
  follow(&heard, open_board(), NULL);
  CHECK_STATUS(call_tool(heard.client, "exit", NULL), MCP_LOST);
  await_last_call(&heard, MCP_LOST);
}

TEST_EACH(a_callback_set_after_the_ending_still_gets_its_last_call, EVERY_MODE) {
  mcp_client client = open_board();
  mcp_sub sub = listen_to_board(client);
  CHECK_OK(call_tool(client, "end_subscriptions", NULL));
  CHECK_STATUS(take_event(sub, PATIENCE_MS), MCP_CLOSED);
  attach(&heard, client, sub, NULL);
  await_last_call(&heard, MCP_CLOSED);
}

static bool stop(listener *self) {
  (void)self;
  return false;
}

TEST_EACH(returning_false_is_the_last_call_and_leaves_the_rest_waiting, EVERY_MODE) {
  follow(&heard, open_board(), stop);
  touch(heard.client, 3);
  await_last_call(&heard, MCP_OK);
  other.client = heard.client;
  /* The first callback has returned only a moment after it has said so. */
  EVENTUALLY(mcp_sub_next_cb(heard.sub, record_event, &other, NULL) == MCP_OK);
  AWAIT(other.client, other.events == 2);
  mcp_sub_close(heard.sub);
  CHECK_EQ(heard.events, 1);
}

TEST_EACH(a_second_callback_is_refused_and_never_called, EVERY_MODE) {
  follow(&heard, open_board(), NULL);
  CHECK_STATUS(mcp_sub_next_cb(heard.sub, record_event, &other, NULL), MCP_INVALID);
  touch(heard.client, 1);
  AWAIT(heard.client, heard.events == 1);
  mcp_sub_close(heard.sub);
  CHECK_EQ(other.thread, 0);
}

static bool refetch(listener *self) {
  CHECK_OK(read_board(self->client));
  return true;
}

TEST_EACH(a_callback_may_read_a_resource, "threads", "pump", "threads http", "pump http") {
  follow(&heard, open_board(), refetch);
  touch(heard.client, 3);
  AWAIT(heard.client, heard.events == 3);
}

static answer refetched;
static mcp_sub quiet_sub;

static bool try_to_wait(listener *self) {
  mcp_sub sub;
  CHECK_STATUS(read_board(self->client), MCP_INVALID);
  CHECK_STATUS(mcp_listen(self->client, &board_filter, NULL, &sub, NULL), MCP_INVALID);
  CHECK_STATUS(take_event(quiet_sub, MCP_FOREVER), MCP_INVALID);
  CHECK_STATUS(take_event(quiet_sub, 0), MCP_TIMEOUT);
  CHECK_OK(mcp_read_resource_cb(self->client, BOARD_URI, NULL, record_result, &refetched, NULL));
  return true;
}

TEST_EACH(an_inline_callback_may_make_only_calls_that_do_not_wait, "inline") {
  mcp_client client = open_board();
  CHECK_OK(mcp_listen(client, &(mcp_filter){.tools_list_changed = true}, NULL, &quiet_sub, NULL));
  follow_into_callback(&heard, client, try_to_wait);
  await_answer(client, &refetched, MCP_OK);
}

TEST_EACH(a_callback_that_blocks_delays_only_its_own_subscription, BOTH_TRANSPORTS) {
  mcp_client client = open_board();
  follow_into_callback(&heard, client, block_until_released);
  follow(&other, client, NULL);
  touch(client, 3);
  EVENTUALLY(other.events == 3);
  CHECK_EQ(heard.events, 0);
  heard.released = true;
  EVENTUALLY(heard.events == 4);
}

static atomic_int wakes;

static mcp_sub listen_with_wake(mcp_client client) {
  mcp_sub sub = listen_to_board(client);
  CHECK_OK(mcp_sub_set_wake(sub, count_call, &wakes, NULL));
  return sub;
}

TEST_EACH(a_wake_needs_no_poll_and_consumes_nothing, EVERY_MODE) {
  mcp_client client = open_board();
  mcp_sub sub = listen_with_wake(client);
  touch(client, 1);
  EVENTUALLY(wakes > 0);
  CHECK_OK(take_event(sub, 0));
  CHECK_STATUS(take_event(sub, 0), MCP_TIMEOUT);
}

TEST_EACH(a_scheduler_that_looks_only_when_woken_misses_nothing, BOTH_TRANSPORTS) {
  mcp_client client = open_board();
  mcp_sub sub = listen_with_wake(client);
  CHECK_OK(mcp_call_tool_cb(client, "touch", "{\"uri\":\"" BOARD_URI "\",\"count\":1000,\"distinct\":true}", NULL,
                            record_result, &refetched, NULL));
  for (int events = 0; events < 1000;) {
    EVENTUALLY(atomic_exchange(&wakes, 0) > 0);
    while (take_event(sub, 0) == MCP_OK) events++;
  }
  CHECK_OK(call_tool(client, "end_subscriptions", NULL));
  EVENTUALLY(atomic_exchange(&wakes, 0) > 0 && take_event(sub, 0) == MCP_CLOSED);
}

TEST(a_wake_set_late_fires_at_once_and_the_one_it_replaces_is_done) {
  mcp_client client = open_board();
  mcp_sub sub = listen_with_wake(client);
  touch(client, 1);
  EVENTUALLY(wakes > 0);
  atomic_int late_wakes = 0;
  CHECK_OK(mcp_sub_set_wake(sub, count_call, &late_wakes, NULL));
  CHECK_THAT(late_wakes, >, 0);
  wakes = 0;
  mcp_sub_close(sub);
  CHECK_EQ(wakes, 0);
}

TEST(closing_fires_the_wake) {
  mcp_sub sub = listen_with_wake(open_board());
  wakes = 0;
  mcp_sub_close(sub);
  CHECK_THAT(wakes, >, 0);
}

TEST(a_null_wake_removes_it) {
  mcp_client client = open_board();
  mcp_sub sub = listen_with_wake(client);
  CHECK_OK(mcp_sub_set_wake(sub, NULL, NULL, NULL));
  wakes = 0;
  check_still_following(client, sub);
  mcp_sub_close(sub);
  CHECK_EQ(wakes, 0);
}

static void drain_when_woken(void *user) {
  listener *self = user;
  while (take_event(self->sub, 0) == MCP_OK) self->events++;
  if (self->events == 3) mcp_sub_close(self->sub);
}

TEST(a_wake_may_take_the_events_and_close) {
  mcp_client client = open_board();
  heard.sub = listen_to_board(client);
  CHECK_OK(mcp_sub_set_wake(heard.sub, drain_when_woken, &heard, NULL));
  touch(client, 3);
  EVENTUALLY(heard.events == 3);
  EVENTUALLY(take_event(heard.sub, 0) == MCP_CANCELLED);
}
