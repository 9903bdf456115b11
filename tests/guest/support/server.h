/* The sprint-board server over HTTP. BOARD_SERVER, its path, comes from the build. */
#ifndef SERVER_H
#define SERVER_H
#define BOARD_URI "board://sprint"

/* Starts this case's server on first use. It is not a child of this process, and ends with the case. */
const char *board_url(void);
#endif
