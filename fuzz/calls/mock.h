/* An MCP server inside this process, on loopback. A word anywhere in a request makes it misbehave: "stall", "drop",
 * "junk", "refuse", "missing", "deny", "ask" (for input) or "finish" (a stream). */
#ifndef MOCK_H
#define MOCK_H
#include <stdbool.h>

/* Starts it on first use. The `older` URL speaks revision 2025-11-25. */
const char *mock_url(bool older);
#endif
