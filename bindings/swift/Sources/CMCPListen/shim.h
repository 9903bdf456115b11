/* A module map cannot search for a header, so this one finds the installed copy. */
#include <mcp_listen.h>
