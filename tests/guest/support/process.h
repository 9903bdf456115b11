/* What Linux says about this process, and threads to wait in. Nothing here uses the library. */
#ifndef PROCESS_H
#define PROCESS_H
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>

#include "harness.h"

/* A file's text with each NUL as a line break, or "" if there is no such file. Valid until this thread's next call. */
__attribute__((format(printf, 1, 2))) const char *file_text(const char *path_format, ...);
/* The number after `label` in `text`. */
unsigned long long number_after(const char *text, const char *label, int base);
/* Whether the signal set after `label` in the text of a /proc status file has this signal. */
bool signal_set_has(const char *status, const char *label, int signal_number);

int thread_count(void);
int descriptor_count(void);
bool has_children(void); /* Zombies too. */
bool is_running(pid_t process);
/* How many memory mappings are of a file with this name; with "", how many there are. */
int mapping_count(const char *file_name);

/* Lists the threads whose names start with `prefix`, as far as there is room, and counts them all. */
size_t threads_named(const char *prefix, pid_t *threads, size_t room);
/* How often the scheduler has switched away from a thread. 0 once it has left. */
unsigned long long context_switches(pid_t thread);
/* The library's I/O thread, of which there must be exactly one. */
pid_t io_thread(void);

/* Applies seccomp rules to this thread and those it starts. */
void filter_system_calls(struct sock_filter *rules, unsigned short count);
/* A listening socket on a free port, without close-on-exec. */
int listen_on_loopback(int *port);

typedef struct footprint {
  int threads, descriptors;
} footprint;
footprint current_footprint(void);
/* Waits until threads and descriptors are as they were, and no child is left. */
void await_footprint(footprint before);

/* A function that runs on a thread of its own. */
typedef struct background {
  void (*run)(void *argument);
  void *argument;
  pthread_t handle;
  atomic_int thread;
  atomic_bool done;
} background;
void start(background *job, void (*run)(void *), void *argument);
/* Also waits until the thread has gone to sleep, and fails if it returns instead. */
void start_until_blocked(background *job, void (*run)(void *), void *argument);
void finish(background *job);
#endif
