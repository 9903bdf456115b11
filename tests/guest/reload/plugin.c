/* A plugin that follows the board. OWNS_LIBRARY says whether it is linked statically. */
#include "plugin.h"

#include <mcp_listen.h>
#include <semaphore.h>

static mcp_client client;
static sem_t refetches;
static bool refetched;

static bool refetch(void *user, mcp_status status, const mcp_event *event, const mcp_error *error) {
  (void)user, (void)error;
  mcp_result *board = NULL;
  refetched = status == MCP_OK && mcp_read_resource(client, event->uri, NULL, &board, NULL) == MCP_OK;
  mcp_result_free(board);
  sem_post(&refetches);
  return true;
}

static bool start(const char *url) {
  sem_init(&refetches, 0, 0);
  mcp_status opened = url ? mcp_client_open_http(url, NULL, &client, NULL)
                          : mcp_client_open_stdio((const char *[]){BOARD_SERVER, NULL}, NULL, &client, NULL);
  mcp_filter filter = {.uris = (const char *[]){"board://sprint"}, .uri_count = 1};
  mcp_sub sub;
  return opened == MCP_OK && mcp_listen(client, &filter, NULL, &sub, NULL) == MCP_OK &&
         mcp_sub_next_cb(sub, refetch, NULL, NULL) == MCP_OK;
}

static bool see_a_change(void) {
  mcp_result *result;
  if (mcp_call_tool(client, "touch", "{\"uri\":\"board://sprint\"}", NULL, &result, NULL) != MCP_OK) return false;
  mcp_result_free(result);
  return sem_wait(&refetches) == 0 && refetched;
}

static void note_status(void *user, mcp_status status, const mcp_result *result, const mcp_error *error) {
  (void)result, (void)error;
  *(mcp_status *)user = status;
}

static bool try_the_rest(const char *refusing_url) {
  mcp_client pumped;
  mcp_client_options options = {.size = sizeof options, .callbacks = MCP_CALLBACKS_PUMP};
  mcp_call_options call = {.size = sizeof call, .cancel = mcp_cancel_new()};
  mcp_status refused = MCP_OK;
  mcp_sub watch;
  bool went_well = mcp_client_open_http(refusing_url, &options, &pumped, NULL) == MCP_OK &&
                   mcp_list_tools_cb(pumped, &call, note_status, &refused, NULL) == MCP_OK &&
                   mcp_client_poll(pumped, MCP_FOREVER, 0, NULL) == MCP_OK && refused == MCP_UNREACHABLE &&
                   mcp_watch(client, &(mcp_filter){0}, NULL, &watch, NULL) == MCP_OK &&
                   mcp_watch_add(watch, &(mcp_filter){.tools_list_changed = true}, NULL) == MCP_OK &&
                   mcp_list_tools_cb(pumped, &call, note_status, &refused, NULL) == MCP_OK;
  mcp_cancel_fire(call.cancel);
  mcp_cancel_free(call.cancel);
  mcp_client_close(pumped);
  return went_well;
}

static bool stop(void) {
  mcp_client_close(client);
  return !OWNS_LIBRARY || mcp_shutdown(MCP_FOREVER) == MCP_OK;
}

const plugin_api plugin = {start, see_a_change, try_the_rest, stop};
