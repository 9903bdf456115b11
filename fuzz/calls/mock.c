#include "mock.h"

#include <arpa/inet.h>
#include <assert.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STAMP "\"_meta\":{\"io.modelcontextprotocol/subscriptionId\":%ld}"
#define NOTIFY(method, params) \
  "data: {\"jsonrpc\":\"2.0\",\"method\":\"notifications/" method "\",\"params\":{" params STAMP "}}\n\n"

enum { WORKERS = 24, UPDATES = 12, LONGEST_REQUEST = 16 << 10 };

/* One result that suits every method. */
static const char ANY_RESULT[] =
    "\"result\":{\"ttlMs\":5,\"protocolVersion\":\"2025-11-25\",\"supportedVersions\":[\"2026-07-28\"],"
    "\"capabilities\":{\"tools\":{\"listChanged\":true},\"resources\":{\"subscribe\":true}},"
    "\"contents\":[{\"uri\":\"a://0\",\"blob\":\"AAE=\"}],\"content\":[{\"type\":\"text\",\"text\":\"done\"}],"
    "\"tools\":[{\"name\":\"tool\",\"inputSchema\":{}}]}";
static const char ASKS_FOR_INPUT[] =
    "\"result\":{\"resultType\":\"input_required\",\"inputRequests\":{\"q\":{\"method\":\"elicitation/create\"}}}";

static int listening;

__attribute__((format(printf, 2, 3))) static void say(int peer, const char *format, ...) {
  char text[1024];
  va_list arguments;
  va_start(arguments, format);
  int size = vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  send(peer, text, (size_t)size, MSG_NOSIGNAL);
}

static long number_after(const char *text, const char *label) {
  const char *found = strstr(text, label);
  return found ? atol(found + strlen(label)) : 0;
}

static bool read_request(int peer, char *request) {
  for (size_t size = 0;;) {
    ssize_t more = recv(peer, request + size, LONGEST_REQUEST - 1 - size, 0);
    if (more <= 0) return false;
    request[size += (size_t)more] = '\0';
    const char *head_end = strstr(request, "\r\n\r\n");
    if (head_end && (long)strlen(head_end + 4) >= number_after(request, "\r\ncontent-length:")) return true;
  }
}

static void answer(int peer, int http_status, long id, const char *outcome) {
  char body[768];
  int size = snprintf(body, sizeof body, "{\"jsonrpc\":\"2.0\",\"id\":%ld,%s}", id, outcome);
  say(peer, "HTTP/1.1 %d -\r\nContent-Type: application/json\r\nMcp-Session-Id: 1\r\nContent-Length: %d\r\n\r\n%s",
      http_status, size, body);
}

static void stream(int peer, long id) {
  say(peer, "HTTP/1.1 200 -\r\nContent-Type: text/event-stream\r\n\r\n");
  say(peer,
      NOTIFY("subscriptions/acknowledged",
             "\"notifications\":{\"toolsListChanged\":true,\"resourceSubscriptions\":[\"a://0\"]},"),
      id);
  say(peer, NOTIFY("tools/list_changed", ""), id);
  for (int i = 0; i < UPDATES && poll(&(struct pollfd){peer, POLLIN, 0}, 1, i / 4) == 0; i++) {
    say(peer, NOTIFY("resources/updated", "\"uri\":\"a://0/%d\","), i % 5, id);
  }
}

/* Gives whether the connection stays open. */
static bool serve(int peer, const char *request) {
  long id = number_after(request, "\"id\":");
  bool is_older = strstr(request, " /older ");
  if (is_older && !strstr(request, "mcp-session-id:") && !strstr(request, "\"initialize\"")) {
    answer(peer, 400, 0, "\"error\":{\"code\":-32000}");
  } else if (strstr(request, "GET /") == request || strstr(request, "subscriptions/listen")) {
    if (!strstr(request, "stall")) stream(peer, id);
    if (strstr(request, "finish")) say(peer, "data: {\"jsonrpc\":\"2.0\",\"id\":%ld,\"result\":{}}\n\n", id);
  } else if (strstr(request, "junk")) {
    answer(peer, 200, id, "}");
  } else if (strstr(request, "refuse")) {
    answer(peer, 200, id, "\"error\":{\"code\":-32603,\"message\":\"no\",\"data\":[1]}");
  } else if (strstr(request, "missing")) {
    answer(peer, 404, id, "\"error\":{\"code\":-32002}");
  } else if (strstr(request, "deny")) {
    answer(peer, 401, id, "\"error\":{\"code\":1}");
  } else if (!strstr(request, "stall") && !strstr(request, "drop")) {
    answer(peer, id ? 200 : 202, id, strstr(request, "ask") ? ASKS_FOR_INPUT : ANY_RESULT);
  }
  return !strstr(request, "drop");
}

static void *work(void *unused) {
  char request[LONGEST_REQUEST];
  for (int peer; (peer = accept4(listening, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(peer)) {
    /* Closing with a reset leaves no port in TIME_WAIT, of which a long run would use up all. */
    setsockopt(peer, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    while (read_request(peer, request) && serve(peer, request)) continue;
  }
  return unused;
}

const char *mock_url(bool older) {
  static char urls[2][48];
  if (*urls[0]) return urls[older];
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  socklen_t size = sizeof address;
  listening = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  bool failed = bind(listening, (struct sockaddr *)&address, size) || listen(listening, SOMAXCONN) ||
                getsockname(listening, (struct sockaddr *)&address, &size);
  for (int i = 0; i < WORKERS && !failed; i++) failed = pthread_create(&(pthread_t){0}, NULL, work, NULL);
  assert(!failed);
  for (int i = 0; i < 2; i++) {
    snprintf(urls[i], sizeof urls[i], "http://127.0.0.1:%d/%s", ntohs(address.sin_port), i ? "older" : "current");
  }
  return urls[older];
}
