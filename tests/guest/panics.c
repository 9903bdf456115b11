/* Against a build with the feature test-panics, which panics on the URIs below. The harness sees to it that no panic
 * message is printed. */
#include "support/recorders.h"

static void check_message_and_place(const char *text) {
  CHECK_CONTAINS(text, "a test asked for a panic");
  CHECK_CONTAINS(text, "src/protocol/mod.rs:");
  CHECK_CONTAINS(text, mcp_version());
}

static void check_internal(mcp_status status, mcp_error *error) {
  CHECK_STATUS(status, MCP_INTERNAL);
  CHECK_STATUS(error->status, MCP_INTERNAL);
  check_message_and_place(error->message);
  mcp_error_free(error);
}

static atomic_int logged_panics;

static void expect_a_panic(void *user, mcp_log_level level, const char *line) {
  (void)user;
  if (level != MCP_LOG_ERROR) return;
  check_message_and_place(line);
  logged_panics++;
}

static mcp_client open_logged_board(void) {
  mcp_client_options options = variant_options();
  options.on_log = expect_a_panic;
  return open_board_with(options);
}

TEST_EACH(a_panic_in_a_call_ends_that_call_and_nothing_else, "export", "task") {
  footprint before = current_footprint();
  mcp_client client = open_logged_board();
  mcp_sub sub = listen_to_board(client);
  mcp_result *result = &(mcp_result){0};
  mcp_error *error;
  const char *uri = variant_is("export") ? "panic://export" : "panic://task";
  mcp_status status = mcp_read_resource(client, uri, NULL, &result, &error);
  check_internal(status, error);
  CHECK(!result);
  EVENTUALLY(logged_panics == 1);
  check_still_following(client, sub);
  mcp_client_close(client);
  await_footprint(before);
}

TEST_EACH(a_twin_whose_task_panics_calls_back, EVERY_MODE) {
  static answer panicked;
  mcp_client client = open_board();
  CHECK_OK(mcp_read_resource_cb(client, "panic://task", NULL, record_result, &panicked, NULL));
  await_answer(client, &panicked, MCP_INTERNAL);
  CHECK_OK(read_board(client));
}

TEST_EACH(a_panic_in_the_reader_ends_its_subscription_and_the_client_recovers, EVERY_MODE) {
  footprint before = current_footprint();
  mcp_client client = open_logged_board(), bystander = open_board();
  mcp_sub sub, bystanders_sub = listen_to_board(bystander);
  mcp_filter filter = {.uris = (const char *[]){"panic://event"}, .uri_count = 1};
  CHECK_OK(mcp_listen(client, &filter, NULL, &sub, NULL));
  static listener heard;
  attach(&heard, client, sub, NULL);
  call_tool(client, "touch", "{\"uri\":\"panic://event\"}"); /* Its answer may go down with the reader. */
  await_last_call(&heard, MCP_INTERNAL);
  mcp_event *event;
  mcp_error *error;
  mcp_status status = mcp_sub_next(sub, 0, &event, &error);
  check_internal(status, error);
  AWAIT(client, logged_panics > 0);

  check_still_following(bystander, bystanders_sub);
  check_still_following(client, listen_to_board(client));
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  await_footprint(before);
}
