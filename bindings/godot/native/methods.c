// No script runs inside a callback of the library's, and nothing of Godot's is kept between calls, so the extension can
// be unloaded at any time. A callback only adds a message to those that `poll` returns. Its `user` is the number by
// which a script knows the call or the watch.
#include "methods.h"

#include <string.h>

// Set only during a poll. What comes outside one is the last calls of a close, which the scripts make up themselves.
static _Thread_local Variant *messages;
static int64_t load_id;

static void *user_of(const Variant *id) { return (void *)(intptr_t)variant_to_int(id); }

static mcp_client client_of(const Variant *handle) { return (mcp_client){(uint64_t)variant_to_int(handle)}; }

static mcp_sub watch_of(const Variant *handle) { return (mcp_sub){(uint64_t)variant_to_int(handle)}; }

// Frees the error.
static Variant outcome(const Arena *arena, mcp_error *error) {
  const mcp_error bad_argument = {.status = MCP_INVALID, .message = arena->problem};
  Variant made = variant_dictionary();
  if (*arena->problem || error) {
    dictionary_set(&made, "error", from_struct(error ? error : &bad_argument, &mcp_error_layout));
  }
  mcp_error_free(error);
  return made;
}

static Variant outcome_with_handle(const Arena *arena, mcp_error *error, uint64_t handle) {
  Variant made = outcome(arena, error);
  dictionary_set(&made, "handle", variant_int((int64_t)handle));
  return made;
}

// ---- Callbacks ----

static void post(void *user, Variant message) {
  dictionary_set(&message, "id", variant_int((intptr_t)user));
  if (variant_type(messages) == GDEXTENSION_VARIANT_TYPE_NIL) *messages = variant_array();
  array_append(messages, message);
}

// The last message of a call or a watch.
static Variant ending(const mcp_error *error) {
  Variant message = variant_dictionary();
  dictionary_set(&message, "is_last", variant_bool(true));
  if (error) dictionary_set(&message, "error", from_struct(error, &mcp_error_layout));
  return message;
}

static void on_log(void *user, mcp_log_level level, const char *line) {
  if (!messages) return;
  Variant message = variant_dictionary();
  dictionary_set(&message, "level", variant_int(level));
  dictionary_set(&message, "line", variant_text(line));
  post(user, message);
}

static void post_result(void *user, const mcp_result *result, const mcp_error *error, bool with_json) {
  if (!messages) return;
  Variant message = ending(error);
  if (result) {
    Variant fields = from_struct(result, &mcp_result_layout);
    if (with_json) dictionary_set(&fields, "json", variant_text(mcp_result_json(result)));
    dictionary_set(&message, "result", fields);
  }
  post(user, message);
}

static void on_result(void *user, mcp_status status, const mcp_result *result, const mcp_error *error) {
  (void)status;
  post_result(user, result, error, false);
}

// The JSON of an asset is larger than the asset, so it is copied only where it is the whole answer.
static void on_json(void *user, mcp_status status, const mcp_result *result, const mcp_error *error) {
  (void)status;
  post_result(user, result, error, true);
}

static void on_done(void *user, mcp_status status, const mcp_error *error) { on_result(user, status, NULL, error); }

static void on_sign_in_url(void *user, const char *url, const char *user_code) {
  if (!messages) return;
  Variant message = variant_dictionary();
  dictionary_set(&message, "url", variant_text(url));
  dictionary_set(&message, "user_code", variant_text(user_code ? user_code : ""));
  post(user, message);
}

static bool on_event(void *user, mcp_status status, const mcp_event *event, const mcp_error *error) {
  if (messages) post(user, status == MCP_OK ? from_struct(event, &mcp_event_layout) : ending(error));
  return true;
}

// ---- Clients ----

// (proposal). Handles are good only for one loading of the extension, which takes the first number proposed as its id.
static Variant identify_load(Arena *arena, const Variant *const *arguments) {
  (void)arena;
  if (load_id == 0) load_id = variant_to_int(arguments[0]);
  return variant_int(load_id);
}

// (url, command, config file, config server, options), of which the first three are nil but one.
static Variant open_client(Arena *arena, const Variant *const *arguments) {
  size_t count;
  const char *url = to_text(arena, arguments[0], "url");
  const char **command = to_texts(arena, arguments[1], "command", &count);
  const char *config_file = to_text(arena, arguments[2], "config_file");
  const char *config_server = to_text(arena, arguments[3], "config_server");
  mcp_client_options *options = to_struct(arena, arguments[4], "options", &mcp_client_options_layout);
  if (!options) arena_complain(arena, "options", "must be a Dictionary");
  if (!!url + !!command + !!config_file != 1)
    arena_complain(arena, "exactly one of url, command and config_file", "must be set");

  mcp_client client = {0};
  mcp_error *error = NULL;
  if (!*arena->problem) {
    options->callbacks = MCP_CALLBACKS_PUMP;
    options->on_log = on_log;
    if (url) mcp_client_open_http(url, options, &client, &error);
    if (command) mcp_client_open_stdio(command, options, &client, &error);
    if (config_file) mcp_client_open_config(config_file, config_server, options, &client, &error);
  }
  return outcome_with_handle(arena, error, client.id);
}

// (client)
static Variant close_client(Arena *arena, const Variant *const *arguments) {
  mcp_client_close(client_of(arguments[0]));
  return outcome(arena, NULL);
}

// (client). Runs one callback, so that a script can look at the time in between. Gives nil if none was due.
static Variant poll_client(Arena *arena, const Variant *const *arguments) {
  (void)arena;
  Variant taken = variant_nil();
  messages = &taken;
  mcp_client_poll(client_of(arguments[0]), 0, 1, NULL);
  messages = NULL;
  return taken;
}

// (client)
static Variant retry_now(Arena *arena, const Variant *const *arguments) {
  mcp_client_retry_now(client_of(arguments[0]));
  return outcome(arena, NULL);
}

// ---- Calls ----

// (client, id, the name of a twin, its own arguments, options)
static Variant request(Arena *arena, const Variant *const *arguments) {
  const char *name = to_text(arena, arguments[2], "the function");
  const Request *wanted = requests;
  while (wanted->name && !(name && strcmp(wanted->name, name) == 0)) wanted++;
  if (!wanted->name) arena_complain(arena, "the function", "is not a request");

  RequestArguments own = {0};
  for (int64_t index = 0; index < MOST_REQUEST_ARGUMENTS && index < variant_size(arguments[3]); index++) {
    Variant argument = array_get(arguments[3], index);
    own.numbers[index] = (int32_t)variant_to_int(&argument);
    if (variant_is_text(&argument)) own.texts[index] = to_text(arena, &argument, "an argument");
    variant_destroy(argument);
  }
  const mcp_call_options *options = to_struct(arena, arguments[4], "options", &mcp_call_options_layout);
  mcp_error *error = NULL;
  if (!*arena->problem) {
    mcp_result_fn callback = strcmp(name, "mcp_request_cb") == 0 ? on_json : on_result;
    wanted->start(client_of(arguments[0]), &own, options, callback, user_of(arguments[1]), &error);
  }
  return outcome(arena, error);
}

// (client, id)
static Variant sign_in(Arena *arena, const Variant *const *arguments) {
  mcp_error *error;
  mcp_sign_in_cb(client_of(arguments[0]), on_sign_in_url, NULL, on_done, user_of(arguments[1]), &error);
  return outcome(arena, error);
}

// (client, id)
static Variant sign_out(Arena *arena, const Variant *const *arguments) {
  mcp_error *error;
  mcp_sign_out_cb(client_of(arguments[0]), NULL, on_done, user_of(arguments[1]), &error);
  return outcome(arena, error);
}

// ---- Watches ----

// (client, id, filter, options)
static Variant open_watch(Arena *arena, const Variant *const *arguments) {
  const mcp_filter *filter = to_struct(arena, arguments[2], "the filter", &mcp_filter_layout);
  const mcp_watch_options *options = to_struct(arena, arguments[3], "options", &mcp_watch_options_layout);
  mcp_sub watch = {0};
  mcp_error *error = NULL;
  if (!*arena->problem && mcp_watch(client_of(arguments[0]), filter, options, &watch, &error) == MCP_OK &&
      mcp_sub_next_cb(watch, on_event, user_of(arguments[1]), &error) != MCP_OK) {
    mcp_sub_close(watch);
  }
  return outcome_with_handle(arena, error, watch.id);
}

// (watch)
static Variant close_watch(Arena *arena, const Variant *const *arguments) {
  mcp_sub_close(watch_of(arguments[0]));
  return outcome(arena, NULL);
}

// (watch, filter, whether to add its items or to remove them)
static Variant edit_watch(Arena *arena, const Variant *const *arguments) {
  const mcp_filter *items = to_struct(arena, arguments[1], "the filter", &mcp_filter_layout);
  mcp_error *error = NULL;
  if (!*arena->problem) {
    (variant_to_int(arguments[2]) ? mcp_watch_add : mcp_watch_remove)(watch_of(arguments[0]), items, &error);
  }
  return outcome(arena, error);
}

// (watch). All are zero for one that is not open.
static Variant count_items(Arena *arena, const Variant *const *arguments) {
  (void)arena;
  size_t items = 0, pending = 0, failing = 0;
  mcp_watch_counts(watch_of(arguments[0]), &items, &pending, &failing, NULL);
  Variant counts = variant_dictionary();
  dictionary_set(&counts, "items", variant_int((int64_t)items));
  dictionary_set(&counts, "pending", variant_int((int64_t)pending));
  dictionary_set(&counts, "failing", variant_int((int64_t)failing));
  return counts;
}

const Method methods[] = {
    {"identify_load", 1, identify_load},
    {"open_client", 5, open_client},
    {"close_client", 1, close_client},
    {"poll_client", 1, poll_client},
    {"retry_now", 1, retry_now},
    {"request", 5, request},
    {"sign_in", 2, sign_in},
    {"sign_out", 2, sign_out},
    {"open_watch", 4, open_watch},
    {"close_watch", 1, close_watch},
    {"edit_watch", 3, edit_watch},
    {"count_items", 1, count_items},
    {0},
};

// The library is linked in statically, so this closes no other plugin's clients.
void methods_shut_down(void) {
  mcp_shutdown(MCP_FOREVER);
  load_id = 0;
}
