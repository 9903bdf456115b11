/* mcp-tail follows an MCP server and prints each change. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "arguments.h"
#include "escape.h"
#include "format.h"
#include "sign_in.h"
#include "stop.h"

typedef struct tail {
  arguments args;
  const format *print;
  mcp_client client;
  mcp_sub watch;
  bool was_synced;
  long changes;
  int write_error; /* the errno that ended the output */
} tail;

static void complain(const char *context, const char *message) {
  fprintf(stderr, "mcp-tail: %s", context);
  write_text(stderr, message);
  fputc('\n', stderr);
}

static void on_log(void *user, mcp_log_level level, const char *line) {
  (void)user, (void)level;
  complain("", line);
}

/* The library's warnings are for a server's author, such as that a change came unannounced. Being offline is an event,
 * and the server's own log is for --verbose. */
static void on_warning(void *user, mcp_log_level level, const char *line) {
  static const char *const shown_elsewhere[] = {"a watch is offline", "server: "};
  for (size_t i = 0; i < sizeof shown_elsewhere / sizeof *shown_elsewhere; i++) {
    if (strncmp(line, shown_elsewhere[i], strlen(shown_elsewhere[i])) == 0) return;
  }
  on_log(user, level, line);
}

static bool flush(tail *self) {
  if (!self->write_error && (fflush(stdout) != 0 || ferror(stdout))) self->write_error = errno;
  return !self->write_error;
}

static void describe_server(const mcp_item *server, bool json) {
  const char *labels[] = {"name", "kind", "url", "command"};
  const char *values[] = {server->name, server->kind, server->uri, server->data};
  for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
    if (!values[i]) continue;
    if (json) printf("%c\"%s\":", i ? ',' : '{', labels[i]);
    if (!json && i) putchar('\t');
    (json ? write_json_string : write_text)(stdout, values[i]);
  }
  if (json) putchar('}');
}

static mcp_status list_servers(tail *self, mcp_error **err) {
  mcp_result *servers;
  mcp_status status = mcp_config_servers_in(self->args.config, self->args.client.workspace_folder, &servers, err);
  for (size_t i = 0; status == MCP_OK && i < servers->count; i++) {
    if (self->args.verbose) {
      describe_server(servers->items[i], self->args.json);
    } else {
      (self->args.json ? write_json_string : write_text)(stdout, servers->items[i]->name);
    }
    putchar('\n');
  }
  mcp_result_free(servers);
  return status;
}

static mcp_status open_client(tail *self, mcp_error **err) {
  const arguments *args = &self->args;
  mcp_client_options options = args->client;
  options.on_log = args->verbose ? on_log : on_warning;
  options.log_level = args->verbose ? MCP_LOG_DEBUG : MCP_LOG_WARN;
  if (args->config) return mcp_client_open_config(args->config, args->target, &options, &self->client, err);
  if (args->command) return mcp_client_open_stdio(args->command, &options, &self->client, err);
  return mcp_client_open_http(args->target, &options, &self->client, err);
}

typedef mcp_status list_fn(mcp_client, const mcp_call_options *, mcp_result **, mcp_error **);

/* A list that the server does not serve is no failure. */
static mcp_status probe(list_fn *list, mcp_client client, const mcp_call_options *options, bool *served,
                        mcp_error **err) {
  enum { METHOD_NOT_FOUND = -32601 };
  mcp_result *listing;
  mcp_status status = list(client, options, &listing, err);
  mcp_result_free(listing);
  *served = status == MCP_OK;
  if (status != MCP_REJECTED || (*err)->rpc_code != METHOD_NOT_FOUND) return status;
  mcp_error_free(*err);
  *err = NULL;
  return MCP_OK;
}

/* A watch would try for ever. Asking first turns a wrong address or token into an exit code. */
static mcp_status start_watch(tail *self, mcp_error **err) {
  mcp_call_options options = {.size = sizeof options, .timeout_ms = self->args.timeout_ms};
  mcp_result *info;
  mcp_status status = mcp_server_info(self->client, &options, &info, err);
  if (status != MCP_OK) return status;
  self->print->connected(info->server);
  mcp_result_free(info);
  flush(self);

  mcp_filter filter = self->args.chosen;
  mcp_watch_options watch = self->args.watch;
  /* Only the contents tell whether a change came unannounced, so they are fetched even if they are not shown. */
  watch.fetch = true;
  const char *lists[3], *any_uri = "";
  if (list_names(&filter, lists) + filter.uri_count == 0) {
    status = probe(mcp_list_tools, self->client, &options, &filter.tools_list_changed, err);
    if (!status) status = probe(mcp_list_prompts, self->client, &options, &filter.prompts_list_changed, err);
    if (!status) status = probe(mcp_list_resources, self->client, &options, &filter.resources_list_changed, err);
    watch.prefixes = &any_uri;
    watch.prefix_count = filter.resources_list_changed;
  }
  return status == MCP_OK ? mcp_watch(self->client, &filter, &watch, &self->watch, err) : status;
}

static mcp_status report_synced(tail *self, mcp_error **err) {
  mcp_filter *pushed = NULL, *polled = NULL;
  mcp_status status = mcp_sub_honored(self->watch, &pushed, err);
  if (status == MCP_OK) status = mcp_watch_polled(self->watch, &polled, err);
  if (status == MCP_OK) self->print->synced(pushed, polled);
  mcp_filter_free(pushed);
  mcp_filter_free(polled);
  self->was_synced = true;
  return status;
}

static void report_item(tail *self, const mcp_event *event) {
  mcp_event shown = *event;
  if (!self->args.watch.fetch) shown.result = NULL, shown.error = NULL;
  if (!event->resync) {
    self->changes++;
    self->print->item(event->kind == MCP_EVENT_RESOURCE_REMOVED ? "removed" : "changed", &shown);
  } else if (self->was_synced) {
    self->print->item("resync", &shown);
  } else if (self->args.watch.fetch) {
    self->print->item("initial", &shown);
  }
}

/* The watch goes on whatever comes of it, since the user may yet sign in elsewhere. */
static void sign_in_again(tail *self) {
  mcp_error *error;
  if (sign_in(self->client, &error) != MCP_OK && error->status != MCP_CANCELLED) complain("", error->message);
  mcp_error_free(error);
}

static mcp_status report(tail *self, const mcp_event *event, mcp_error **err) {
  if (event->kind == MCP_EVENT_SYNCED) return report_synced(self, err);
  if (event->kind == MCP_EVENT_OFFLINE) {
    self->print->offline(event->error);
    if (should_sign_in(event->error) && flush(self)) sign_in_again(self);
  } else if (event->uri || list_name(event->kind)) {
    report_item(self, event);
  }
  return MCP_OK;
}

static mcp_status follow(tail *self, mcp_error **err) {
  mcp_status status = open_client(self, err);
  if (status != MCP_OK) return status;
  if (!close_when_stopped(self->client)) {
    perror("mcp-tail: cannot prepare for Ctrl-C");
    exit(EXIT_FAILURE);
  }
  status = start_watch(self, err);
  if (should_sign_in(*err)) {
    mcp_error_free(*err);
    status = sign_in(self->client, err);
    if (status == MCP_OK) status = start_watch(self, err);
  }
  while (status == MCP_OK && flush(self) && (!self->args.count || self->changes < self->args.count)) {
    mcp_event *event;
    status = mcp_sub_next(self->watch, MCP_FOREVER, &event, err);
    if (status == MCP_OK) status = report(self, event, err);
    mcp_event_free(event);
  }
  return status;
}

static mcp_status sign_out(tail *self, mcp_error **err) {
  mcp_call_options options = {.size = sizeof options, .timeout_ms = self->args.timeout_ms};
  mcp_status status = open_client(self, err);
  return status == MCP_OK ? mcp_sign_out(self->client, &options, err) : status;
}

static int exit_code(mcp_status status) {
  switch (status) {
  case MCP_OK:
  case MCP_CANCELLED: return EXIT_SUCCESS;
  case MCP_INVALID: return EXIT_USAGE;
  case MCP_UNREACHABLE:
  case MCP_TIMEOUT:
  case MCP_LOST: return EXIT_UNREACHABLE;
  case MCP_UNAUTHORIZED: return EXIT_UNAUTHORIZED;
  case MCP_PROTOCOL:
  case MCP_UNSUPPORTED: return EXIT_NOT_MCP;
  default: return EXIT_FAILURE;
  }
}

int main(int argc, char **argv) {
  static tail self;
  parse_arguments(argc, argv, &self.args);
  self.print = self.args.json ? &JSON_FORMAT : &TEXT_FORMAT;

  mcp_error *error = NULL;
  int code = exit_code((self.args.list ? list_servers : self.args.sign_out ? sign_out : follow)(&self, &error));
  stop_library();
  if (code != EXIT_SUCCESS) complain("", error->message);
  if (error && error->needs_sign_in && !should_sign_in(error)) complain("", "run it once at a terminal to sign in");
  mcp_error_free(error);

  if (flush(&self) || self.write_error == EPIPE) return code;
  errno = self.write_error;
  perror("mcp-tail: cannot write");
  return EXIT_FAILURE;
}
