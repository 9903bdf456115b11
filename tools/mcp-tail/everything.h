/* Following all that a server has: the lists that it serves, and its resources as they come and go. */
#ifndef MCP_TAIL_EVERYTHING_H
#define MCP_TAIL_EVERYTHING_H

#include <mcp_listen.h>

/* Starts zeroed. */
typedef struct everything {
  mcp_filter filter; /* its URIs are sorted, and point into `listing` */
  mcp_result *listing;
} everything;

mcp_status everything_discover(everything *all, mcp_client client, const mcp_call_options *options, mcp_error **err);
/* Lists the resources again, and brings the watch in line. */
mcp_status everything_refresh(everything *all, mcp_client client, mcp_sub watch, mcp_error **err);
void everything_free(everything *all);

#endif
