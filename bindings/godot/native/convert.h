// Turns the library's structs into dictionaries, and dictionaries into its options. The keys are the fields' names.
#pragma once

#include "declarations.h"
#include "variant.h"

// The memory for one call's arguments, and the first thing that was wrong with them. It starts as all zeros.
typedef struct {
  struct Block *blocks;
  char problem[200];
} Arena;

void arena_free(Arena *arena);
// Only the first problem is kept.
void arena_complain(Arena *arena, const char *subject, const char *predicate);

// Each of these gives NULL for nil. After a problem, in which `name` stands, what they give must not be used.
const char *to_text(Arena *arena, const Variant *value, const char *name);
// Ends with a NULL.
const char **to_texts(Arena *arena, const Variant *array, const char *name, size_t *count);
void *to_struct(Arena *arena, const Variant *dictionary, const char *name, const Layout *layout);

// Nil for NULL. A field that is NULL is left out.
Variant from_struct(const void *source, const Layout *layout);
