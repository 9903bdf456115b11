#ifndef MCP_TAIL_MEMORY_H
#define MCP_TAIL_MEMORY_H

#include <stdio.h>
#include <stdlib.h>

/* A zeroed array, which may be empty. Exits if there is no memory. */
static inline void *allocate(size_t count, size_t size) {
  void *array = calloc(count + 1, size);
  if (!array) {
    perror("mcp-tail");
    exit(EXIT_FAILURE);
  }
  return array;
}

#endif
