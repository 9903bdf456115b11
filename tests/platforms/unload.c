/* Loads a DLL that holds the library, uses it, shuts it down and frees it. Prints whether it is still mapped. */
#include <mcp_listen.h>
#include <windows.h>

#include "expect.h"

#define FROM(module, function) ((__typeof__(&function))(void (*)(void))GetProcAddress(module, #function))

int main(int argc, char **argv) {
  EXPECT(argc == 3);
  HMODULE module = LoadLibraryA(argv[1]);
  EXPECT(module);
  const char *command[] = {argv[2], NULL};
  mcp_client client;
  mcp_result *tools;
  EXPECT(FROM(module, mcp_client_open_stdio)(command, NULL, &client, NULL) == MCP_OK);
  EXPECT(FROM(module, mcp_list_tools)(client, NULL, &tools, NULL) == MCP_OK);
  FROM(module, mcp_result_free)(tools);
  EXPECT(FROM(module, mcp_shutdown)(PATIENCE_MS) == MCP_OK);
  EXPECT(FreeLibrary(module));
  puts(GetModuleHandleA(argv[1]) ? "mapped" : "unmapped");
}
