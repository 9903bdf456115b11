/* What the library leaves alone in its host: signals, settings and the processor. */
#include <locale.h>
#include <signal.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "support/recorders.h"

static listener heard;

typedef struct settings {
  void (*handlers[NSIG])(int);
  int blocked[NSIG];
  struct rlimit limits[RLIMIT_NLIMITS];
  mode_t umask;
  char locale[256], folder[256], environment[64 << 10];
} settings;

static void note_settings(settings *now) {
  sigset_t mask;
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  for (int number = 1; number < NSIG; number++) {
    struct sigaction action = {0};
    sigaction(number, NULL, &action);
    now->handlers[number] = action.sa_handler;
    now->blocked[number] = sigismember(&mask, number);
  }
  for (int limit = 0; limit < RLIMIT_NLIMITS; limit++) getrlimit(limit, &now->limits[limit]);
  umask(now->umask = umask(0));
  snprintf(now->locale, sizeof now->locale, "%s", setlocale(LC_ALL, NULL));
  CHECK(getcwd(now->folder, sizeof now->folder));
  FILE *environment = fmemopen(now->environment, sizeof now->environment, "w");
  for (char **entry = environ; *entry; entry++) fputs(*entry, environment);
  fclose(environment);
}

TEST_EACH(handlers_mask_limits_locale_folder_and_environment_stay_as_they_were, BOTH_TRANSPORTS) {
  static settings before, during, after;
  static const mcp_env_var token = {"BOARD_TOKEN", "for the server"};
  setenv("LC_ALL", "C.UTF-8", true);
  note_settings(&before);
  mcp_client_options options = variant_options();
  if (!variant_is("http")) {
    options.cwd = "/";
    options.env = &token;
    options.env_count = 1;
  }
  follow_into_callback(&heard, open_board_with(options), NULL);
  note_settings(&during);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  note_settings(&after);
  CHECK(memcmp(&before, &during, sizeof before) == 0);
  CHECK(memcmp(&before, &after, sizeof before) == 0);
}

TEST_EACH(every_thread_is_named_and_blocks_sigpipe, BOTH_TRANSPORTS) {
  int host_threads = thread_count();
  follow_into_callback(&heard, open_board(), block_until_released);
  pid_t threads[16];
  size_t count;
  EVENTUALLY((count = threads_named("mcp-", threads, COUNT(threads))) == (size_t)(thread_count() - host_threads));
  CHECK(count >= 2 && count <= COUNT(threads));
  for (size_t i = 0; i < count; i++) {
    const char *status = file_text("/proc/self/task/%d/status", threads[i]);
    CHECK(!*status /* it has left */ || signal_set_has(status, "SigBlk:", SIGPIPE));
  }
}

static atomic_int helper;

static void start_a_helper(void) {
  pid_t child;
  CHECK_EQ(posix_spawnp(&child, "sleep", NULL, NULL, (char *[]){"sleep", "120", NULL}, environ), 0);
  helper = child;
}

static bool start_a_helper_on_event(listener *self) {
  (void)self;
  start_a_helper();
  return true;
}

static void start_a_token_helper(void *user, const char *challenge, mcp_reply reply) {
  (void)user, (void)challenge;
  start_a_helper();
  CHECK_OK(mcp_reply_send(reply, "token", NULL));
}

TEST_EACH(a_process_that_a_callback_starts_can_be_terminated, EVERY_MODE, "token http") {
  mcp_client_options options = variant_options();
  if (variant_is("token")) options.on_token = start_a_token_helper;
  follow_into_callback(&heard, open_board_with(options), options.on_token ? NULL : start_a_helper_on_event);
  EVENTUALLY(helper != 0);
  kill(helper, SIGTERM);
  int status = wait_for(helper);
  CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

static bool blocks(pid_t thread, int signal_number) {
  return signal_set_has(file_text("/proc/self/task/%d/status", thread), "SigBlk:", signal_number);
}

/* A host that takes a signal with sigwait blocks it on every thread. */
TEST_EACH(a_callback_unblocks_only_what_the_host_had_unblocked_and_only_while_it_runs, "threads", "inline") {
  sigset_t awaited;
  sigemptyset(&awaited);
  sigaddset(&awaited, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &awaited, NULL);
  follow(&heard, open_board(), block_until_released);
  static answer touched;
  CHECK_OK(mcp_call_tool_cb(heard.client, "touch", "{\"uri\":\"" BOARD_URI "\"}", NULL, record_result, &touched, NULL));
  EVENTUALLY(heard.started == 1);
  CHECK(blocks(heard.thread, SIGHUP) && !blocks(heard.thread, SIGTERM));
  heard.released = true;
  EVENTUALLY(!is_running(heard.thread) || blocks(heard.thread, SIGTERM));
}

static void check_no_sigpipe_is_pending(void) {
  sigset_t pending;
  sigpending(&pending);
  CHECK(!sigismember(&pending, SIGPIPE));
}

TEST(a_server_that_closes_its_input_raises_no_sigpipe) {
  /* Only the first request is passed on, so the second is written to a pipe with no reader. */
  mcp_client client = open_script("read -r first; exec <&-; { echo \"$first\"; sleep 120; } | \"$0\"");
  CHECK_STATUS(read_board(client), MCP_LOST);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  check_no_sigpipe_is_pending();
}

static void hang_up_on_everyone(void *listening) {
  for (int connection; (connection = accept(*(int *)listening, NULL, NULL)) >= 0;) close(connection);
}

TEST(a_peer_that_hangs_up_during_a_large_request_raises_no_sigpipe) {
  int port;
  static int listening;
  listening = listen_on_loopback(&port);
  static background peer;
  start(&peer, hang_up_on_everyone, &listening);
  char url[64], *arguments;
  snprintf(url, sizeof url, "http://127.0.0.1:%d/mcp", port);
  CHECK(asprintf(&arguments, "{\"text\":\"%*s\"}", 4 << 20, "") > 0);
  mcp_client client;
  CHECK_OK(mcp_client_open_http(url, NULL, &client, NULL));
  for (int attempt = 0; attempt < 30; attempt++) CHECK(call_tool(client, "touch", arguments) != MCP_OK);
  check_no_sigpipe_is_pending();
  free(arguments);
}

static atomic_int interruptions;

static void count_interruption(int number) {
  (void)number;
  interruptions++;
}

TEST_EACH(a_profilers_signals_cut_no_wait_short, "pump", "pump http") {
  mcp_client client = open_board();
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = count_interruption}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 1000}, {0, 1000}}, NULL);
  mcp_sub sub = listen_to_board(client);
  int64_t started = now_ms();
  CHECK_STATUS(take_event(sub, 100), MCP_TIMEOUT);
  CHECK_STATUS(mcp_client_poll(client, 100, 0, NULL), MCP_TIMEOUT);
  CHECK_THAT(now_ms() - started, >=, 200);
  check_still_following(client, sub);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  CHECK_THAT(interruptions, >, 0);
}

TEST(many_clients_share_one_io_thread) {
  int host_threads = thread_count();
  for (int i = 0; i < 10; i++) listen_to_board(open_board());
  EVENTUALLY(thread_count() == host_threads + 1);
  CHECK(is_running(io_thread()));
}

static unsigned long long wake_count(void) {
  pid_t threads[16];
  size_t count = threads_named("mcp-", threads, COUNT(threads));
  CHECK(count > 0 && count <= COUNT(threads));
  unsigned long long total = 0;
  for (size_t i = 0; i < count; i++) total += context_switches(threads[i]);
  return total;
}

static bool nothing_wakes_for(int milliseconds) {
  unsigned long long before = wake_count();
  pause_ms(milliseconds);
  return wake_count() == before;
}

TEST_EACH(when_nothing_happens_no_thread_wakes, BOTH_TRANSPORTS) {
  follow_into_callback(&heard, open_board(), NULL);
  EVENTUALLY(threads_named("mcp-", NULL, 0) == 2);
  EVENTUALLY(nothing_wakes_for(3000));
}
