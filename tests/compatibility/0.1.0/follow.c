/* Prints the sprint board and the server's tools as they change, until the subscription ends. */
#include "example.h"

static void show_board(mcp_client client) {
  mcp_result *board;
  mcp_error *error;
  mcp_read_resource(client, BOARD, NULL, &board, &error);
  exit_on(error);
  print_board(board);
  mcp_result_free(board);
}

static void show_tools(mcp_client client) {
  mcp_result *tools;
  mcp_error *error;
  mcp_list_tools(client, NULL, &tools, &error);
  exit_on(error);
  printf("\ntools:");
  for (size_t i = 0; i < tools->count; i++) printf(" %s", tools->items[i]->name);
  printf("\n");
  fflush(stdout);
  mcp_result_free(tools);
}

int main(int argc, char **argv) {
  mcp_client client = open_client(argc, argv, NULL);
  mcp_filter filter = {.tools_list_changed = true, .uris = &BOARD, .uri_count = 1};
  mcp_sub sub;
  mcp_error *error;
  mcp_listen(client, &filter, NULL, &sub, &error);
  exit_on(error);

  /* The server has acknowledged, so every change after this snapshot brings an event. */
  show_board(client);
  show_tools(client);

  mcp_event *event;
  while (mcp_sub_next(sub, MCP_FOREVER, &event, &error) == MCP_OK) {
    if (event->kind == MCP_EVENT_RESOURCE_UPDATED) show_board(client);
    if (event->kind == MCP_EVENT_TOOLS_LIST_CHANGED) show_tools(client);
    mcp_event_free(event);
  }

  report(error);
  bool graceful = error->status == MCP_CLOSED;
  mcp_error_free(error);
  mcp_client_close(client);
  return graceful ? EXIT_SUCCESS : EXIT_FAILURE;
}
