/* Follows the sprint board across endings, with a loop around mcp_listen. mcp_watch has such a loop built in. */
#include <unistd.h>

#include "example.h"

/* Listens, then prints the board at once and after each event. Returns why that stopped. */
static mcp_error *follow(mcp_client client) {
  mcp_filter filter = {.uris = &BOARD, .uri_count = 1};
  mcp_sub sub;
  mcp_error *error;
  if (mcp_listen(client, &filter, NULL, &sub, &error) != MCP_OK) return error;

  /* Nothing is replayed: the first read is what catches up with the changes made while nobody listened. */
  mcp_result *board;
  while (mcp_read_resource(client, BOARD, NULL, &board, &error) == MCP_OK) {
    print_board(board);
    mcp_result_free(board);
    mcp_event *event;
    if (mcp_sub_next(sub, MCP_FOREVER, &event, &error) != MCP_OK) break;
    mcp_event_free(event);
  }
  mcp_sub_close(sub);
  return error;
}

int main(int argc, char **argv) {
  mcp_client client = open_client(argc, argv, NULL);
  bool again = true;
  while (again) {
    mcp_error *error = follow(client);
    report(error);
    /* MCP_UNSUPPORTED, from a server that predates subscriptions/listen, is never retryable. */
    again = error->status == MCP_CLOSED || error->status == MCP_LOST || error->retryable;
    if (again) sleep(1 + (unsigned)error->retry_after_ms / 1000);
    mcp_error_free(error);
  }
  mcp_client_close(client);
  return EXIT_FAILURE;
}
