/* The _cb twins of mcp_listen and of every request. */
#include "support/recorders.h"

typedef mcp_status (*plain_twin)(mcp_client, const mcp_call_options *, mcp_result_fn, void *, mcp_error **);
typedef mcp_status (*named_twin)(mcp_client, const char *, const char *, const mcp_call_options *, mcp_result_fn,
                                 void *, mcp_error **);
typedef mcp_status (*plain_request)(mcp_client, const mcp_call_options *, mcp_result **, mcp_error **);
typedef mcp_status (*named_request)(mcp_client, const char *, const char *, const mcp_call_options *, mcp_result **,
                                    mcp_error **);

static const struct {
  plain_request blocking;
  plain_twin twin;
} plain[] = {
    {mcp_list_tools, mcp_list_tools_cb},         {mcp_list_prompts, mcp_list_prompts_cb},
    {mcp_list_resources, mcp_list_resources_cb}, {mcp_list_resource_templates, mcp_list_resource_templates_cb},
    {mcp_server_info, mcp_server_info_cb},
};

static const struct {
  named_request blocking;
  named_twin twin;
  const char *name, *json;
} named[] = {
    {mcp_call_tool, mcp_call_tool_cb, "sleep", "{\"ms\":0}"},
    {mcp_get_prompt, mcp_get_prompt_cb, "standup", "{\"name\":\"Ada\"}"},
    {mcp_request, mcp_request_cb, "tools/list", NULL},
};

static struct {
  answer plain[COUNT(plain)], named[COUNT(named)], read, listen;
} answers;

static void start_every_twin(mcp_client client, mcp_call_options options, mcp_status expected) {
  options.size = sizeof options;
  for (size_t i = 0; i < COUNT(plain); i++)
    CHECK_STATUS(plain[i].twin(client, &options, record_result, &answers.plain[i], NULL), expected);
  for (size_t i = 0; i < COUNT(named); i++)
    CHECK_STATUS(named[i].twin(client, named[i].name, named[i].json, &options, record_result, &answers.named[i], NULL),
                 expected);
  CHECK_STATUS(mcp_read_resource_cb(client, BOARD_URI, &options, record_result, &answers.read, NULL), expected);
  CHECK_STATUS(mcp_listen_cb(client, &board_filter, &options, record_listen, &answers.listen, NULL), expected);
}

enum { TWIN_COUNT = COUNT(plain) + COUNT(named) + 2 };

static answer *nth_answer(size_t n) {
  if (n < COUNT(plain)) return &answers.plain[n];
  if ((n -= COUNT(plain)) < COUNT(named)) return &answers.named[n];
  return n == COUNT(named) ? &answers.read : &answers.listen;
}

static int answers_so_far(void) {
  int count = 0;
  for (size_t i = 0; i < TWIN_COUNT; i++) count += nth_answer(i)->called;
  return count;
}

/* Closes the client afterwards, which would bring out a second call. */
static void await_every_answer(mcp_client client, mcp_status status) {
  for (size_t i = 0; i < TWIN_COUNT; i++) await_answer(client, nth_answer(i), status);
  mcp_client_close(client);
}

static void check_same(const answer *twin, mcp_result *blocking) {
  CHECK(strcmp(mcp_result_json(twin->result), mcp_result_json(blocking)) == 0);
  CHECK_EQ(twin->result->count, blocking->count);
  mcp_result_free(blocking);
}

TEST_EACH(every_twin_answers_once_and_as_its_blocking_form_does, EVERY_MODE_AND_TRANSPORT) {
  mcp_client client = open_board();
  start_every_twin(client, (mcp_call_options){0}, MCP_OK);
  AWAIT(client, answers_so_far() == TWIN_COUNT);
  for (size_t i = 0; i < TWIN_COUNT; i++) {
    CHECK_OK(nth_answer(i)->status);
    check_callback_thread(nth_answer(i)->thread);
  }

  mcp_result *result;
  for (size_t i = 0; i < COUNT(plain); i++) {
    CHECK_OK(plain[i].blocking(client, NULL, &result, NULL));
    check_same(&answers.plain[i], result);
  }
  for (size_t i = 0; i < COUNT(named); i++) {
    CHECK_OK(named[i].blocking(client, named[i].name, named[i].json, NULL, &result, NULL));
    check_same(&answers.named[i], result);
  }
  CHECK_OK(mcp_read_resource(client, BOARD_URI, NULL, &result, NULL));
  check_same(&answers.read, result);
  check_still_following(client, answers.listen.sub);
  mcp_client_close(client);
}

TEST_EACH(every_twin_returns_without_an_answer_and_can_be_cancelled, EVERY_MODE) {
  mcp_client client = open_script(NEVER_ANSWERS);
  mcp_cancel cancel = mcp_cancel_new();
  start_every_twin(client, (mcp_call_options){.timeout_ms = MCP_FOREVER, .cancel = cancel}, MCP_OK);
  CHECK_EQ(answers_so_far(), 0);
  mcp_cancel_fire(cancel);
  await_every_answer(client, MCP_CANCELLED);
  mcp_cancel_free(cancel);
}

TEST_EACH(every_twin_times_out, EVERY_MODE) {
  mcp_client client = open_script(NEVER_ANSWERS);
  start_every_twin(client, (mcp_call_options){.timeout_ms = 20}, MCP_OK);
  await_every_answer(client, MCP_TIMEOUT);
}

TEST_EACH(every_twin_has_been_cancelled_when_close_returns, EVERY_MODE) {
  mcp_client client = open_script(NEVER_ANSWERS);
  start_every_twin(client, (mcp_call_options){0}, MCP_OK);
  mcp_client_close(client);
  CHECK_EQ(answers_so_far(), TWIN_COUNT);
  await_every_answer(client, MCP_CANCELLED);
}

TEST_EACH(a_twin_that_fails_at_once_never_calls_back, EVERY_MODE) {
  mcp_client client = open_board();
  start_every_twin(client, (mcp_call_options){.cancel = {UINT64_MAX}}, MCP_INVALID);
  mcp_client_close(client);
  start_every_twin(client, (mcp_call_options){0}, MCP_CANCELLED);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  CHECK_EQ(answers_so_far(), 0);
}

TEST_EACH(a_twin_whose_token_has_fired_already_still_calls_back_from_outside, "pump") {
  mcp_client client = open_board();
  mcp_cancel cancel = mcp_cancel_new();
  mcp_cancel_fire(cancel);
  start_every_twin(client, (mcp_call_options){.cancel = cancel}, MCP_OK);
  CHECK_EQ(answers_so_far(), 0);
  await_every_answer(client, MCP_CANCELLED);
}

static mcp_client chained_client;

static void ask_again(answer *self) {
  (void)self;
  CHECK_OK(mcp_server_info_cb(chained_client, NULL, record_result, &answers.read, NULL));
  CHECK(!answers.read.called);
}

TEST_EACH(an_answer_that_is_known_already_does_not_come_inside_the_twin, "pump", "inline") {
  chained_client = open_board();
  static answer first = {.react = ask_again};
  CHECK_OK(mcp_server_info_cb(chained_client, NULL, record_result, &first, NULL));
  await_answer(chained_client, &answers.read, MCP_OK);
}

TEST_EACH(a_twin_copies_its_arguments, "pump") {
  mcp_client client = open_script("until [ -e go ]; do sleep 0.01; done; " SERVES);
  char uri[] = BOARD_URI;
  mcp_filter filter = {.uris = (const char *[]){uri}, .uri_count = 1};
  CHECK_OK(mcp_read_resource_cb(client, uri, NULL, record_result, &answers.read, NULL));
  CHECK_OK(mcp_listen_cb(client, &filter, NULL, record_listen, &answers.listen, NULL));
  memset(uri, 'x', strlen(uri));
  fclose(fopen("go", "w"));
  await_answer(client, &answers.read, MCP_OK);
  await_answer(client, &answers.listen, MCP_OK);
  check_still_following(client, answers.listen.sub);
}
