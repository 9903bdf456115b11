/* mcp_sub_close, mcp_client_close and mcp_shutdown. */
#include "support/recorders.h"

#define EVERY_CLOSE "sub", "client", "shutdown"

static listener heard, other;

static void close_as_the_variant_says(void *user) {
  listener *self = user;
  if (variant_is("shutdown")) CHECK_OK(mcp_shutdown(PATIENCE_MS));
  else if (variant_is("client")) mcp_client_close(self->client);
  else mcp_sub_close(self->sub);
}

static void close_and_expect_last_call(void *user) {
  listener *self = user;
  close_as_the_variant_says(self);
  CHECK(self->had_last_call);
  CHECK_STATUS(self->ending, MCP_CANCELLED);
}

TEST_EACH(the_last_call_is_over_when_close_returns, EVERY_CLOSE, "sub pump", "client pump", "shutdown pump",
          "sub inline", "client inline", "shutdown inline") {
  follow(&heard, open_board(), NULL);
  close_and_expect_last_call(&heard);
  if (variant_is("pump")) CHECK_EQ(heard.thread, gettid());
  CHECK_STATUS(take_event(heard.sub, 0), MCP_CANCELLED);
  CHECK_STATUS(mcp_sub_next_cb(heard.sub, record_event, &other, NULL), MCP_CANCELLED);
}

TEST_EACH(close_waits_for_a_running_callback_and_so_does_a_second_close, EVERY_CLOSE) {
  follow_into_callback(&heard, open_board(), block_until_released);
  background first, second;
  start_until_blocked(&first, close_and_expect_last_call, &heard);
  EVENTUALLY(take_event(heard.sub, 0) == MCP_CANCELLED);
  start_until_blocked(&second, close_and_expect_last_call, &heard);
  heard.released = true;
  finish(&first);
  finish(&second);
}

static void close_the_client(void *user) { mcp_client_close(((listener *)user)->client); }

static void close_client_and_expect_last_call(void *user) {
  close_the_client(user);
  CHECK(((listener *)user)->had_last_call);
}

static bool close_own_and_block(listener *self) {
  close_as_the_variant_says(self);
  other.released = true;
  return block_until_released(self);
}

TEST_EACH(a_close_waits_for_the_callback_that_closed_first, "sub", "client") {
  follow_into_callback(&heard, open_board(), close_own_and_block);
  EVENTUALLY(other.released);
  background same_close, client_close;
  start_until_blocked(&same_close, close_and_expect_last_call, &heard);
  start_until_blocked(&client_close, close_client_and_expect_last_call, &heard);
  heard.released = true;
  finish(&same_close);
  finish(&client_close);
}

TEST(close_drops_the_backlog) {
  follow_into_callback(&heard, open_board(), block_until_released);
  touch(heard.client, 5);
  background closer;
  start_until_blocked(&closer, close_and_expect_last_call, &heard);
  EVENTUALLY(mcp_sub_next_cb(heard.sub, record_event, &other, NULL) == MCP_CANCELLED);
  heard.released = true;
  finish(&closer);
  CHECK_EQ(heard.events, 1);
}

static bool close_own(listener *self) {
  close_as_the_variant_says(self);
  return true;
}

TEST_EACH(a_callback_may_close_and_its_last_call_follows, "sub", "client", "sub pump", "client pump", "sub inline",
          "client inline") {
  follow_into_callback(&heard, open_board(), close_own);
  await_last_call(&heard, MCP_CANCELLED);
}

static bool close_own_and_stop(listener *self) { return !close_own(self); }

TEST_EACH(a_callback_that_closes_and_returns_false_has_had_its_last_call, EVERY_MODE) {
  follow_into_callback(&heard, open_board(), close_own_and_stop);
  mcp_client_close(heard.client);
  await_last_call(&heard, MCP_OK);
}

static bool close_own_and_refetch(listener *self) {
  mcp_sub_close(self->sub);
  CHECK_OK(read_board(self->client));
  return true;
}

TEST_EACH(a_callback_that_closed_its_subscription_may_still_wait, "threads", "pump") {
  follow_into_callback(&heard, open_board(), close_own_and_refetch);
  await_last_call(&heard, MCP_CANCELLED);
}

static bool close_the_other(listener *self) {
  listener *partner = self == &heard ? &other : &heard;
  EVENTUALLY(self->released);
  close_as_the_variant_says(partner);
  return true;
}

TEST_EACH(two_callbacks_that_close_each_other_do_not_deadlock, "sub", "client") {
  follow_into_callback(&heard, open_board(), close_the_other);
  follow_into_callback(&other, open_board(), close_the_other);
  heard.released = other.released = true;
  await_last_call(&heard, MCP_CANCELLED);
  await_last_call(&other, MCP_CANCELLED);
}

TEST_EACH(a_wake_may_close_the_client_and_the_last_calls_follow, EVERY_MODE) {
  footprint before = current_footprint();
  follow(&heard, open_board(), NULL);
  CHECK_OK(mcp_sub_set_wake(heard.sub, close_the_client, &heard, NULL));
  call_tool(heard.client, "touch", "{\"uri\":\"" BOARD_URI "\"}"); /* The close may come before the answer. */
  await_last_call(&heard, MCP_CANCELLED);
  await_footprint(before);
}

static bool close_the_others_client(listener *self) {
  (void)self;
  mcp_client_close(other.client);
  return true;
}

static void poll_until_closed(void *user) {
  listener *self = user;
  while (mcp_client_poll(self->client, MCP_FOREVER, 0, NULL) == MCP_OK) continue;
}

TEST_EACH(an_inline_callback_that_closes_a_pumped_client_does_not_stall_the_io_thread, "inline") {
  mcp_client_options pumped = {.size = sizeof pumped, .callbacks = MCP_CALLBACKS_PUMP};
  follow(&other, open_board_with(pumped), block_until_released);
  background game;
  start(&game, poll_until_closed, &other);
  touch(other.client, 1);
  EVENTUALLY(other.started == 1);

  follow_into_callback(&heard, open_board(), close_the_others_client);
  CHECK_OK(read_board(heard.client));
  other.released = true;
  await_last_call(&other, MCP_CANCELLED);
  CHECK(other.thread != io_thread());
  finish(&game);
}

/* The waits are on another client, so that only the closing of the callback's owner can end them. */
static bool wait_for_a_request(listener *self) {
  (void)self;
  CHECK_STATUS(wait_in_vain(other.client), MCP_CANCELLED);
  return true;
}

static bool wait_for_an_event(listener *self) {
  (void)self;
  CHECK_STATUS(take_event(other.sub, MCP_FOREVER), MCP_CANCELLED);
  return true;
}

TEST_EACH(close_cancels_the_waits_inside_the_callback, "sub request", "sub event", "client request", "client event") {
  other.client = open_board();
  other.sub = listen_to_board(other.client);
  follow_into_callback(&heard, open_board(), variant_is("event") ? wait_for_an_event : wait_for_a_request);
  close_and_expect_last_call(&heard);
  check_still_following(other.client, other.sub);
}

static void take_events_until_closed(void *user) {
  listener *self = user;
  mcp_status status;
  while ((status = take_event(self->sub, MCP_FOREVER)) == MCP_OK) self->events++;
  CHECK_STATUS(status, MCP_CANCELLED);
}

TEST_EACH(each_event_goes_to_one_waiter_and_close_wakes_them_all, EVERY_CLOSE) {
  heard.client = open_board();
  heard.sub = listen_to_board(heard.client);
  background waiters[4];
  for (size_t i = 0; i < COUNT(waiters); i++) start_until_blocked(&waiters[i], take_events_until_closed, &heard);
  touch(heard.client, 1000);
  EVENTUALLY(heard.events >= 1000);
  close_as_the_variant_says(&heard);
  for (size_t i = 0; i < COUNT(waiters); i++) finish(&waiters[i]);
  CHECK_EQ(heard.events, 1000);
}

static void take_one_event(void *user) { CHECK_OK(take_event(((listener *)user)->sub, MCP_FOREVER)); }

TEST(a_burst_wakes_as_many_waiters_as_it_has_events) {
  mcp_client client = open_board();
  heard.sub = listen_to_board(client);
  background waiters[4];
  for (size_t i = 0; i < COUNT(waiters); i++) start_until_blocked(&waiters[i], take_one_event, &heard);
  touch(client, COUNT(waiters));
  for (size_t i = 0; i < COUNT(waiters); i++) finish(&waiters[i]);
}

static void expect_cancelled_request(void *client) { CHECK_STATUS(wait_in_vain(*(mcp_client *)client), MCP_CANCELLED); }

TEST_EACH(closing_a_client_cancels_its_calls, "client", "client http", "shutdown") {
  heard.client = open_board();
  background caller;
  start_until_blocked(&caller, expect_cancelled_request, &heard.client);
  close_as_the_variant_says(&heard);
  finish(&caller);
  CHECK_STATUS(read_board(heard.client), MCP_CANCELLED);
}

TEST(closing_the_zero_handle_or_a_closed_one_disturbs_nothing) {
  mcp_client client = open_board(), closed_client = open_board();
  mcp_sub sub = listen_to_board(client), closed_sub = listen_to_board(client);
  for (int time = 0; time < 2; time++) {
    mcp_sub_close(closed_sub);
    mcp_client_close(closed_client);
  }
  mcp_sub_close((mcp_sub){0});
  mcp_client_close((mcp_client){0});
  check_still_following(client, sub);
}

static answer unanswered;

static void expect_to_be_last(void *closes) {
  CHECK(heard.had_last_call && unanswered.called);
  count_call(closes);
}

TEST_EACH(on_close_is_the_very_last_callback_and_comes_once, EVERY_MODE) {
  atomic_int closes = 0;
  mcp_client_options options = variant_options();
  options.on_close = expect_to_be_last;
  options.user = &closes;
  follow(&heard, open_board_with(options), NULL);
  CHECK_OK(mcp_call_tool_cb(heard.client, "sleep", "{\"ms\":600000}", NULL, record_result, &unanswered, NULL));
  mcp_client_close(heard.client);
  CHECK_EQ(closes, 1);
  mcp_client_close(heard.client);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  CHECK_EQ(closes, 1);
}

TEST_EACH(on_close_comes_for_an_unused_client_but_not_for_a_failed_open, EVERY_MODE) {
  atomic_int closes = 0;
  mcp_client_options options = variant_options();
  options.on_close = count_call;
  options.user = &closes;
  mcp_client client;
  CHECK_STATUS(mcp_client_open_http("no scheme", &options, &client, NULL), MCP_INVALID);
  mcp_client_close(open_board_with(options));
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  CHECK_EQ(closes, 1);
}

TEST_EACH(shutdown_leaves_no_thread_descriptor_or_child_and_opening_works_again, EVERY_MODE_AND_TRANSPORT) {
  footprint before = current_footprint();
  for (int life = 0; life < 3; life++) {
    follow_into_callback(&heard, open_board(), NULL);
    CHECK_OK(mcp_shutdown(PATIENCE_MS));
    CHECK(!has_children());
    CHECK_EQ(descriptor_count(), before.descriptors);
    CHECK_EQ(thread_count(), before.threads);
  }
}

TEST_EACH(after_the_last_client_everything_ends_by_itself, EVERY_MODE_AND_TRANSPORT) {
  footprint before = current_footprint();
  follow_into_callback(&heard, open_board(), NULL);
  mcp_client_close(heard.client);
  await_footprint(before);
}

static bool try_to_shut_down(listener *self) {
  (void)self;
  CHECK_STATUS(mcp_shutdown(PATIENCE_MS), MCP_INVALID);
  return true;
}

TEST_EACH(shutdown_is_refused_inside_a_callback, EVERY_MODE) {
  follow_into_callback(&heard, open_board(), try_to_shut_down);
  touch(heard.client, 1);
  AWAIT(heard.client, heard.events == 2);
}

TEST(shutdown_times_out_on_a_stuck_callback_and_can_be_tried_again) {
  footprint before = current_footprint();
  follow_into_callback(&heard, open_board(), block_until_released);
  CHECK_STATUS(mcp_shutdown(50), MCP_TIMEOUT);
  heard.released = true;
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  CHECK(heard.had_last_call);
  CHECK_EQ(thread_count(), before.threads);
}

TEST(events_results_and_errors_outlive_the_shutdown) {
  mcp_client client = open_board();
  mcp_sub sub = listen_to_board(client);
  mcp_event *event;
  mcp_result *result, *no_result;
  mcp_error *error;
  touch(client, 1);
  CHECK_OK(mcp_sub_next(sub, PATIENCE_MS, &event, NULL));
  CHECK_OK(mcp_read_resource(client, BOARD_URI, NULL, &result, NULL));
  CHECK_STATUS(mcp_request(client, "no/such/method", NULL, NULL, &no_result, &error), MCP_REJECTED);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));

  CHECK_CONTAINS(event->uri, BOARD_URI);
  CHECK_CONTAINS(mcp_result_json(result), "design");
  CHECK_EQ(error->rpc_code, -32601);
  mcp_event_free(event);
  mcp_result_free(result);
  mcp_error_free(error);
}
