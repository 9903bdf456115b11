/* Linked into every test program that runs under a sanitizer. */
#include <pthread.h>
#include <signal.h>
#include <stddef.h>

/* The default is a second at the end of every case. */
const char *__tsan_default_options(void) { return "atexit_sleep_ms=20"; }

/* A thread of the library's that has ended is joined by the next to end, by the next open, or by mcp_shutdown. A case may
 * exit before any of those. That threads do end is checked by counting them. */
const char *__tsan_default_suppressions(void) { return "thread:libmcp_listen.so"; }

/* The leak check waits for a child process of its own, which it cannot in a case that ignores SIGCHLD. */
int __lsan_is_turned_off(void) { return signal(SIGCHLD, SIG_DFL) == SIG_IGN; }

static void *do_nothing(void *unused) { return unused; }

/* ThreadSanitizer starts a thread of its own along with the program's first. Cases that count threads would take it for
 * the library's. */
__attribute__((constructor)) static void start_the_sanitizers_thread(void) {
  pthread_t first;
  if (pthread_create(&first, NULL, do_nothing, NULL) == 0) pthread_join(first, NULL);
}
