#ifndef MCP_TAIL_STOP_H
#define MCP_TAIL_STOP_H

#include <mcp_listen.h>

/* Closes the client on Ctrl-C, on a request to terminate, and once nobody reads stdout. Whatever the main thread is
 * waiting for then ends with MCP_CANCELLED. Returns false, with errno set, if that cannot be arranged. */
bool close_when_stopped(mcp_client client);

/* Waits until a server's command, and all that it started, has ended. */
void stop_library(void);

#endif
