/* The command line. */
#ifndef MCP_TAIL_ARGUMENTS_H
#define MCP_TAIL_ARGUMENTS_H

#include <mcp_listen.h>

enum exit_code { EXIT_USAGE = 2, EXIT_UNREACHABLE = 3, EXIT_UNAUTHORIZED = 4, EXIT_NOT_MCP = 5 };

/* The strings point into argv, and the arrays last as long as the process. */
typedef struct arguments {
  const char *target; /* a URL, or with `config` a server's name */
  const char *config;
  const char *const *command;
  bool list, sign_out, json, verbose;
  long count; /* 0: no limit */
  int32_t timeout_ms;
  mcp_filter chosen; /* empty: everything that the server has */
  mcp_client_options client;
  mcp_oauth_options oauth;
  mcp_watch_options watch;
} arguments;

/* Exits after --help, --version or a mistake. */
void parse_arguments(int argc, char **argv, arguments *out);

#endif
