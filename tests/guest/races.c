/* Closing, from any thread or callback, while every other call is being made.
 *
 * A round's seed fixes which calls each thread makes, though not how they interleave. ROUNDS and FIRST_SEED in the
 * environment choose the rounds, and a failed check names its seed.
 */
#include <sched.h>

#include "support/recorders.h"

enum { RACERS = 3, CALLS_PER_RACER = 5, MAX_PROMISES = 256, MAX_CALLS_IN_CALLBACKS = 8 };
enum { WATCH, LISTEN, SUBS };

#define REQUIRE(condition) ((condition) ? (void)0 : FAIL("seed %u: not true: %s", race.seed, #condition))

/* One callback that the library has been given. */
typedef struct promise {
  atomic_bool accepted, running, kept;
  atomic_int slot; /* of its subscription, plus one; 0 for a twin */
} promise;

static struct {
  unsigned seed;
  mcp_callbacks mode;
  mcp_client client;
  mcp_sub subs[SUBS];
  mcp_cancel cancel;
  promise promises[MAX_PROMISES];
  atomic_int promise_count, calls_in_callbacks, closes;
  atomic_bool sub_close_returned[SUBS];
} race;

static pthread_barrier_t starting_line, finishing_line;
static _Thread_local int callback_depth;
static struct {
  atomic_int events, cancellations, closes_in_callbacks;
} coverage;

static void make_a_call(unsigned *random);

static promise *new_promise(void) {
  int index = race.promise_count++;
  REQUIRE(index < MAX_PROMISES);
  return &race.promises[index];
}

static void expect_usual(mcp_status status) {
  bool usual = status == MCP_OK || status == MCP_TIMEOUT || status == MCP_CANCELLED;
  if (!usual) FAIL("seed %u: a call gave %s", race.seed, mcp_status_name(status));
  coverage.cancellations += status == MCP_CANCELLED;
}

/* Every kind of callback makes a call of its own, until the round has had enough of them. */
static void inside_a_callback(void) {
  REQUIRE(race.closes == 0);
  int nth = race.calls_in_callbacks++;
  if (nth >= MAX_CALLS_IN_CALLBACKS) return;
  unsigned random = race.seed * 31 + (unsigned)nth;
  callback_depth++;
  make_a_call(&random);
  callback_depth--;
}

static void run_promised(promise *self, mcp_status status, bool is_last) {
  REQUIRE(!self->kept && !atomic_exchange(&self->running, true));
  expect_usual(status);
  inside_a_callback();
  REQUIRE(race.closes == 0);
  REQUIRE(!self->slot || !race.sub_close_returned[self->slot - 1]);
  self->running = false;
  self->kept = is_last;
}

static bool on_event(void *user, mcp_status status, const mcp_event *event, const mcp_error *error) {
  REQUIRE(!event != !error);
  bool go_on = event && ++coverage.events % 4 != 0;
  run_promised(user, status, !go_on);
  return go_on;
}

static void on_result(void *user, mcp_status status, const mcp_result *result, const mcp_error *error) {
  REQUIRE(!result != !error);
  run_promised(user, status, true);
}

static void on_listen(void *user, mcp_status status, const mcp_sub *sub, const mcp_error *error) {
  REQUIRE(!sub != !error);
  if (sub) mcp_sub_close(*sub);
  run_promised(user, status, true);
}

static void on_wake(void *slot) {
  REQUIRE(race.closes == 0 && !race.sub_close_returned[(intptr_t)slot]);
}

static void on_log(void *user, mcp_log_level level, const char *line) {
  (void)user, (void)level, (void)line;
  inside_a_callback();
}

static void note_acceptance(promise *given, mcp_status status) {
  expect_usual(status);
  given->accepted = status == MCP_OK;
}

static void set_a_callback(int slot) {
  promise *given = new_promise();
  given->slot = slot + 1;
  mcp_status status = mcp_sub_next_cb(race.subs[slot], on_event, given, NULL);
  if (status != MCP_INVALID /* it has one already */) note_acceptance(given, status);
}

static void send_events(const mcp_call_options *options) {
  promise *given = new_promise();
  const char *arguments = "{\"uri\":\"" BOARD_URI "\",\"count\":3,\"distinct\":true}";
  note_acceptance(given, mcp_call_tool_cb(race.client, "touch", arguments, options, on_result, given, NULL));
}

static void close_a_sub(int slot) {
  mcp_sub_close(race.subs[slot]);
  if (callback_depth == 0) race.sub_close_returned[slot] = true;
  else coverage.closes_in_callbacks++;
}

static void close_the_client(void) {
  mcp_client_close(race.client);
  if (callback_depth == 0) REQUIRE(race.closes == 1);
  else coverage.closes_in_callbacks++;
}

static void make_a_call_that_waits(unsigned *random, int slot, const mcp_call_options *options) {
  mcp_sub sub;
  mcp_status status;
  switch (rand_r(random) % 4) {
    case 0: expect_usual(read_board(race.client)); break;
    case 1:
      status = take_event(race.subs[slot], 1);
      if (status != MCP_INVALID /* it has a callback */) expect_usual(status);
      break;
    case 2:
      expect_usual(mcp_listen(race.client, &board_filter, options, &sub, NULL));
      mcp_sub_close(sub);
      break;
    default:
      if (race.mode != MCP_CALLBACKS_PUMP || callback_depth > 0) break;
      expect_usual(mcp_client_poll(race.client, 1, 0, NULL));
  }
}

static void make_a_call(unsigned *random) {
  int slot = rand_r(random) % SUBS;
  mcp_call_options options = {.size = sizeof options, .cancel = race.cancel};
  mcp_filter *honored;
  promise *given;
  switch (rand_r(random) % 16) {
    case 0: close_the_client(); break;
    case 1:
    case 2: close_a_sub(slot); break;
    case 3: set_a_callback(slot); break;
    case 4: send_events(&options); break;
    case 5:
      given = new_promise();
      note_acceptance(given, mcp_listen_cb(race.client, &board_filter, &options, on_listen, given, NULL));
      break;
    case 6: mcp_sub_set_wake(race.subs[slot], on_wake, (void *)(intptr_t)slot, NULL); break;
    case 7: mcp_cancel_fire(race.cancel); break;
    case 8:
      expect_usual(mcp_sub_honored(race.subs[slot], &honored, NULL));
      mcp_filter_free(honored);
      mcp_sub_subscription_id(race.subs[slot]);
      mcp_client_fd(race.client);
      break;
    case 9:
      expect_usual(mcp_watch_add(race.subs[WATCH], &(mcp_filter){.tools_list_changed = true}, NULL));
      mcp_client_retry_now(race.client);
      break;
    case 10: sched_yield(); break;
    default:
      if (callback_depth == 0 || race.mode != MCP_CALLBACKS_INLINE) make_a_call_that_waits(random, slot, &options);
  }
}

static void run_a_racer(void *number) {
  for (;;) {
    pthread_barrier_wait(&starting_line);
    if (!race.client.id) return;
    unsigned random = race.seed * RACERS + (unsigned)(intptr_t)number;
    for (int i = 0; i < CALLS_PER_RACER; i++) make_a_call(&random);
    pthread_barrier_wait(&finishing_line);
  }
}

static void open_a_round(unsigned seed) {
  memset(&race, 0, sizeof race);
  race.seed = seed;
  race.mode = (mcp_callbacks)(seed % 3);
  race.calls_in_callbacks = MAX_CALLS_IN_CALLBACKS; /* None until the handles are all there. */
  mcp_client_options options = {.size = sizeof options, .callbacks = race.mode, .log_level = MCP_LOG_DEBUG};
  options.on_log = on_log;
  options.on_close = count_call;
  options.user = &race.closes;
  race.client = open_board_with(options);
  race.cancel = mcp_cancel_new();
  CHECK_OK(mcp_watch(race.client, &board_filter, NULL, &race.subs[WATCH], NULL));
  race.subs[LISTEN] = listen_to_board(race.client);
  set_a_callback(seed % SUBS);
  send_events(NULL);
  race.calls_in_callbacks = 0;
}

static void run_a_round(unsigned seed) {
  open_a_round(seed);
  pthread_barrier_wait(&starting_line);
  pthread_barrier_wait(&finishing_line);
  close_the_client();
  for (int i = 0; i < race.promise_count; i++) REQUIRE(race.promises[i].kept == race.promises[i].accepted);
  mcp_cancel_free(race.cancel);
}

static unsigned setting(const char *name, unsigned otherwise) {
  return getenv(name) ? (unsigned)atoi(getenv(name)) : otherwise;
}

TEST_EACH(closing_may_race_with_every_other_call, BOTH_TRANSPORTS) {
  /* A round on stdio starts a server. */
  unsigned rounds = setting("ROUNDS", variant_is("http") ? 10000 : 300), first_seed = setting("FIRST_SEED", 0);
  footprint before = current_footprint();
  pthread_barrier_init(&starting_line, NULL, RACERS + 1);
  pthread_barrier_init(&finishing_line, NULL, RACERS + 1);
  background racers[RACERS];
  for (intptr_t i = 0; i < RACERS; i++) start(&racers[i], run_a_racer, (void *)i);
  for (unsigned seed = first_seed; seed < first_seed + rounds; seed++) run_a_round(seed);
  race.client.id = 0;
  pthread_barrier_wait(&starting_line);
  for (int i = 0; i < RACERS; i++) finish(&racers[i]);

  CHECK(coverage.events > 0 && coverage.cancellations > 0 && coverage.closes_in_callbacks > 0);
  await_footprint(before);
}

static void open_use_and_close(void *unused) {
  (void)unused;
  for (int i = 0; i < 200; i++) {
    mcp_client client;
    mcp_status opened = try_open_board(variant_options(), &client);
    expect_usual(opened);
    if (opened == MCP_OK && i % 2) expect_usual(read_board(client));
    mcp_client_close(client);
  }
}

TEST_EACH(the_first_open_may_race_with_the_last_close_and_with_shutdown, BOTH_TRANSPORTS) {
  if (variant_is("http")) board_url();
  footprint before = current_footprint();
  background users[2];
  for (size_t i = 0; i < COUNT(users); i++) start(&users[i], open_use_and_close, NULL);
  while (!users[0].done) {
    CHECK_OK(mcp_shutdown(PATIENCE_MS));
    pause_ms(2);
  }
  for (size_t i = 0; i < COUNT(users); i++) finish(&users[i]);
  await_footprint(before);
}
