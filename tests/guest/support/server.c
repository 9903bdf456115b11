#include "server.h"

#include "harness.h"

const char *board_url(void) {
  static char url[128];
  if (*url) return url;
  FILE *server = popen("'" BOARD_SERVER "' --http 0 2>/dev/null &", "r");
  CHECK(server && fscanf(server, "%127s", url) == 1);
  pclose(server);
  return url;
}
