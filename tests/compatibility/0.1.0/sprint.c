/* Runs the sprint: the main flow completes each task, while a watcher beside it prints the board as it changes. */
#include "example.h"

typedef struct {
  mcp_client client;
  mcp_result *board; /* as last printed */
} watcher;

static void refresh(watcher *self) {
  mcp_result *board;
  mcp_error *error;
  mcp_read_resource(self->client, BOARD, NULL, &board, &error);
  exit_on(error);
  if (!self->board || strcmp(text_of(board), text_of(self->board)) != 0) print_board(board);
  mcp_result_free(self->board);
  self->board = board;
}

static bool on_event(void *user, mcp_status status, const mcp_event *event, const mcp_error *ending) {
  if (status == MCP_CANCELLED) return false; /* main has closed the client */
  exit_on(ending);
  if (event->kind == MCP_EVENT_RESOURCE_UPDATED) refresh(user);
  return true;
}

static void start_watching(watcher *self) {
  mcp_filter filter = {.uris = &BOARD, .uri_count = 1};
  mcp_sub sub;
  mcp_error *error;
  if (mcp_listen(self->client, &filter, NULL, &sub, &error) == MCP_UNSUPPORTED) {
    /* The server predates subscriptions/listen. A watch gives the same events there. */
    report(error);
    mcp_error_free(error);
    mcp_watch(self->client, &filter, NULL, &sub, &error);
  }
  exit_on(error);
  refresh(self);
  mcp_sub_next_cb(sub, on_event, self, &error);
  exit_on(error);
}

static void complete(mcp_client client, const char *task) {
  char arguments[64];
  snprintf(arguments, sizeof arguments, "{\"board\": \"sprint\", \"task\": \"%s\"}", task);
  mcp_result *result;
  mcp_error *error;
  mcp_call_tool(client, "complete_task", arguments, NULL, &result, &error);
  exit_on(error);
  if (result->is_error) {
    fprintf(stderr, "complete_task failed: %s\n", text_of(result));
    exit(EXIT_FAILURE);
  }
  mcp_result_free(result);
}

static void wait_until_ticked(const watcher *self, const char *task) {
  char line[32];
  snprintf(line, sizeof line, "[x] %s", task);
  while (!strstr(text_of(self->board), line)) {
    mcp_error *error;
    mcp_client_poll(self->client, MCP_FOREVER, 0, &error);
    exit_on(error);
  }
}

int main(int argc, char **argv) {
  /* The watcher runs on this thread, inside mcp_client_poll, so it shares the board without a lock. */
  mcp_client_options options = {.size = sizeof options, .callbacks = MCP_CALLBACKS_PUMP};
  watcher sprint = {.client = open_client(argc, argv, &options)};
  start_watching(&sprint);

  const char *tasks[] = {"design", "build", "ship"};
  for (size_t i = 0; i < sizeof tasks / sizeof *tasks; i++) {
    complete(sprint.client, tasks[i]);
    wait_until_ticked(&sprint, tasks[i]);
  }

  mcp_client_close(sprint.client);
  mcp_result_free(sprint.board);
  return mcp_shutdown(MCP_FOREVER) == MCP_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
