// The static methods of McpNative, the class through which the addon's scripts reach the library.
#pragma once

#include "convert.h"

typedef struct {
  const char *name;
  int argument_count;
  // One that can fail gives a dictionary, with "error" if it has.
  Variant (*run)(Arena *arena, const Variant *const *arguments);
} Method;

// Ends with a row that has no name.
extern const Method methods[];

// Closes every client, and waits until no thread is left in the code that is about to be unloaded.
void methods_shut_down(void);
