#include "board.h"

static const char *const board_uris[] = {BOARD_URI};
const mcp_filter board_filter = {.uris = board_uris, .uri_count = 1};

mcp_client_options variant_options(void) {
  mcp_client_options options = {.size = sizeof options};
  if (variant_is("pump")) options.callbacks = MCP_CALLBACKS_PUMP;
  if (variant_is("inline")) options.callbacks = MCP_CALLBACKS_INLINE;
  return options;
}

mcp_status try_open_board(mcp_client_options options, mcp_client *client) {
  if (variant_is("http")) return mcp_client_open_http(board_url(), &options, client, NULL);
  return mcp_client_open_stdio((const char *[]){BOARD_SERVER, NULL}, &options, client, NULL);
}

mcp_client open_board_with(mcp_client_options options) {
  mcp_client client;
  CHECK_OK(try_open_board(options, &client));
  return client;
}

mcp_client open_board(void) { return open_board_with(variant_options()); }

mcp_client open_board_by_name(void) {
  char url[128];
  snprintf(url, sizeof url, "http://localhost%s", strrchr(board_url(), ':'));
  mcp_client client;
  mcp_client_options options = variant_options();
  CHECK_OK(mcp_client_open_http(url, &options, &client, NULL));
  return client;
}

mcp_client open_script_with(const char *script, mcp_client_options options) {
  mcp_client client;
  CHECK_OK(mcp_client_open_stdio((const char *[]){"sh", "-c", script, BOARD_SERVER, NULL}, &options, &client, NULL));
  return client;
}

mcp_client open_script(const char *script) { return open_script_with(script, variant_options()); }

void run_due_callbacks(mcp_client client) {
  if (variant_is("pump")) mcp_client_poll(client, 0, 0, NULL);
}

mcp_sub listen_to_board(mcp_client client) {
  mcp_sub sub;
  mcp_error *error;
  if (mcp_listen(client, &board_filter, NULL, &sub, &error) != MCP_OK) FAIL("mcp_listen: %s", error->message);
  return sub;
}

mcp_status call_tool(mcp_client client, const char *name, const char *arguments_json) {
  mcp_result *result;
  mcp_status status = mcp_call_tool(client, name, arguments_json, NULL, &result, NULL);
  CHECK(status != MCP_OK || !result->is_error);
  mcp_result_free(result);
  return status;
}

mcp_status read_board(mcp_client client) {
  mcp_result *result;
  mcp_call_options options = {.size = sizeof options, .bypass_cache = true};
  mcp_status status = mcp_read_resource(client, BOARD_URI, &options, &result, NULL);
  if (status == MCP_OK) CHECK_CONTAINS(result->items[0]->data, "design");
  mcp_result_free(result);
  return status;
}

mcp_status take_event(mcp_sub sub, int32_t timeout_ms) {
  mcp_event *event;
  mcp_status status = mcp_sub_next(sub, timeout_ms, &event, NULL);
  CHECK((status == MCP_OK) == (event != NULL));
  mcp_event_free(event);
  return status;
}

void touch(mcp_client client, int count) {
  char arguments[96];
  snprintf(arguments, sizeof arguments, "{\"uri\":\"" BOARD_URI "\",\"count\":%d,\"distinct\":true}", count);
  CHECK_OK(call_tool(client, "touch", arguments));
}

void check_still_following(mcp_client client, mcp_sub sub) {
  touch(client, 1);
  CHECK_OK(take_event(sub, PATIENCE_MS));
}

mcp_status wait_in_vain(mcp_client client) { return call_tool(client, "sleep", "{\"ms\":600000}"); }
