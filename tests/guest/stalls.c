/* The slow steps, looking up a name and starting or stopping a command, are held here for as long as a case likes. */
#include <dlfcn.h>
#include <netdb.h>
#include <signal.h>
#include <spawn.h>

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
  hold();
  return kill(-group, signal_number);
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

static pthread_rwlock_t callback_gate = PTHREAD_RWLOCK_INITIALIZER;
static atomic_int blocked_callbacks;

static bool block_at_the_gate(listener *self) {
  (void)self;
  blocked_callbacks++;
  pthread_rwlock_rdlock(&callback_gate);
  pthread_rwlock_unlock(&callback_gate);
  return true;
}

TEST(blocked_callbacks_starve_neither_a_lookup_nor_a_spawn) {
  static listener blocked[520]; /* Tokio's pool, where both steps run, has room for 512 threads. */
  mcp_client client = open_board();
  pthread_rwlock_wrlock(&callback_gate);
  for (size_t i = 0; i < COUNT(blocked); i++) follow(&blocked[i], client, block_at_the_gate);
  touch(client, 1);
  EVENTUALLY(blocked_callbacks == COUNT(blocked));
  CHECK_OK(read_board(open_board_by_name()));
  CHECK_OK(read_board(open_board()));
  pthread_rwlock_unlock(&callback_gate);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
}
