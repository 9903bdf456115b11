/* An editor's loop on Windows: waits on the client's socket, and polls only when that is readable. */
#include <winsock2.h>

#include "example.h"
#include "expect.h"

static DWORD loop_thread;
static int updates, results;

static bool is_readable(mcp_client client, long timeout_ms) {
  fd_set sockets = {.fd_count = 1, .fd_array = {(SOCKET)mcp_client_fd(client)}};
  struct timeval timeout = {.tv_sec = timeout_ms / 1000};
  int ready = select(0, &sockets, NULL, NULL, &timeout);
  EXPECT(ready != SOCKET_ERROR);
  return ready;
}

static bool on_event(void *user, mcp_status status, const mcp_event *event, const mcp_error *ending) {
  (void)user, (void)ending;
  EXPECT(GetCurrentThreadId() == loop_thread);
  if (status == MCP_OK && strcmp(event->uri, BOARD) == 0) updates++;
  return true;
}

static void on_result(void *user, mcp_status status, const mcp_result *result, const mcp_error *error) {
  (void)user, (void)status;
  exit_on(error);
  EXPECT(GetCurrentThreadId() == loop_thread && !result->is_error);
  results++;
}

int main(int argc, char **argv) {
  loop_thread = GetCurrentThreadId();
  mcp_client_options options = {.size = sizeof options, .callbacks = MCP_CALLBACKS_PUMP};
  mcp_client client = open_client(argc, argv, &options);
  mcp_filter filter = {.uris = &BOARD, .uri_count = 1};
  mcp_sub sub;
  EXPECT(mcp_listen(client, &filter, NULL, &sub, NULL) == MCP_OK);
  EXPECT(mcp_sub_next_cb(sub, on_event, NULL, NULL) == MCP_OK);

  const char *changes[] = {"{\"board\":\"sprint\",\"task\":\"design\"}", "{\"board\":\"sprint\",\"task\":\"build\"}"};
  for (int round = 0; round < 2; round++) {
    EXPECT(!is_readable(client, 0));
    EXPECT(mcp_call_tool_cb(client, "complete_task", changes[round], NULL, on_result, NULL, NULL) == MCP_OK);
    while (updates == round || results == round) {
      EXPECT(is_readable(client, PATIENCE_MS));
      EXPECT(mcp_client_poll(client, 0, 1, NULL) == MCP_OK);
    }
  }

  mcp_client_close(client);
  printf("%d updates, %d results\n", updates, results);
  return mcp_shutdown(PATIENCE_MS);
}
