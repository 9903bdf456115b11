/* Follows every resource of a server as it comes, changes and goes: collection URL, or collection COMMAND... */
#include <mcp_listen.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  if (argc < 2) return fputs("usage: collection URL | COMMAND...\n", stderr), 2;
  setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
  mcp_client client;
  mcp_sub watch;
  mcp_event *event;
  mcp_error *error;
  if (strstr(argv[1], "://")) mcp_client_open_http(argv[1], NULL, &client, &error);
  else mcp_client_open_stdio((const char *const *)argv + 1, NULL, &client, &error);

  mcp_watch_options options = {.size = sizeof options, .fetch = true};
  options.prefixes = (const char *[]){"board://"};
  options.prefix_count = 1;
  if (!error) mcp_watch(client, &(mcp_filter){0}, &options, &watch, &error);
  while (!error && mcp_sub_next(watch, MCP_FOREVER, &event, &error) == MCP_OK) {
    size_t items, pending;
    mcp_watch_counts(watch, &items, &pending, NULL, NULL);
    if (event->kind == MCP_EVENT_RESOURCE_UPDATED) printf("%zu/%zu %s\n", items - pending, items, event->uri);
    if (event->kind == MCP_EVENT_RESOURCE_REMOVED) printf("gone: %s\n", event->uri);
    mcp_event_free(event);
  }

  fprintf(stderr, "%s\n", error->message);
  mcp_error_free(error);
  mcp_client_close(client);
  return 1;
}
