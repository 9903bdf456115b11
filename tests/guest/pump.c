/* mcp_client_poll, mcp_client_poll_budget and mcp_client_fd. */
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>

#include "support/recorders.h"

#define PUMP_TEST(name) TEST_EACH(name, "pump", "pump http")

static listener heard, other;

static bool is_readable(mcp_client client, int timeout_ms) {
  return poll(&(struct pollfd){.fd = (int)mcp_client_fd(client), .events = POLLIN}, 1, timeout_ms) == 1;
}

PUMP_TEST(an_empty_poll_is_a_timeout_without_an_error) {
  follow(&heard, open_board(), NULL);
  mcp_error *error = &(mcp_error){0};
  CHECK_STATUS(mcp_client_poll(heard.client, 0, 0, &error), MCP_TIMEOUT);
  CHECK(!error);
  int64_t started = now_ms();
  CHECK_STATUS(mcp_client_poll(heard.client, 50, 0, NULL), MCP_TIMEOUT);
  CHECK_THAT(now_ms() - started, >=, 50);
}

PUMP_TEST(the_descriptor_is_readable_exactly_while_a_callback_is_due) {
  follow(&heard, open_board(), NULL);
  for (int events = 0; events < 100; events++) {
    CHECK(!is_readable(heard.client, 0));
    touch(heard.client, 1);
    CHECK(is_readable(heard.client, PATIENCE_MS));
    CHECK_EQ(heard.events, events);
    CHECK_OK(mcp_client_poll(heard.client, 0, 0, NULL));
    CHECK_EQ(heard.events, events + 1);
  }
}

PUMP_TEST(a_descriptor_asked_for_late_shows_what_is_due_already) {
  mcp_client client = open_board();
  mcp_sub sub = listen_to_board(client);
  CHECK_OK(call_tool(client, "end_subscriptions", NULL));
  CHECK_STATUS(take_event(sub, PATIENCE_MS), MCP_CLOSED);
  attach(&heard, client, sub, NULL);
  CHECK(is_readable(client, 0));
}

PUMP_TEST(closing_a_subscription_takes_its_due_callbacks_off_the_descriptor) {
  follow(&heard, open_board(), NULL);
  touch(heard.client, 1);
  CHECK(is_readable(heard.client, PATIENCE_MS));
  mcp_sub_close(heard.sub);
  CHECK(!is_readable(heard.client, 0));
  CHECK_STATUS(mcp_client_poll(heard.client, 0, 0, NULL), MCP_TIMEOUT);
}

static void take_it_first(void *user) {
  listener *self = user;
  self->released = take_event(self->sub, 0) == MCP_OK;
}

/* The wake only makes certain what otherwise happens by chance: a poll takes an event just as it is announced. */
TEST_EACH(an_event_taken_as_it_arrives_leaves_nothing_due, "pump") {
  follow(&heard, open_board(), NULL);
  CHECK_OK(mcp_sub_set_wake(heard.sub, take_it_first, &heard, NULL));
  touch(heard.client, 1);
  EVENTUALLY(heard.released);
  CHECK_OK(read_board(heard.client));
  CHECK(!is_readable(heard.client, 0));
}

PUMP_TEST(events_with_no_callback_are_not_due) {
  mcp_client client = open_board();
  mcp_sub sub = listen_to_board(client);
  touch(client, 2);
  CHECK_OK(take_event(sub, PATIENCE_MS));
  CHECK(!is_readable(client, 0));
}

PUMP_TEST(an_epoll_loop_gets_every_event_and_no_poll_passes_its_bound) {
  enum { EVENTS = 500, BOUND = 3 };
  follow(&heard, open_board(), NULL);
  int loop = epoll_create1(EPOLL_CLOEXEC);
  struct epoll_event ready = {.events = EPOLLIN};
  CHECK_EQ(epoll_ctl(loop, EPOLL_CTL_ADD, (int)mcp_client_fd(heard.client), &ready), 0);
  touch(heard.client, EVENTS);
  while (heard.events < EVENTS) {
    int before = heard.events;
    CHECK_EQ(epoll_wait(loop, &ready, 1, PATIENCE_MS), 1);
    CHECK_OK(mcp_client_poll(heard.client, 0, BOUND, NULL));
    CHECK_THAT(heard.events, >, before);
    CHECK_THAT(heard.events, <=, before + BOUND);
  }
  CHECK_EQ(epoll_wait(loop, &ready, 1, 0), 0);
}

static bool cause_another_event(listener *self) {
  touch(self->client, 1);
  CHECK_OK(read_board(self->client)); /* A round trip, in which the event arrives. */
  return true;
}

PUMP_TEST(a_poll_runs_only_what_was_due_on_entry) {
  follow(&heard, open_board(), cause_another_event);
  touch(heard.client, 1);
  for (int polls = 1; polls <= 20; polls++) {
    CHECK_OK(mcp_client_poll(heard.client, PATIENCE_MS, 0, NULL));
    CHECK_EQ(heard.events, polls);
  }
}

static void make_due(int events) {
  touch(heard.client, events);
  /* The server sends a subscription's events one by one, taking turns with its responses. */
  for (int i = 0; i < 2 * events; i++) CHECK_OK(read_board(heard.client));
}

static bool take_ten_milliseconds(listener *self) {
  (void)self;
  pause_ms(10);
  return true;
}

TEST_EACH(a_poll_with_a_budget_begins_no_callback_after_its_time_but_always_runs_one, "pump") {
  follow(&heard, open_board(), take_ten_milliseconds);
  make_due(20);
  CHECK_OK(mcp_client_poll_budget(heard.client, 0, 0, NULL));
  CHECK_EQ(heard.events, 1);
  CHECK_OK(mcp_client_poll_budget(heard.client, 25000, 0, NULL));
  CHECK(heard.events > 1 && heard.events <= 4);
  CHECK(is_readable(heard.client, 0));
}

TEST_EACH(a_poll_with_time_to_spare_stops_at_its_count_or_when_nothing_is_due, "pump") {
  follow(&heard, open_board(), NULL);
  make_due(20);
  CHECK_OK(mcp_client_poll_budget(heard.client, INT32_MAX, 3, NULL));
  CHECK_EQ(heard.events, 3);
  CHECK_OK(mcp_client_poll_budget(heard.client, INT32_MAX, 0, NULL));
  CHECK_EQ(heard.events, 20);
  CHECK_STATUS(mcp_client_poll_budget(heard.client, INT32_MAX, 0, NULL), MCP_TIMEOUT);
  CHECK_STATUS(mcp_client_poll_budget(heard.client, -1, 0, NULL), MCP_INVALID);
}

PUMP_TEST(a_busy_subscription_does_not_starve_another) {
  follow(&heard, open_board(), cause_another_event);
  static answer read;
  touch(heard.client, 10);
  CHECK_OK(mcp_read_resource_cb(heard.client, BOARD_URI, NULL, record_result, &read, NULL));
  EVENTUALLY(mcp_client_poll(heard.client, PATIENCE_MS, 1, NULL) == MCP_OK && read.called);
}

TEST_EACH(a_poll_runs_only_its_own_clients_callbacks, "pump") {
  follow(&heard, open_board(), NULL);
  follow(&other, open_board(), NULL);
  touch(other.client, 1);
  CHECK(is_readable(other.client, PATIENCE_MS));
  CHECK_STATUS(mcp_client_poll(heard.client, 0, 0, NULL), MCP_TIMEOUT);
  CHECK_EQ(other.events, 0);
}

static bool poll_again(listener *self) {
  mcp_client_poll(self->client, 0, 0, NULL);
  return true;
}

TEST_EACH(a_poll_inside_a_callback_does_not_enter_that_callback_again, "pump") {
  follow(&heard, open_board(), poll_again);
  touch(heard.client, 10);
  AWAIT(heard.client, heard.events == 10);
}

static void expect_cancelled_poll(void *client) {
  CHECK_STATUS(mcp_client_poll(*(mcp_client *)client, MCP_FOREVER, 0, NULL), MCP_CANCELLED);
}

TEST_EACH(closing_the_client_ends_a_waiting_poll, "pump") {
  mcp_client client = open_board();
  background poller;
  start_until_blocked(&poller, expect_cancelled_poll, &client);
  mcp_client_close(client);
  finish(&poller);
  CHECK_EQ(mcp_client_fd(client), -1);
}

TEST_EACH(a_pump_needs_no_callback_thread, "pump") {
  follow_into_callback(&heard, open_board(), NULL);
  EVENTUALLY(threads_named("mcp-", NULL, 0) == 1);
}

TEST_EACH(the_descriptor_is_not_passed_to_the_hosts_children, "pump") {
  CHECK_EQ(fcntl((int)mcp_client_fd(open_board()), F_GETFD), FD_CLOEXEC);
}

TEST_EACH(without_the_pump_there_is_no_descriptor_and_no_poll, "threads", "inline") {
  mcp_client client = open_board();
  CHECK_EQ(mcp_client_fd(client), -1);
  CHECK_STATUS(mcp_client_poll(client, 0, 0, NULL), MCP_INVALID);
  CHECK_STATUS(mcp_client_poll_budget(client, 0, 0, NULL), MCP_INVALID);
}
