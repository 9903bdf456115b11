#define _XOPEN_SOURCE 700
#include "stop.h"

enum { SHUTDOWN_MS = 30000 };

static mcp_client client_to_close;

void stop_library(void) { mcp_shutdown(SHUTDOWN_MS); }

#ifdef _WIN32
#include <windows.h>

/* Windows runs this on a thread of its own. A closed pipe shows only at the next write. */
static BOOL WINAPI on_console_event(DWORD event) {
  (void)event;
  mcp_client_close(client_to_close);
  return TRUE;
}

bool close_when_stopped(mcp_client client) {
  client_to_close = client;
  return SetConsoleCtrlHandler(on_console_event, TRUE);
}

#else
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { LAST_WRITE_SECONDS = 2 };

/* A signal handler may not call the library, so it wakes a thread through this pipe. */
static int signalled[2];

static void on_signal(int number) {
  int saved = errno;
  if (write(signalled[1], "", 1) < 0) raise(number);
  errno = saved;
}

static void *await_stop(void *unused) {
  (void)unused;
  /* With no events asked for, poll reports stdout only when its reader is gone. */
  struct pollfd causes[] = {{.fd = signalled[0], .events = POLLIN}, {.fd = STDOUT_FILENO}};
  for (;;) {
    if (poll(causes, 2, -1) < 0 && errno == EINTR) continue;
    if (!(causes[1].revents & POLLNVAL)) break;
    causes[1].fd = -1; /* macOS cannot poll a device, such as a terminal */
  }
  mcp_client_close(client_to_close);

  /* The main thread now ends the process, unless it is stuck writing to a reader that takes nothing. */
  sleep(LAST_WRITE_SECONDS);
  stop_library();
  _exit(EXIT_SUCCESS);
}

static void catch_unless_ignored(int number) {
  /* A second signal kills. */
  struct sigaction inherited, action = {.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_RESETHAND};
  sigemptyset(&action.sa_mask);
  sigaction(number, NULL, &inherited);
  if (inherited.sa_handler != SIG_IGN) sigaction(number, &action, NULL); /* nohup ignores SIGHUP */
}

bool close_when_stopped(mcp_client client) {
  pthread_t thread;
  client_to_close = client;
  if (pipe(signalled) != 0 || (errno = pthread_create(&thread, NULL, await_stop, NULL)) != 0) return false;
  pthread_detach(thread);
  signal(SIGPIPE, SIG_IGN);
  catch_unless_ignored(SIGINT);
  catch_unless_ignored(SIGTERM);
  catch_unless_ignored(SIGHUP);
  return true;
}
#endif
