#include "recorders.h"

static void check_outcome(mcp_status status, const void *value, const mcp_error *error) {
  if (status == MCP_OK) CHECK(value && !error);
  else CHECK(!value && error && error->status == status && *error->message);
}

bool record_event(void *user, mcp_status status, const mcp_event *event, const mcp_error *error) {
  listener *self = user;
  CHECK(!self->had_last_call);
  CHECK(!atomic_exchange(&self->running, true));
  check_outcome(status, event, error);
  self->thread = gettid();
  bool go_on = true;
  if (event) {
    self->started++;
    if (self->react) go_on = self->react(self);
    self->events++;
  }
  self->running = false;
  if (!event || !go_on) {
    self->ending = status;
    self->had_last_call = true;
  }
  return go_on; /* True after an ending too, which must not earn another call. */
}

void attach(listener *self, mcp_client client, mcp_sub sub, reaction react) {
  *self = (listener){.client = client, .sub = sub, .react = react};
  CHECK_OK(mcp_sub_next_cb(sub, record_event, self, NULL));
}

void follow(listener *self, mcp_client client, reaction react) { attach(self, client, listen_to_board(client), react); }

void follow_into_callback(listener *self, mcp_client client, reaction react) {
  follow(self, client, react);
  /* The reaction may close the client before the tool has answered. */
  mcp_status status = call_tool(client, "touch", "{\"uri\":\"" BOARD_URI "\"}");
  CHECK(status == MCP_OK || status == MCP_CANCELLED);
  AWAIT(client, self->started == 1);
}

void await_last_call(listener *self, mcp_status ending) {
  AWAIT(self->client, self->had_last_call);
  CHECK_STATUS(self->ending, ending);
}

bool block_until_released(listener *self) {
  EVENTUALLY(self->released);
  return true;
}

static void record_answer(answer *self, mcp_status status) {
  CHECK(!self->called);
  self->status = status;
  self->thread = gettid();
  if (self->react) self->react(self);
  self->called = true;
}

void record_result(void *user, mcp_status status, const mcp_result *result, const mcp_error *error) {
  answer *self = user;
  check_outcome(status, result, error);
  if (result) self->result = mcp_result_retain(result);
  record_answer(self, status);
}

void record_listen(void *user, mcp_status status, const mcp_sub *sub, const mcp_error *error) {
  answer *self = user;
  check_outcome(status, sub, error);
  if (sub) self->sub = *sub;
  record_answer(self, status);
}

void await_answer(mcp_client client, answer *self, mcp_status status) {
  AWAIT(client, self->called);
  CHECK_STATUS(self->status, status);
}

void count_call(void *counter) { ++*(atomic_int *)counter; }

void check_callback_thread(pid_t thread) {
  if (variant_is("pump")) CHECK_EQ(thread, gettid());
  else if (variant_is("inline")) CHECK_EQ(thread, io_thread());
  else CHECK(thread != gettid() && thread != io_thread());
}
