/* A host, its server and the server's child, chosen by the first argument. The server stays when its stdin closes. */
#include <mcp_listen.h>
#include <string.h>
#include <windows.h>

#include "expect.h"

static DWORD grandchild_id;

static void be_the_server(const char *self, const char *hosts_event) {
  SetEvent((HANDLE)(uintptr_t)strtoull(hosts_event, NULL, 10));
  char line[] = "tree grandchild";
  STARTUPINFOA startup = {.cb = sizeof startup};
  PROCESS_INFORMATION started;
  EXPECT(CreateProcessA(self, line, NULL, NULL, FALSE, DETACHED_PROCESS, NULL, NULL, &startup, &started));
  fprintf(stderr, "grandchild %lu\n", started.dwProcessId);
  fflush(stderr);
}

static void on_log(void *user, mcp_log_level level, const char *line) {
  (void)user, (void)level;
  sscanf(line, "stderr: grandchild %lu", &grandchild_id);
}

static void be_the_host(const char *self) {
  SECURITY_ATTRIBUTES inheritable = {.nLength = sizeof inheritable, .bInheritHandle = TRUE};
  HANDLE event = CreateEventA(&inheritable, TRUE, FALSE, NULL);
  char event_number[24];
  snprintf(event_number, sizeof event_number, "%llu", (unsigned long long)(uintptr_t)event);

  const char *command[] = {self, "server", event_number, NULL};
  mcp_client_options options = {.size = sizeof options, .callbacks = MCP_CALLBACKS_PUMP, .on_log = on_log};
  mcp_filter filter = {.tools_list_changed = true};
  mcp_client client;
  mcp_sub watch;
  EXPECT(mcp_client_open_stdio(command, &options, &client, NULL) == MCP_OK);
  EXPECT(mcp_watch(client, &filter, NULL, &watch, NULL) == MCP_OK);
  while (!grandchild_id) EXPECT(mcp_client_poll(client, PATIENCE_MS, 1, NULL) == MCP_OK);
  HANDLE grandchild = OpenProcess(SYNCHRONIZE, FALSE, grandchild_id);
  EXPECT(WaitForSingleObject(grandchild, 0) == WAIT_TIMEOUT);

  mcp_client_close(client);
  EXPECT(mcp_shutdown(PATIENCE_MS) == MCP_OK);
  if (WaitForSingleObject(grandchild, PATIENCE_MS) == WAIT_OBJECT_0) puts("the grandchild was stopped");
  if (WaitForSingleObject(event, 0) == WAIT_TIMEOUT) puts("the host's event was out of reach");
}

int main(int argc, char **argv) {
  if (argc == 1) {
    be_the_host(argv[0]);
    return 0;
  }
  if (strcmp(argv[1], "server") == 0) be_the_server(argv[0], argv[2]);
  Sleep(2 * PATIENCE_MS);
}
