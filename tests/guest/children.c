/* How a server's process is started and watched, in a host with habits of its own. */
#include <errno.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "support/recorders.h"

/* What a freshly started command finds in a file of /proc/self. There is no shell between, which would tidy up. */
static const char *as_the_command_sees(const char *path, mcp_client_options options) {
  mcp_client client;
  const char *copy[] = {"cp", "--no-preserve=mode", path, "seen", NULL};
  CHECK_OK(mcp_client_open_stdio(copy, &options, &client, NULL));
  CHECK(read_board(client) != MCP_OK);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  return file_text("seen");
}

TEST(the_server_inherits_no_blocked_or_ignored_signal) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, NULL);
  signal(SIGTERM, SIG_IGN);
  signal(SIGPIPE, SIG_IGN);
  const char *status = as_the_command_sees("/proc/self/status", variant_options());
  CHECK_EQ(number_after(status, "SigBlk:", 16), 0);
  CHECK(!signal_set_has(status, "SigIgn:", SIGTERM));
  CHECK(!signal_set_has(status, "SigIgn:", SIGPIPE));
}

TEST(the_server_inherits_none_of_the_hosts_descriptors) {
  int port, listening = listen_on_loopback(&port);
  CHECK_EQ(dup2(listening, 900), 900);
  CHECK_OK(read_board(open_script("ls -l /proc/self/fd/ > seen; " SERVES)));
  CHECK_CONTAINS(file_text("seen"), " 0 -> ");
  char host_socket[64] = {0}, link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", listening);
  CHECK(readlink(link, host_socket, sizeof host_socket - 1) > 0);
  CHECK_LACKS(file_text("seen"), host_socket);
}

TEST_EACH(the_hosts_own_children_inherit_none_of_the_librarys_descriptors, "pump", "pump http") {
  CHECK_EQ(system("ls /proc/self/fd > before"), 0);
  mcp_client client = open_board();
  listen_to_board(client);
  CHECK_THAT(mcp_client_fd(client), >=, 0);
  CHECK_EQ(system("ls /proc/self/fd | diff before -"), 0);
}

TEST(the_hosts_secrets_stay_with_the_host) {
  setenv("HOST_SECRET", "hunter2", true);
  setenv("HOME", "/home/host", true);
  mcp_client_options options = variant_options();
  options.env = (const mcp_env_var[]){{"BOARD_TOKEN", "configured"}};
  options.env_count = 1;
  const char *environment = as_the_command_sees("/proc/self/environ", options);
  CHECK_LACKS(environment, "hunter2");
  CHECK_CONTAINS(environment, "HOME=/home/host\n");
  CHECK_CONTAINS(environment, "PATH=");
  CHECK_CONTAINS(environment, "BOARD_TOKEN=configured\n");
}

TEST(an_option_passes_the_whole_environment) {
  CHECK_EQ(clearenv(), 0);
  setenv("PATH", "/usr/bin:/bin", true);
  setenv("HOST_SECRET", "hunter2", true);
  mcp_client_options options = variant_options();
  options.inherit_env = true;
  CHECK_CONTAINS(as_the_command_sees("/proc/self/environ", options), "HOST_SECRET=hunter2\n");
}

TEST(a_command_that_a_bare_path_lacks_gives_the_path_searched) {
  setenv("PATH", "/bare/bin:/bare/sbin", true);
  mcp_client client;
  mcp_sub sub;
  mcp_error *error;
  CHECK_OK(mcp_client_open_stdio((const char *[]){"npx", NULL}, NULL, &client, NULL));
  CHECK_STATUS(mcp_listen(client, &board_filter, NULL, &sub, &error), MCP_UNREACHABLE);
  CHECK_CONTAINS(error->message, "npx");
  CHECK_CONTAINS(error->message, "/bare/bin:/bare/sbin");
  mcp_error_free(error);
}

static atomic_int forks;

static void count_fork(void) { forks++; }

TEST(starting_a_server_does_not_fork_the_host) {
  pthread_atfork(count_fork, NULL, NULL);
  mcp_client_options options = variant_options();
  options.cwd = "/";
  CHECK_OK(read_board(open_board_with(options)));
  CHECK_EQ(forks, 0);
}

static void open_and_listen(void *user) {
  listener *self = user;
  self->client = open_board();
  self->sub = listen_to_board(self->client);
}

TEST(the_server_outlives_the_thread_that_opened_the_client_and_the_one_that_started_it) {
  int host_threads = thread_count();
  listener opened;
  background opener;
  start(&opener, open_and_listen, &opened);
  finish(&opener);
  EVENTUALLY(thread_count() == host_threads + 1);
  check_still_following(opened.client, opened.sub);
}

/* As on Linux before 5.3, for this thread and those it starts. */
static void take_away_pidfds(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pidfd_open, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  filter_system_calls(rules, COUNT(rules));
}

static void kill_the_server_and_listen_again(const char *script) {
  if (variant_is("no pidfd")) take_away_pidfds();
  int host_threads = thread_count();
  mcp_client client = open_script(script);
  mcp_sub sub = listen_to_board(client);
  CHECK_STATUS(call_tool(client, "exit", NULL), MCP_LOST);
  CHECK_STATUS(take_event(sub, PATIENCE_MS), MCP_LOST);
  check_still_following(client, listen_to_board(client));
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  CHECK_EQ(thread_count(), host_threads);
}

static void reap_everything(int number) {
  (void)number;
  int saved = errno;
  while (waitpid(-1, NULL, WNOHANG) > 0) continue;
  errno = saved;
}

TEST_EACH(a_host_may_reap_every_child_itself, "handler", "ignore", "handler, no pidfd", "ignore, no pidfd") {
  signal(SIGCHLD, variant_is("ignore") ? SIG_IGN : reap_everything);
  kill_the_server_and_listen_again(SERVES);
}

static void do_nothing(void) {}

TEST_EACH(the_hosts_own_children_are_left_for_it_to_reap, "pidfd", "no pidfd") {
  pid_t child = fork_to(do_nothing);
  EVENTUALLY(!is_running(child));
  kill_the_server_and_listen_again(SERVES);
  CHECK_EQ(wait_for(child), 0);
  CHECK(!has_children());
}

TEST_EACH(an_exit_is_noticed_though_a_grandchild_holds_the_pipes, "pidfd", "no pidfd") {
  kill_the_server_and_listen_again("sleep 120 & " SERVES);
}

TEST(a_server_that_ignores_eof_and_sigterm_is_gone_after_shutdown) {
  CHECK_OK(read_board(open_script("trap '' TERM; sleep 120 & echo pid $! > grandchild; \"$0\"; wait")));
  pid_t grandchild = (pid_t)number_after(file_text("grandchild"), "pid", 10);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  CHECK(!has_children());
  EVENTUALLY(!is_running(grandchild));
}

TEST(a_host_with_no_standard_streams_can_start_a_server) {
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  kill_the_server_and_listen_again(SERVES);
}
