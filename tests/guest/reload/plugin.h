/* What the editor in editor.c knows of a plugin. It finds one of these under the name "plugin". */
#ifndef PLUGIN_H
#define PLUGIN_H
#include <stdbool.h>

typedef struct plugin_api {
  /* Follows the board at this URL, or on stdio if it is NULL. */
  bool (*start)(const char *url);
  /* Changes the board, and waits until the plugin's callback has refetched it. */
  bool (*see_a_change)(void);
  /* Makes the other kinds of call once each. `refusing_url` is a server that no request can reach. */
  bool (*try_the_rest)(const char *refusing_url);
  /* After this the plugin may be unloaded. */
  bool (*stop)(void);
} plugin_api;
#endif
