/* Signing in at a terminal. mcp-tail only shows the URL, since the user's browser may be on another machine. */
#define _XOPEN_SOURCE 700
#include "sign_in.h"

#include <stdio.h>
#include <unistd.h>

#include "escape.h"

static void show(const char *url, const char *user_code) {
  fputs("To sign in, open this in a browser:\n\n  ", stderr);
  write_text(stderr, url);
  fputs("\n\n", stderr);
  if (!user_code) return;
  fputs("The code is ", stderr);
  write_text(stderr, user_code);
  fputc('\n', stderr);
}

bool should_sign_in(const mcp_error *error) {
  return error && error->needs_sign_in && isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

#ifdef _WIN32
static void on_url(void *user, const char *url, const char *user_code) {
  (void)user;
  show(url, user_code);
}

mcp_status sign_in(mcp_client client, mcp_error **err) { return mcp_sign_in(client, on_url, NULL, NULL, err); }

#else
#include <errno.h>
#include <stdlib.h>
#include <sys/select.h>

enum { LONGEST_LINE = 8192 };

static void on_url(void *user, const char *url, const char *user_code) {
  (void)user;
  show(url, user_code);
  if (!user_code) fputs("If the browser is on another machine, paste the address that it ends up at.\n", stderr);
}

/* Hands the error, or NULL, to the main thread through a pipe. */
static void on_done(void *pipe_end, mcp_status status, const mcp_error *error) {
  (void)status;
  mcp_error *owned = error ? mcp_error_retain(error) : NULL;
  if (write(*(const int *)pipe_end, &owned, sizeof owned) != sizeof owned) abort();
}

/* Returns false at the end of the input. A terminal gives one line for each read. */
static bool pass_on_pasted_line(mcp_client client) {
  char line[LONGEST_LINE];
  ssize_t size = read(STDIN_FILENO, line, sizeof line - 1);
  if (size <= 0) return size < 0 && errno == EINTR;
  line[size] = '\0';
  mcp_error *error;
  if (mcp_sign_in_redirect(client, line, &error) == MCP_INVALID) fprintf(stderr, "mcp-tail: %s\n", error->message);
  mcp_error_free(error);
  return true;
}

/* With select, because macOS cannot poll a terminal. */
static mcp_error *await_outcome(mcp_client client, int done) {
  for (bool has_input = done < FD_SETSIZE; has_input;) {
    fd_set ready;
    FD_ZERO(&ready);
    FD_SET(STDIN_FILENO, &ready);
    FD_SET(done, &ready);
    if (select(done + 1, &ready, NULL, NULL, NULL) < 0) {
      has_input = errno == EINTR;
    } else {
      has_input = !FD_ISSET(done, &ready) && pass_on_pasted_line(client);
    }
  }
  mcp_error *error;
  while (read(done, &error, sizeof error) != sizeof error) continue;
  return error;
}

mcp_status sign_in(mcp_client client, mcp_error **err) {
  int done[2];
  if (pipe(done) != 0) {
    perror("mcp-tail: cannot prepare to sign in");
    exit(EXIT_FAILURE);
  }
  if (mcp_sign_in_cb(client, on_url, NULL, on_done, &done[1], err) == MCP_OK) *err = await_outcome(client, done[0]);
  close(done[0]);
  close(done[1]);
  return *err ? (*err)->status : MCP_OK;
}
#endif
