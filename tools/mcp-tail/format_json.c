#include <time.h>

#include "escape.h"
#include "format.h"

static void begin_line(const char *event) {
  char stamp[sizeof "2026-07-28T23:59:59Z"];
  time_t now = time(NULL);
  strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", gmtime(&now));
  printf("{\"time\":\"%s\",\"event\":\"%s\"", stamp, event);
}

static void end_line(void) { puts("}"); }

static void print_field(const char *name, const char *value) {
  printf(",\"%s\":", name);
  write_json_string(stdout, value);
}

static void print_array(const char *const *strings, size_t count) {
  putchar('[');
  for (size_t i = 0; i < count; i++) {
    if (i) putchar(',');
    write_json_string(stdout, strings[i]);
  }
  putchar(']');
}

static void print_items(const char *how, const mcp_filter *items) {
  const char *lists[3];
  printf(",\"%s\":{\"lists\":", how);
  print_array(lists, list_names(items, lists));
  fputs(",\"uris\":", stdout);
  print_array(items->uris, items->uri_count);
  putchar('}');
}

static void print_error(const mcp_error *error) {
  print_field("status", mcp_status_name(error->status));
  print_field("error", error->message);
}

static void connected(const mcp_server *server) {
  begin_line("connected");
  print_field("name", server->name);
  print_field("version", server->version);
  print_field("revision", server->revision);
  end_line();
}

static void synced(const mcp_filter *pushed, const mcp_filter *polled) {
  begin_line("synced");
  print_items("pushed", pushed);
  print_items("polled", polled);
  end_line();
}

static void offline(const mcp_error *why) {
  begin_line("offline");
  print_error(why);
  end_line();
}

static void item(const char *what, const mcp_event *event) {
  begin_line(what);
  if (event->uri) {
    print_field("uri", event->uri);
  } else {
    print_field("list", list_name(event->kind));
  }
  if (event->error) print_error(event->error);
  const char *json = event->result ? mcp_result_json(event->result) : NULL;
  if (json) {
    fputs(",\"result\":", stdout);
    write_json(stdout, json);
  }
  end_line();
}

const format JSON_FORMAT = {connected, synced, offline, item};
