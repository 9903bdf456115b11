#ifndef MCP_TAIL_SIGN_IN_H
#define MCP_TAIL_SIGN_IN_H

#include <mcp_listen.h>

/* Whether signing in can mend `error`, which may be NULL, and a person is at the terminal to do it. */
bool should_sign_in(const mcp_error *error);

/* Shows the URL on stderr, and waits until the user has visited it. */
mcp_status sign_in(mcp_client client, mcp_error **err);

#endif
