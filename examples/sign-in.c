/* Reads the sprint board from a server that wants OAuth. Only the first run asks the user. */
#include "example.h"

static void show(void *user, const char *url, const char *user_code) {
  (void)user, (void)user_code;
  printf("Open %s\n", url); /* or hand it to the system's browser */
  fflush(stdout);
}

static void print_private_board(const char *url) {
  mcp_client client;
  mcp_result *board = NULL;
  mcp_error *error;
  mcp_client_open_http(url, NULL, &client, &error);
  if (!error) mcp_sign_in(client, show, NULL, NULL, &error);
  if (!error) mcp_read_resource(client, BOARD, NULL, &board, &error);
  exit_on(error);
  print_board(board);
  mcp_result_free(board);
  mcp_client_close(client);
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fputs("usage: sign-in URL\n", stderr);
    return 2;
  }
  print_private_board(argv[1]);
  return 0;
}
