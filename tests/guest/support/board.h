/* Clients of the sprint board. The variant chooses the transport ("http", else stdio) and where callbacks run ("pump",
 * "inline", else threads). */
#ifndef BOARD_H
#define BOARD_H
#include <mcp_listen.h>

#include "process.h"
#include "server.h"

#define BOTH_TRANSPORTS "stdio", "http"
#define EVERY_MODE "threads", "pump", "inline"
#define EVERY_MODE_AND_TRANSPORT EVERY_MODE, "threads http", "pump http", "inline http"

/* Scripts for open_script: one that becomes the board server, and one that reads its requests and answers none. */
#define SERVES "exec \"$0\""
#define NEVER_ANSWERS "while read -r request; do :; done"

#define CHECK_STATUS(call, expected)                                                                \
  do {                                                                                              \
    mcp_status actual_status = (call);                                                              \
    if (actual_status != (expected))                                                                \
      FAIL("%s gave %s, not %s", #call, mcp_status_name(actual_status), mcp_status_name(expected)); \
  } while (0)
#define CHECK_OK(call) CHECK_STATUS(call, MCP_OK)

/* EVENTUALLY, for a condition that a callback brings about. */
#define AWAIT(client, condition) EVENTUALLY((run_due_callbacks(client), (condition)))

extern const mcp_filter board_filter;

mcp_client_options variant_options(void);
mcp_status try_open_board(mcp_client_options options, mcp_client *client);
mcp_client open_board_with(mcp_client_options options);
mcp_client open_board(void);
/* Over HTTP, with a host name to look up: localhost. */
mcp_client open_board_by_name(void);
/* A client of a shell script, in which "$0" is the board server. */
mcp_client open_script_with(const char *script, mcp_client_options options);
mcp_client open_script(const char *script);
/* Polls once, if the variant has a pump. */
void run_due_callbacks(mcp_client client);

mcp_sub listen_to_board(mcp_client client);
/* These give the status and free whatever came with it. */
mcp_status call_tool(mcp_client client, const char *name, const char *arguments_json);
mcp_status read_board(mcp_client client);
mcp_status take_event(mcp_sub sub, int32_t timeout_ms);
/* Has the server send `count` updates that do not coalesce: of BOARD_URI "/0", "/1" and so on. */
void touch(mcp_client client, int count);
/* Makes a change, and checks that the subscription reports it. */
void check_still_following(mcp_client client, mcp_sub sub);
/* Waits for a request that is never answered. */
mcp_status wait_in_vain(mcp_client client);
#endif
