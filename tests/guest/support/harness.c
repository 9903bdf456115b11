#include "harness.h"

#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/wait.h>
#include <time.h>

enum { MAX_CASES = 256, CASE_DEADLINE_SECONDS = 600 };

typedef struct test_case {
  char name[160];
  const char *variant;
  void (*run)(void);
} test_case;

static test_case cases[MAX_CASES];
static size_t case_count;
static const test_case *current;
static volatile pid_t case_group;
static const int stop_signals[] = {SIGALRM, SIGINT, SIGTERM};

void add_cases(const char *name, void (*run)(void), const char *const *variants) {
  for (; *variants; variants++) {
    CHECK(case_count < MAX_CASES);
    test_case *added = &cases[case_count++];
    *added = (test_case){.variant = *variants, .run = run};
    snprintf(added->name, sizeof added->name, **variants ? "%s[%s]" : "%s", name, *variants);
  }
}

bool variant_is(const char *word) { return strstr(current->variant, word) != NULL; }

void fail_at(const char *file, int line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fprintf(stderr, "%s:%d: ", file, line);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  _exit(1);
}

int64_t now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void pause_ms(int milliseconds) { usleep((useconds_t)milliseconds * 1000); }

pid_t fork_to(void (*body)(void)) {
  pid_t child = fork();
  CHECK(child >= 0);
  if (child > 0) return child;
  body();
  exit(0);
}

int wait_for(pid_t child) {
  int status;
  CHECK_EQ(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), child);
  return status;
}

static void stop_case(int signal_number) {
  if (case_group > 0) kill(-case_group, SIGKILL);
  if (signal_number != SIGALRM) _exit(128 + signal_number);
}

static void handle_stop_signals(void (*handler)(int)) {
  for (size_t i = 0; i < COUNT(stop_signals); i++) signal(stop_signals[i], handler);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *position) {
  (void)status, (void)kind, (void)position;
  return remove(path);
}

static int case_output;
static char case_folder[64];

static void enter_case(void) {
  handle_stop_signals(SIG_DFL);
  signal(SIGPIPE, SIG_DFL); /* Whatever started us may ignore it, which would hide one from the library. */
  setpgid(0, 0);
  dup2(case_output, STDOUT_FILENO);
  dup2(case_output, STDERR_FILENO);
  close(case_output);
  CHECK_EQ(chdir(case_folder), 0);
  current->run();
}

static bool current_case_passes(void) {
  strcpy(case_folder, "/tmp/mcp-listen-guest-XXXXXX");
  CHECK(mkdtemp(case_folder));
  FILE *output = tmpfile();
  CHECK(output);
  case_output = fileno(output);

  int64_t started = now_ms();
  case_group = fork_to(enter_case);
  alarm(CASE_DEADLINE_SECONDS);
  int status = wait_for(case_group);
  stop_case(SIGALRM); /* The servers that the case started itself. */
  case_group = 0;

  rewind(output);
  int byte = fgetc(output);
  bool passed = status == 0 && byte == EOF;
  printf("%s %s (%lld ms)\n", passed ? "ok  " : "FAIL", current->name, (long long)(now_ms() - started));
  if (WIFSIGNALED(status)) printf("ended by a signal: %s\n", strsignal(WTERMSIG(status)));
  for (; byte != EOF; byte = fgetc(output)) putchar(byte);
  fflush(stdout);
  fclose(output);
  nftw(case_folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  return passed;
}

static bool current_case_is_chosen(char **words) {
  if (!*words) return true;
  while (*words && !strstr(current->name, *words)) words++;
  return *words != NULL;
}

int main(int argc, char **argv) {
  (void)argc;
  int passed = 0, failed = 0;
  handle_stop_signals(stop_case);
  for (current = cases; current < cases + case_count; current++) {
    if (current_case_is_chosen(argv + 1)) ++*(current_case_passes() ? &passed : &failed);
  }
  printf("%d passed, %d failed\n", passed, failed);
  return failed > 0 || passed == 0;
}
