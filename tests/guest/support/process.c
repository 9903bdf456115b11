#include "process.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <sys/wait.h>

const char *file_text(const char *path_format, ...) {
  static _Thread_local char text[16 << 10];
  char path[256];
  va_list arguments;
  va_start(arguments, path_format);
  vsnprintf(path, sizeof path, path_format, arguments);
  va_end(arguments);

  FILE *file = fopen(path, "re");
  if (!file) return "";
  size_t size = fread(text, 1, sizeof text - 1, file);
  fclose(file);
  for (size_t i = 0; i < size; i++) text[i] = text[i] ? text[i] : '\n';
  text[size] = '\0';
  return text;
}

unsigned long long number_after(const char *text, const char *label, int base) {
  CHECK_CONTAINS(text, label);
  return strtoull(strstr(text, label) + strlen(label), NULL, base);
}

bool signal_set_has(const char *status, const char *label, int signal_number) {
  return number_after(status, label, 16) >> (signal_number - 1) & 1;
}

/* The next entry's name as a number, or -1 at the end. */
static int next_number(DIR *folder) {
  CHECK(folder);
  struct dirent *entry;
  while ((entry = readdir(folder)) && entry->d_name[0] == '.') continue;
  return entry ? atoi(entry->d_name) : -1;
}

/* A thread that has been joined is still listed for a moment, while the kernel takes it apart. */
static bool is_alive(pid_t thread) {
  enum { PF_EXITING = 4 };
  const char *after_name = strrchr(file_text("/proc/self/task/%d/stat", thread), ')');
  unsigned flags;
  return after_name && sscanf(after_name, ") %*c %*d %*d %*d %*d %*d %u", &flags) == 1 && !(flags & PF_EXITING);
}

int thread_count(void) { return (int)threads_named("", NULL, 0); }

int descriptor_count(void) {
  DIR *descriptors = opendir("/proc/self/fd");
  int count = 0;
  while (next_number(descriptors) >= 0) count++;
  closedir(descriptors);
  return count;
}

bool has_children(void) {
  siginfo_t info;
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 || errno != ECHILD;
}

bool is_running(pid_t process) {
  const char *status = file_text("/proc/%d/status", process);
  return *status && !strstr(status, "(zombie)");
}

int mapping_count(const char *file_name) {
  FILE *maps = fopen("/proc/self/maps", "re");
  CHECK(maps);
  char line[1024];
  int count = 0;
  while (fgets(line, sizeof line, maps)) count += strstr(line, file_name) != NULL;
  fclose(maps);
  return count;
}

static bool name_starts_with(pid_t thread, const char *prefix) {
  return strncmp(file_text("/proc/self/task/%d/comm", thread), prefix, strlen(prefix)) == 0;
}

size_t threads_named(const char *prefix, pid_t *threads, size_t room) {
  DIR *tasks = opendir("/proc/self/task");
  size_t count = 0;
  for (pid_t thread; (thread = next_number(tasks)) >= 0;) {
    if (!name_starts_with(thread, prefix) || !is_alive(thread)) continue;
    if (count < room) threads[count] = thread;
    count++;
  }
  closedir(tasks);
  return count;
}

unsigned long long context_switches(pid_t thread) {
  const char *status = file_text("/proc/self/task/%d/status", thread);
  if (!*status) return 0;
  return number_after(status, "\nvoluntary_ctxt_switches:", 10) +
         number_after(status, "nonvoluntary_ctxt_switches:", 10);
}

pid_t io_thread(void) {
  pid_t thread;
  /* A new thread bears its parent's name until it has set its own. */
  EVENTUALLY(threads_named("mcp-io", &thread, 1) == 1);
  return thread;
}

void filter_system_calls(struct sock_filter *rules, unsigned short count) {
  struct sock_fprog program = {count, rules};
  CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
  CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
}

int listen_on_loopback(int *port) {
  int listening = socket(AF_INET, SOCK_STREAM, 0);
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof address;
  CHECK_EQ(bind(listening, (struct sockaddr *)&address, size), 0);
  CHECK_EQ(listen(listening, 16), 0);
  CHECK_EQ(getsockname(listening, (struct sockaddr *)&address, &size), 0);
  *port = ntohs(address.sin_port);
  return listening;
}

footprint current_footprint(void) { return (footprint){thread_count(), descriptor_count()}; }

void await_footprint(footprint before) {
  EVENTUALLY(thread_count() == before.threads);
  EVENTUALLY(descriptor_count() == before.descriptors);
  EVENTUALLY(!has_children());
}

static void *run_job(void *argument) {
  background *job = argument;
  job->thread = gettid();
  job->run(job->argument);
  job->done = true;
  return NULL;
}

void start(background *job, void (*run)(void *), void *argument) {
  *job = (background){.run = run, .argument = argument};
  CHECK_EQ(pthread_create(&job->handle, NULL, run_job, job), 0);
}

void start_until_blocked(background *job, void (*run)(void *), void *argument) {
  start(job, run, argument);
  EVENTUALLY(job->done || strstr(file_text("/proc/self/task/%d/status", job->thread), "(sleeping)"));
  CHECK(!job->done);
}

void finish(background *job) {
  EVENTUALLY(job->done);
  CHECK_EQ(pthread_join(job->handle, NULL), 0);
}
