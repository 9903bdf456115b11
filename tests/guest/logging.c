/* The log callback. */
#include "support/recorders.h"

typedef struct log_record {
  atomic_int at_level[MCP_LOG_DEBUG + 1];
  atomic_int stderr_lines, last_number, dropped, drop_notices, thread;
  atomic_bool held, closed;
} log_record;

static log_record logged;

/* Expects the server's stderr to be what `seq` prints. */
static void record_line(void *user, mcp_log_level level, const char *line) {
  log_record *self = user;
  CHECK(!self->closed);
  CHECK(level >= MCP_LOG_ERROR && level <= MCP_LOG_DEBUG);
  self->thread = gettid();
  self->at_level[level]++;
  if (strstr(line, "stderr: ") == line) {
    CHECK_EQ(level, MCP_LOG_INFO);
    int number = (int)number_after(line, "stderr: ", 10);
    CHECK(number > self->last_number && number <= self->stderr_lines + self->dropped + 1);
    self->last_number = number;
    self->stderr_lines++;
  } else if (strstr(line, " log lines were dropped")) {
    CHECK_EQ(level, MCP_LOG_WARN);
    self->drop_notices++;
    self->dropped += atoi(line);
  }
  EVENTUALLY(!self->held);
}

static void record_close(void *user) { ((log_record *)user)->closed = true; }

static mcp_client open_logged(const char *script, mcp_log_level level) {
  mcp_client_options options = variant_options();
  options.on_log = record_line;
  options.on_close = record_close;
  options.user = &logged;
  options.log_level = level;
  mcp_client client = open_script_with(script, options);
  CHECK_OK(read_board(client));
  return client;
}

#define LOGS_THREE_LINES "seq 3 >&2; " SERVES

TEST_EACH(the_servers_stderr_comes_line_by_line_where_the_mode_says, EVERY_MODE) {
  mcp_client client = open_logged(LOGS_THREE_LINES, MCP_LOG_DEFAULT);
  AWAIT(client, logged.stderr_lines == 3);
  check_callback_thread(logged.thread);
  mcp_client_close(client);
  CHECK_EQ(logged.at_level[MCP_LOG_DEBUG], 0);
}

TEST(the_debug_level_adds_lines) {
  open_logged(LOGS_THREE_LINES, MCP_LOG_DEBUG);
  EVENTUALLY(logged.stderr_lines == 3 && logged.at_level[MCP_LOG_DEBUG] > 0);
}

TEST_EACH(lines_below_the_level_are_left_out, "inline") {
  mcp_client client = open_logged(LOGS_THREE_LINES, MCP_LOG_WARN);
  CHECK_STATUS(call_tool(client, "exit", NULL), MCP_LOST);
  mcp_client_close(client);
  CHECK_EQ(logged.at_level[MCP_LOG_INFO] + logged.at_level[MCP_LOG_DEBUG], 0);
}

TEST_EACH(waiting_lines_are_capped_and_the_dropped_ones_are_counted, "pump") {
  enum { LINES = 50000, CAP = 1024 };
  mcp_client client = open_logged("seq 50000 >&2; " SERVES, MCP_LOG_INFO);
  CHECK_OK(mcp_client_poll(client, 0, 0, NULL));
  CHECK_EQ(logged.at_level[MCP_LOG_INFO], CAP);
  CHECK_EQ(logged.drop_notices, 1);
  AWAIT(client, logged.stderr_lines + logged.dropped >= LINES);
  CHECK_THAT(logged.stderr_lines + logged.dropped, <, LINES + 10); /* The library's own lines count too. */
}

TEST(a_log_callback_that_blocks_holds_up_neither_the_server_nor_events) {
  logged.held = true;
  static listener heard;
  follow_into_callback(&heard, open_logged("seq 50000 >&2; " SERVES, MCP_LOG_INFO), NULL);
  logged.held = false;
  EVENTUALLY(logged.dropped > 0);
}

TEST_EACH(no_line_comes_after_the_close, EVERY_MODE) {
  mcp_client client = open_logged("\"$0\"; seq 1000 >&2", MCP_LOG_DEBUG);
  mcp_client_close(client);
  CHECK(logged.closed);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
}

TEST(without_a_log_callback_the_servers_stderr_goes_nowhere) {
  mcp_client client = open_script(LOGS_THREE_LINES);
  CHECK_STATUS(call_tool(client, "exit", NULL), MCP_LOST);
  CHECK_OK(mcp_shutdown(PATIENCE_MS));
  CHECK_EQ(lseek(STDERR_FILENO, 0, SEEK_END), 0);
}
