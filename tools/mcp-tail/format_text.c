#include <string.h>
#include <time.h>

#include "escape.h"
#include "format.h"

enum { MAX_URIS_SHOWN = 10 };
static const char INDENT[] = "    ";

static void begin_line(const char *what) {
  char clock[sizeof "23:59:59"];
  time_t now = time(NULL);
  strftime(clock, sizeof clock, "%H:%M:%S", localtime(&now));
  printf("%s %-9s ", clock, what);
}

static void print_after(const char *prefix, const char *text) {
  fputs(prefix, stdout);
  write_text(stdout, text);
}

static void connected(const mcp_server *server) {
  begin_line("connected");
  write_text(stdout, server->name ? server->name : "a server with no name");
  if (server->version) print_after(" ", server->version);
  print_after(", revision ", server->revision);
  putchar('\n');
}

static void print_items(const char *how, const mcp_filter *items) {
  const char *lists[3];
  size_t list_count = list_names(items, lists), printed = 0;
  begin_line(how);
  for (size_t i = 0; i < list_count; i++) printf("%s%s list", printed++ ? ", " : "", lists[i]);
  for (size_t i = 0; i < items->uri_count && i < MAX_URIS_SHOWN; i++)
    print_after(printed++ ? ", " : "", items->uris[i]);
  if (items->uri_count > MAX_URIS_SHOWN) printf(" and %lu more", (unsigned long)items->uri_count - MAX_URIS_SHOWN);
  puts(printed ? "" : "nothing");
}

static void synced(const mcp_filter *pushed, const mcp_filter *polled) {
  print_items("pushed", pushed);
  print_items("polled", polled);
}

static void offline(const mcp_error *why) {
  begin_line("offline");
  write_text(stdout, why->message);
  putchar('\n');
}

static void print_indented(const char *text, size_t size) {
  for (const char *end = text + size; text < end;) {
    const char *newline = memchr(text, '\n', (size_t)(end - text));
    size_t length = (size_t)((newline ? newline : end) - text);
    bool ends_in_crlf = newline && length && newline[-1] == '\r';
    fputs(INDENT, stdout);
    write_escaped(stdout, text, length - ends_in_crlf);
    putchar('\n');
    text += length + (newline != NULL);
  }
}

static void print_entry(const mcp_item *entry) {
  const char *label = entry->uri ? entry->uri : entry->name;
  if (entry->data && entry->is_text) {
    print_indented(entry->data, entry->size);
  } else if (entry->data) {
    printf("%s(%lu bytes)\n", INDENT, (unsigned long)entry->size);
  } else if (label) {
    print_indented(label, strlen(label));
  }
}

static void item(const char *what, const mcp_event *event) {
  begin_line(what);
  if (event->uri) {
    write_text(stdout, event->uri);
  } else {
    printf("%s list", list_name(event->kind));
  }
  if (event->error) print_after(", which cannot be read: ", event->error->message);
  putchar('\n');
  for (size_t i = 0; event->result && i < event->result->count; i++) print_entry(event->result->items[i]);
}

const format TEXT_FORMAT = {connected, synced, offline, item};
