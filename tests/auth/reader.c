/* One of several processes that share a grant. For each line on its stdin it reads once, and prints how that went. */
#include <mcp_listen.h>
#include <stdio.h>

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  mcp_client client;
  mcp_oauth_param name = {"process", argv[3]}; /* tells the authorization server who is refreshing */
  mcp_oauth_options oauth = {.size = sizeof oauth, .store_dir = argv[2], .params = &name, .param_count = 1};
  mcp_client_options options = {.size = sizeof options, .oauth = &oauth};
  if (mcp_client_open_http(argv[1], &options, &client, NULL) != MCP_OK) return 1;

  for (char line[8]; fgets(line, sizeof line, stdin);) {
    mcp_result *result;
    mcp_error *error;
    mcp_read_resource(client, "note://a", NULL, &result, &error);
    puts(!error ? "ok" : error->needs_sign_in ? "signed out" : error->message);
    fflush(stdout);
    mcp_result_free(result);
    mcp_error_free(error);
  }
  mcp_client_close(client);
  return 0;
}
