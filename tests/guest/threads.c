/* How many threads the library starts for callbacks, and what still works when it may start no more. */
#include "support/recorders.h"

enum { MOST_CALLBACK_THREADS = 512 };

static int callback_threads(void) { return (int)threads_named("mcp-callback", NULL, 0); }

static void start_reads(mcp_client client, answer *reads, size_t count, void (*react)(answer *)) {
  for (size_t i = 0; i < count; i++) {
    reads[i].react = react;
    CHECK_OK(mcp_read_resource_cb(client, BOARD_URI, NULL, record_result, &reads[i], NULL));
  }
}

static pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int turns_taken;

static void take_a_turn_at_the_lock(answer *self) {
  CHECK_OK(self->status);
  pthread_mutex_lock(&shared_lock);
  pause_ms(2);
  turns_taken++;
  pthread_mutex_unlock(&shared_lock);
}

TEST(callbacks_that_take_turns_at_a_lock_get_few_threads) {
  static answer reads[3000];
  start_reads(open_board(), reads, COUNT(reads), take_a_turn_at_the_lock);
  int most = 0;
  for (; turns_taken < (int)COUNT(reads); pause_ms(100)) {
    int now = callback_threads();
    if (now > most) most = now;
  }
  /* Nine on a quiet machine. On a busy one, each long wait for the processor looks like a callback that blocks. */
  CHECK_THAT(most, <, MOST_CALLBACK_THREADS / 2);
}

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
static atomic_int at_the_gate;
static answer blocked[MOST_CALLBACK_THREADS + 88];

static void wait_at_the_gate(answer *self) {
  (void)self;
  at_the_gate++;
  pthread_rwlock_rdlock(&gate);
  pthread_rwlock_unlock(&gate);
}

static void block_every_callback_thread(void) {
  pthread_rwlock_wrlock(&gate);
  start_reads(open_board(), blocked, COUNT(blocked), wait_at_the_gate);
  EVENTUALLY(at_the_gate >= MOST_CALLBACK_THREADS);
}

TEST(callbacks_past_the_bound_wait_their_turn_and_the_spare_threads_end) {
  block_every_callback_thread();
  /* Name lookups and spawns have threads apart. Meanwhile a thread past the bound would have had time to start. */
  CHECK_OK(read_board(open_board_by_name()));
  CHECK_OK(read_board(open_board()));
  CHECK_EQ(callback_threads(), MOST_CALLBACK_THREADS);
  CHECK_EQ(at_the_gate, MOST_CALLBACK_THREADS);
  pthread_rwlock_unlock(&gate);
  for (size_t i = 0; i < COUNT(blocked); i++) await_answer((mcp_client){0}, &blocked[i], MCP_OK);
  EVENTUALLY(callback_threads() == 1);
}

TEST(a_close_gets_its_last_calls_while_every_callback_thread_is_blocked) {
  static listener first, second;
  static atomic_int closes;
  mcp_client_options options = variant_options();
  options.on_close = count_call;
  options.user = &closes;
  follow(&first, open_board_with(options), NULL);
  follow(&second, first.client, NULL);
  block_every_callback_thread();
  mcp_sub_close(first.sub);
  CHECK(first.had_last_call);
  mcp_client_close(first.client);
  CHECK(second.had_last_call && closes == 1);
}
