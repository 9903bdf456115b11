/* The slow steps, looking up a name, a TLS handshake and starting or stopping a command, are held here for as long as a
 * case likes. */
#include <dirent.h>
#include <dlfcn.h>
#include <netdb.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>

#include "support/recorders.h"

static atomic_bool holding;
static atomic_int held_thread;

static void hold(void) {
  if (holding) held_thread = gettid();
  EVENTUALLY(!holding);
}

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints, struct addrinfo **found) {
  hold();
  return ((__typeof__(&getaddrinfo))dlsym(RTLD_NEXT, "getaddrinfo"))(host, service, hints, found);
}

int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const arguments[], char *const environment[]) {
  hold();
  __typeof__(&posix_spawn) real = dlsym(RTLD_NEXT, "posix_spawn");
  return real(child, path, actions, attributes, arguments, environment);
}

int killpg(pid_t group, int signal_number) {
  if (!variant_is("scan")) hold();
  return kill(-group, signal_number);
}

/* A certificate is checked in the same step as the read that brings it. */
ssize_t recv(int connection, void *buffer, size_t size, int flags) {
  if (variant_is("handshake")) hold();
  return recvfrom(connection, buffer, size, flags, NULL, NULL);
}

/* Finding a server's descendants lists /proc. */
DIR *opendir(const char *path) {
  if (variant_is("scan") && strcmp(path, "/proc") == 0) hold();
  return ((__typeof__(&opendir))dlsym(RTLD_NEXT, "opendir"))(path);
}

static answer stalled_read, stalled_listen;

static mcp_client open_into_a_stall(void) {
  board_url();
  holding = true;
  mcp_client client = variant_is("lookup") ? open_board_by_name() : open_board();
  CHECK_OK(mcp_read_resource_cb(client, BOARD_URI, NULL, record_result, &stalled_read, NULL));
  EVENTUALLY(held_thread != 0);
  CHECK_OK(mcp_listen_cb(client, &board_filter, NULL, record_listen, &stalled_listen, NULL));
  return client;
}

TEST_EACH(opening_twins_and_closing_do_not_wait_for_a_slow_step, "lookup", "spawn") {
  footprint before = current_footprint();
  mcp_client_close(open_into_a_stall());
  CHECK(stalled_read.called && stalled_listen.called);
  holding = false;
  await_footprint(before);
}

TEST_EACH(a_slow_step_holds_up_no_other_client, "lookup", "spawn") {
  mcp_client other = open_board();
  mcp_sub sub = listen_to_board(other);
  mcp_client client = open_into_a_stall();
  CHECK(held_thread != io_thread());
  check_still_following(other, sub);
  holding = false;
  await_answer(client, &stalled_read, MCP_OK);
}

TEST_EACH(shutdown_does_not_claim_to_be_done_while_a_slow_step_runs, "lookup", "spawn") {
  footprint before = current_footprint();
  open_into_a_stall();
  CHECK_STATUS(mcp_shutdown(50), MCP_TIMEOUT);
  holding = false;
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  CHECK_EQ(thread_count(), before.threads);
  CHECK(!has_children());
}

TEST(closing_does_not_wait_for_a_server_that_will_not_stop) {
  mcp_client client = open_script("echo pid $$ > server; \"$0\"; sleep 120");
  CHECK_OK(read_board(client));
  pid_t server = (pid_t)number_after(file_text("server"), "pid", 10);
  holding = true;
  mcp_client_close(client);
  CHECK(is_running(server));
  holding = false;
  EVENTUALLY(!has_children());
}

static void check_that_others_go_on(mcp_client other, mcp_sub sub) {
  EVENTUALLY(held_thread != 0);
  CHECK(held_thread != io_thread());
  check_still_following(other, sub);
  holding = false;
}

TEST_EACH(stopping_a_server_holds_up_no_other_client, "scan", "signal") {
  mcp_client other = open_board(), client = open_board();
  mcp_sub sub = listen_to_board(other);
  CHECK_OK(read_board(client));
  holding = true;
  mcp_client_close(client);
  check_that_others_go_on(other, sub);
}

TEST_EACH(a_slow_tls_handshake_holds_up_no_other_client, "handshake") {
  mcp_client other = open_board(), client;
  mcp_sub sub = listen_to_board(other);
  int port, listening = listen_on_loopback(&port);
  char url[64];
  snprintf(url, sizeof url, "https://127.0.0.1:%d/mcp", port);
  CHECK_OK(mcp_client_open_http(url, NULL, &client, NULL));
  holding = true;
  CHECK_OK(mcp_read_resource_cb(client, BOARD_URI, NULL, record_result, &stalled_read, NULL));
  int connection = accept(listening, NULL, NULL);
  char hello[4096];
  CHECK_THAT(read(connection, hello, sizeof hello), >, 0);
  close(listening);
  close(connection);
  check_that_others_go_on(other, sub);
  await_answer(client, &stalled_read, MCP_UNREACHABLE);
}
