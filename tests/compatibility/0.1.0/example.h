/* What the sprint-board examples share: their command line, and giving up on an error. */
#ifndef EXAMPLE_H
#define EXAMPLE_H

#include <mcp_listen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const BOARD = "board://sprint";

static inline void report(const mcp_error *error) {
  fprintf(stderr, "%s: %s\n", mcp_status_name(error->status), error->message);
}

static inline void exit_on(const mcp_error *error) {
  if (!error) return;
  report(error);
  exit(EXIT_FAILURE);
}

/* The arguments are a server's URL, or the command that runs it. */
static inline mcp_client open_client(int argc, char **argv, const mcp_client_options *options) {
  if (argc < 2) {
    fprintf(stderr, "usage: %s URL | COMMAND [ARGUMENT...]\n", argv[0]);
    exit(2);
  }
  mcp_client client;
  mcp_error *error;
  if (strstr(argv[1], "://")) mcp_client_open_http(argv[1], options, &client, &error);
  else mcp_client_open_stdio((const char *const *)argv + 1, options, &client, &error);
  exit_on(error);
  return client;
}

static inline const char *text_of(const mcp_result *result) {
  return result->count > 0 && result->items[0]->is_text ? result->items[0]->data : "";
}

static inline void print_board(const mcp_result *board) {
  printf("\n%s\n", text_of(board));
  fflush(stdout);
}

#endif
