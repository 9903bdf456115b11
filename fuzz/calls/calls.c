#include "calls.h"

#include <assert.h>
#include <mcp_listen.h>
#include <string.h>

#include "mock.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define ONE_OF(array) ((array)[next_byte() % COUNT(array)])

enum { MAX_CALLS = 40, MAX_TEXTS = 4, LONGEST_TEXT = 1024, WAIT_MS = 20, SHUTDOWN_MS = 60000 };

/* A handle, and what the library must take it for. */
typedef struct handle {
  uint64_t id;
  enum { MADE_UP, OPEN, CLOSED } state;
  const struct handle *client; /* of a subscription */
  bool has_ended;              /* mcp_sub_next has given an ending */
} handle;

/* A callback that the library has been given, which must have exactly one last call. */
typedef struct promise {
  bool accepted;
  atomic_bool kept;
  uint8_t whim; /* chooses what it does */
} promise;

typedef struct handles {
  handle all[MAX_CALLS];
  size_t count;
} handles;

static struct {
  const uint8_t *input;
  size_t left;
  handles clients, subs;
  mcp_cancel cancel;
  promise promises[MAX_CALLS];
  size_t promise_count;
  _Atomic uint64_t reply;
  mcp_error *error;
} run;

struct reach calls_reached;

/* ---- Arguments ---- */

static uint8_t next_byte(void) { return run.left ? (run.left--, *run.input++) : 0; }
static bool next_flag(void) { return next_byte() & 1; }
static bool seldom(void) { return next_byte() >= 240; }

/* It goes only into a request or a header, never into a URL, a path or a command. */
static const char *next_text(void) {
  static const char *const usual[] = {"a://0", "a://0", "a://0", "a://1", "stall",  "drop", "junk", "refuse",
                                      "deny",  "ask",   "ask",   "",      "finish", NULL,   "missing"};
  static char texts[MAX_TEXTS][32];
  static size_t turn;
  if (!seldom()) return ONE_OF(usual);
  char *text = memset(texts[turn++ % MAX_TEXTS], 0, sizeof *texts);
  for (size_t i = 0, size = next_byte() % sizeof *texts; i < size; i++) text[i] = (char)next_byte();
  return text;
}

static const char *next_json(void) { return seldom() ? next_text() : "{\"a\":1}"; }
static int32_t next_wait(void) { return seldom() ? -2 : 1 + next_byte() % WAIT_MS; }
/* An older struct's size, or one that no struct has. */
static size_t next_size(size_t size) { return seldom() ? next_byte() % size : size; }

static mcp_call_options next_options(void) {
  mcp_call_options options = {.size = sizeof options};
  options.timeout_ms = next_wait();
  options.bypass_cache = next_flag();
  if (next_flag()) options.cancel = run.cancel;
  return options;
}

static mcp_filter next_filter(void) {
  static const char *uris[MAX_TEXTS - 1];
  uint8_t lists = next_byte();
  mcp_filter filter = {lists & 1, lists & 2, lists & 4, uris, next_byte() % MAX_TEXTS};
  for (size_t i = 0; i < filter.uri_count; i++) uris[i] = next_text();
  if (seldom()) filter.uris = NULL;
  return filter;
}

static handle *next_handle(handles *from) {
  static handle made_up;
  if (from->count > 0 && !seldom()) return &from->all[from->count - 1 - next_byte() % from->count];
  made_up = (handle){.id = next_byte()};
  return &made_up;
}

static promise *next_promise(void) {
  promise *given = &run.promises[run.promise_count++];
  given->whim = next_byte();
  return given;
}

/* ---- What comes back. Each text is read to its end, so that a sanitizer sees it. ---- */

static void read_text(const char *text) { assert(!text || strlen(text) < LONGEST_TEXT); }

static void check_error(mcp_status status, const mcp_error *error) {
  assert(status != MCP_INTERNAL && !error == (status == MCP_OK));
  if (!error) return;
  assert(error->status == status && strlen(error->message) > 0);
  read_text(error->data_json);
}

static void check_result(const mcp_result *result) {
  if (!result) return;
  assert(strlen(mcp_result_json(result)) > 0);
  for (size_t i = 0; i < result->count; i++) {
    const mcp_item *item = result->items[i];
    assert(!item->data || item->data[item->size] == '\0');
    read_text(item->uri), read_text(item->name), read_text(item->schema_json);
  }
  calls_reached.results++;
}

static void check_event(const mcp_event *event) {
  assert(!event->uri == (event->kind != MCP_EVENT_RESOURCE_UPDATED));
  assert(event->kind != MCP_EVENT_OFFLINE || event->error);
  read_text(event->uri);
  check_result(event->result);
  if (event->error) check_error(event->error->status, event->error);
  calls_reached.events++;
}

static bool is_closed(const handle *used) { return used->state == CLOSED || (used->client && is_closed(used->client)); }

/* Checks a call that was given &run.error, and gives whether it succeeded. Any call may have had a bad argument. */
static bool succeeded(const handle *used, mcp_status status) {
  check_error(status, run.error);
  mcp_error_free(run.error);
  if (used->state == MADE_UP) assert(status == MCP_INVALID);
  if (is_closed(used)) assert(status == MCP_CANCELLED || status == MCP_INVALID);
  calls_reached.closed_handles += is_closed(used);
  return status == MCP_OK;
}

/* The same for a wait, which may find nothing and then gives no error. */
static bool found_something(const handle *used, mcp_status status) {
  if (status != MCP_TIMEOUT) return succeeded(used, status);
  assert(!run.error && used->state == OPEN && !is_closed(used) && !used->has_ended);
  return false;
}

static void keep(promise *given) { assert(!atomic_exchange(&given->kept, true)); }

/* ---- Callbacks ---- */

static void on_result(void *user, mcp_status status, const mcp_result *result, const mcp_error *error) {
  assert(!result != !error);
  check_error(status, error);
  check_result(result);
  mcp_result_free(mcp_result_retain(result));
  keep(user);
}

static void on_listen(void *user, mcp_status status, const mcp_sub *sub, const mcp_error *error) {
  assert(!sub != !error);
  check_error(status, error);
  if (sub && ((promise *)user)->whim & 1) mcp_sub_close(*sub);
  keep(user);
}

static bool on_event(void *user, mcp_status status, const mcp_event *event, const mcp_error *error) {
  promise *given = user;
  assert(!event != !error && !given->kept);
  check_error(status, error);
  if (event) check_event(event);
  mcp_event_free(mcp_event_retain(event));
  bool go_on = event && given->whim++ % 8 != 0;
  if (!go_on) keep(given);
  return go_on;
}

static void on_token(void *user, const char *challenge, mcp_reply reply) {
  read_text(challenge);
  run.reply = reply.id;
  if (((promise *)user)->whim & 1) calls_reached.replies += mcp_reply_send(reply, "{}", NULL) == MCP_OK;
}

static void on_input(void *user, const char *method, const char *params_json, mcp_reply reply) {
  read_text(method);
  on_token(user, params_json, reply);
}

static void on_log(void *user, mcp_log_level level, const char *line) {
  assert(!((promise *)user)->kept && level >= MCP_LOG_ERROR && strlen(line) > 0);
}

static void on_close(void *user) { keep(user); }
static void on_wake(void *sub) { mcp_sub_subscription_id((mcp_sub){((handle *)sub)->id}); }

/* ---- Calls ---- */

static const handle NO_HANDLE = {.state = OPEN};

static void add(handles *to, uint64_t id, const handle *client, bool opened) {
  assert((id != 0) == opened);
  if (opened) to->all[to->count++] = (handle){.id = id, .state = OPEN, .client = client};
}

static void open_a_client(void) {
  promise *closing = next_promise();
  mcp_header header = {"X-Note", "a"};
  mcp_client_options options = {.headers = &header, .header_count = 1, .proxy = "", .user = closing};
  options.size = sizeof options;
  options.callbacks = seldom() ? (int8_t)next_byte() : next_byte() % 3;
  options.log_level = seldom() ? (int8_t)next_byte() : MCP_LOG_DEBUG;
  options.max_pending_events = next_byte() % 4;
  if (seldom()) options.max_message_bytes = next_byte();
  if (seldom()) options.max_cache_bytes = next_byte();
  if (seldom()) header.value = next_text();
  if (seldom()) options.name = next_text();
  if (seldom()) options.revision = next_text();
  if (seldom()) options.capabilities_json = next_json();
  if (next_byte() % 4 == 1) options.on_token = on_token;
  options.on_input = on_input, options.on_log = on_log, options.on_close = on_close;
  mcp_client client;
  mcp_status status = mcp_client_open_http(mock_url(next_byte() % 4 == 1), &options, &client, &run.error);
  closing->accepted = succeeded(&NO_HANDLE, status);
  add(&run.clients, client.id, NULL, closing->accepted);
}

static mcp_status request(mcp_client client, const mcp_call_options *options, mcp_result **out) {
  const char *name = next_text(), *json = next_json();
  switch (next_byte() % 9) {
    case 0: return mcp_read_resource(client, name, options, out, &run.error);
    case 1: return mcp_call_tool(client, name, json, options, out, &run.error);
    case 2: return mcp_get_prompt(client, name, json, options, out, &run.error);
    case 3: return mcp_request(client, name, json, options, out, &run.error);
    case 4: return mcp_list_tools(client, options, out, &run.error);
    case 5: return mcp_list_prompts(client, options, out, &run.error);
    case 6: return mcp_list_resources(client, options, out, &run.error);
    case 7: return mcp_list_resource_templates(client, options, out, &run.error);
    default: return mcp_server_info(client, options, out, &run.error);
  }
}

static mcp_status start_a_twin(mcp_client client, const mcp_call_options *options, promise *given) {
  const char *name = next_text();
  mcp_filter filter;
  switch (next_byte() % 5) {
    case 0: return mcp_read_resource_cb(client, name, options, on_result, given, &run.error);
    case 1: return mcp_call_tool_cb(client, name, next_json(), options, on_result, given, &run.error);
    case 2: return mcp_list_tools_cb(client, options, on_result, given, &run.error);
    case 3: return mcp_server_info_cb(client, options, NULL, given, &run.error);
    default: return filter = next_filter(), mcp_listen_cb(client, &filter, options, on_listen, given, &run.error);
  }
}

static mcp_status watch(mcp_client client, const mcp_filter *filter, mcp_sub *out) {
  uint8_t flags = next_byte();
  mcp_watch_options options = {.fetch = flags & 1, .skip_unchanged = flags & 2, .no_polling = flags & 4};
  options.size = next_size(sizeof options);
  options.poll_interval_ms = next_wait();
  options.min_backoff_ms = next_wait();
  options.max_backoff_ms = seldom() ? next_wait() : 0;
  return mcp_watch(client, filter, &options, out, &run.error);
}

static void subscribe(const handle *used, const mcp_call_options *options) {
  mcp_client client = {used->id};
  mcp_filter filter = next_filter();
  mcp_sub sub;
  mcp_status status =
      next_flag() ? watch(client, &filter, &sub) : mcp_listen(client, &filter, options, &sub, &run.error);
  add(&run.subs, sub.id, used, succeeded(used, status));
}

static void note_closing(handle *used) {
  if (used->state == OPEN) used->state = CLOSED;
}

static void use_a_client(void) {
  handle *used = next_handle(&run.clients);
  mcp_client client = {used->id};
  mcp_call_options options = next_options();
  mcp_result *result;
  promise *given;
  switch (next_byte() % 12) {
    case 0 ... 2: subscribe(used, &options); break;
    case 3 ... 5: {
      bool answered = succeeded(used, request(client, &options, &result));
      assert(answered == (result != NULL));
      check_result(result);
      mcp_result_free(result);
      break;
    }
    case 6 ... 8:
      given = next_promise();
      if (next_flag()) options.timeout_ms = MCP_FOREVER;
      given->accepted = succeeded(used, start_a_twin(client, &options, given));
      break;
    case 9: found_something(used, mcp_client_poll(client, options.timeout_ms, next_byte() % 4, &run.error)); break;
    case 10:
      mcp_client_retry_now(client);
      assert(mcp_client_fd(client) == -1 || used->state == OPEN);
      break;
    default: mcp_client_close(client), note_closing(used);
  }
}

static void take_an_event(handle *used) {
  mcp_event *event;
  mcp_status status = mcp_sub_next((mcp_sub){used->id}, next_wait(), &event, &run.error);
  bool found = found_something(used, status);
  assert(found == (event != NULL) && !(found && used->has_ended));
  used->has_ended |= status == MCP_CLOSED || status == MCP_LOST;
  if (event) check_event(event);
  mcp_event_free(event);
}

static void use_a_sub(void) {
  handle *used = next_handle(&run.subs);
  mcp_sub sub = {used->id};
  mcp_filter items, *part;
  promise *given;
  switch (next_byte() % 8) {
    case 0 ... 2: take_an_event(used); break;
    case 3:
      given = next_promise();
      given->accepted = succeeded(used, mcp_sub_next_cb(sub, on_event, given, &run.error));
      break;
    case 4: succeeded(used, mcp_sub_set_wake(sub, next_flag() ? on_wake : NULL, used, &run.error)); break;
    case 5:
      items = next_filter();
      succeeded(used, (next_flag() ? mcp_watch_add : mcp_watch_remove)(sub, &items, &run.error));
      break;
    case 6:
      if (!succeeded(used, (next_flag() ? mcp_sub_honored : mcp_watch_polled)(sub, &part, &run.error))) break;
      for (size_t i = 0; i < part->uri_count; i++) read_text(part->uris[i]);
      mcp_filter_free(part);
      break;
    default: mcp_sub_close(sub), note_closing(used);
  }
}

static void reply_late(void) {
  mcp_status status = (next_flag() ? mcp_reply_send : mcp_reply_fail)((mcp_reply){run.reply}, next_json(), &run.error);
  calls_reached.replies += succeeded(&NO_HANDLE, status);
}

static void use_the_cancel_token(void) {
  if (next_flag()) mcp_cancel_fire(run.cancel);
  if (next_flag()) return;
  mcp_cancel_free(run.cancel);
  if (!seldom()) run.cancel = mcp_cancel_new();
}

static void shut_down(void) {
  assert(mcp_shutdown(SHUTDOWN_MS) == MCP_OK);
  for (size_t i = 0; i < run.clients.count; i++) note_closing(&run.clients.all[i]);
  for (size_t i = 0; i < run.promise_count; i++) assert(run.promises[i].kept == run.promises[i].accepted);
}

void check_calls(const uint8_t *input, size_t size) {
  memset(&run, 0, sizeof run);
  run.input = input, run.left = size, run.cancel = mcp_cancel_new();
  open_a_client();
  for (int i = 1; i < MAX_CALLS && run.left > 0; i++) {
    switch (next_byte() % 32) {
      case 0 ... 13: use_a_client(); break;
      case 14 ... 26: use_a_sub(); break;
      case 27 ... 28: open_a_client(); break;
      case 29: reply_late(); break;
      case 30: use_the_cancel_token(); break;
      default: shut_down();
    }
  }
  shut_down();
  mcp_cancel_free(run.cancel);
}
