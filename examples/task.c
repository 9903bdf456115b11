/* Calls the tool `bake`, which the server makes a task of, and gives up after a second. With TASK_ID set, as the first
 * run has printed it, it takes that task up again. */
#include "example.h"

static void on_task(void *user, const char *task_id, const char *status, const char *message) {
  (void)user;
  printf("%s is %s%s%s\n", task_id, status, message ? ": " : "", message ? message : "");
  fflush(stdout);
}

int main(int argc, char **argv) {
  mcp_client client = open_client(argc, argv, NULL);
  const char *task_id = getenv("TASK_ID");
  mcp_result *result;
  mcp_error *error;

  mcp_call_options options = {.size = sizeof options, .on_task = on_task};
  if (task_id) {
    options.timeout_ms = MCP_FOREVER;
    mcp_task_wait(client, task_id, &options, &result, &error);
  } else {
    options.timeout_ms = 1000; /* then the task goes on without us */
    mcp_call_tool(client, "bake", NULL, &options, &result, &error);
  }

  exit_on(error);
  puts(text_of(result));
  mcp_result_free(result);
  mcp_client_close(client);
  return mcp_shutdown(MCP_FOREVER) == MCP_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
