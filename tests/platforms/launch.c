/* Starts a command that is no MCP server, and prints the error, which tells how it ended and what it wrote to stderr.
 * Usage: launch [DIRECTORY]. The command's words come on stdin, each ended by NUL, so that nothing reinterprets them.
 */
#include <mcp_listen.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  static char input[4096];
  static const char *command[sizeof input + 1];
  const char *end = input + fread(input, 1, sizeof input - 1, stdin), **next = command;
  for (const char *word = input; word < end; word += strlen(word) + 1) *next++ = word;

  mcp_client_options options = {.size = sizeof options, .cwd = argc > 1 ? argv[1] : NULL};
  mcp_client client;
  mcp_result *result;
  mcp_error *error;
  if (mcp_client_open_stdio(command, &options, &client, &error) == MCP_OK)
    mcp_server_info(client, NULL, &result, &error);
  if (!error) return 1;
  printf("%s: %s\n", mcp_status_name(error->status), error->message);
  mcp_error_free(error);
  return mcp_shutdown(MCP_FOREVER);
}
