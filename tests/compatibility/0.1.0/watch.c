/* Prints the sprint board now and whenever it changes, through restarts and on servers of any revision. */
#include <mcp_listen.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv) {
  if (argc < 2) {
    fputs("usage: watch URL | COMMAND [ARGUMENT...]\n", stderr);
    return 2;
  }
  setvbuf(stdout, NULL, _IONBF, 0);

  mcp_client client;
  mcp_sub watch;
  mcp_event *event;
  mcp_error *error;
  mcp_filter board = {.uris = (const char *[]){"board://sprint"}, .uri_count = 1};
  mcp_watch_options options = {.size = sizeof options, .fetch = true};

  if (strstr(argv[1], "://")) mcp_client_open_http(argv[1], NULL, &client, &error);
  else mcp_client_open_stdio((const char *const *)argv + 1, NULL, &client, &error);
  if (!error) mcp_watch(client, &board, &options, &watch, &error);
  while (!error && mcp_sub_next(watch, MCP_FOREVER, &event, &error) == MCP_OK) {
    if (event->result && event->result->count) printf("\n%s\n", event->result->items[0]->data);
    if (event->error) fprintf(stderr, "%s\n", event->error->message); /* the watch goes on */
    mcp_event_free(event);
  }

  fprintf(stderr, "%s\n", error->message);
  mcp_error_free(error);
  mcp_client_close(client);
  return 1;
}
