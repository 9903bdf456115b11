#include "convert.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Block {
  struct Block *next;
  uint64_t memory[];
};

#define AT(type, base, offset) (*(type *)((char *)(base) + (offset)))

void arena_free(Arena *arena) {
  while (arena->blocks) {
    struct Block *block = arena->blocks;
    arena->blocks = block->next;
    free(block);
  }
}

void arena_complain(Arena *arena, const char *subject, const char *predicate) {
  if (!*arena->problem) snprintf(arena->problem, sizeof arena->problem, "%.100s %s", subject, predicate);
}

// Zeroed memory for one more element than `count`, which ends a text or a list.
static void *allocate(Arena *arena, size_t count, size_t size) {
  struct Block *block = calloc(1, sizeof *block + (count + 1) * size);
  if (!block) {
    arena_complain(arena, "an argument", "does not fit in memory");
    return NULL;
  }
  block->next = arena->blocks;
  arena->blocks = block;
  return block->memory;
}

static bool is_nil(const Variant *value) { return variant_type(value) == GDEXTENSION_VARIANT_TYPE_NIL; }

// Whether there is a value to convert. Nil is no value, and no problem either.
static bool is_given(Arena *arena, const Variant *value, bool has_its_type, const char *name, const char *predicate) {
  if (!has_its_type && !is_nil(value)) arena_complain(arena, name, predicate);
  return has_its_type;
}

static bool is_given_dictionary(Arena *arena, const Variant *value, const char *name) {
  bool is_dictionary = variant_type(value) == GDEXTENSION_VARIANT_TYPE_DICTIONARY;
  return is_given(arena, value, is_dictionary, name, "must be a Dictionary");
}

const char *to_text(Arena *arena, const Variant *value, const char *name) {
  if (!is_given(arena, value, variant_is_text(value), name, "must be text")) return NULL;
  size_t length = variant_to_utf8(value, NULL, 0);
  char *text = allocate(arena, length, 1);
  if (text) variant_to_utf8(value, text, length);
  return text;
}

const char **to_texts(Arena *arena, const Variant *array, const char *name, size_t *count) {
  GDExtensionVariantType type = variant_type(array);
  bool is_array = type == GDEXTENSION_VARIANT_TYPE_ARRAY || type == GDEXTENSION_VARIANT_TYPE_PACKED_STRING_ARRAY;
  if (!is_given(arena, array, is_array, name, "must be an array of text")) return NULL;
  *count = (size_t)variant_size(array);
  const char **texts = allocate(arena, *count, sizeof *texts);
  for (size_t index = 0; texts && index < *count; index++) {
    Variant element = array_get(array, (int64_t)index);
    texts[index] = to_text(arena, &element, name);
    variant_destroy(element);
  }
  return texts;
}

static const uint8_t *to_bytes(Arena *arena, const Variant *array, const char *name, size_t *count) {
  bool is_bytes = variant_type(array) == GDEXTENSION_VARIANT_TYPE_PACKED_BYTE_ARRAY;
  if (!is_given(arena, array, is_bytes, name, "must be a PackedByteArray")) return NULL;
  *count = (size_t)variant_size(array);
  uint8_t *bytes = allocate(arena, *count, 1);
  for (size_t index = 0; bytes && index < *count; index++) {
    Variant element = array_get(array, (int64_t)index);
    bytes[index] = (uint8_t)variant_to_int(&element);
    variant_destroy(element);
  }
  return bytes;
}

// Every struct of a name and a value has the layout of mcp_header.
static const mcp_header *to_pairs(Arena *arena, const Variant *dictionary, const char *name, size_t *count) {
  if (!is_given_dictionary(arena, dictionary, name)) return NULL;
  Variant keys = dictionary_keys(dictionary);
  *count = (size_t)variant_size(&keys);
  mcp_header *pairs = allocate(arena, *count, sizeof *pairs);
  for (size_t index = 0; pairs && index < *count; index++) {
    Variant key = array_get(&keys, (int64_t)index), value = variant_get(dictionary, &key);
    pairs[index] = (mcp_header){to_text(arena, &key, name), to_text(arena, &value, name)};
    variant_destroy(key);
    variant_destroy(value);
  }
  variant_destroy(keys);
  return pairs;
}

static int64_t to_int(Arena *arena, const Variant *value, const char *name, int64_t least, int64_t most) {
  if (!is_given(arena, value, variant_type(value) == GDEXTENSION_VARIANT_TYPE_INT, name, "must be an int")) return 0;
  int64_t number = variant_to_int(value);
  if (number < least || number > most) arena_complain(arena, name, "is out of range");
  return number;
}

static bool to_bool(Arena *arena, const Variant *value, const char *name) {
  bool is_bool = variant_type(value) == GDEXTENSION_VARIANT_TYPE_BOOL;
  return is_given(arena, value, is_bool, name, "must be a bool") && variant_to_int(value);
}

static void set_field(Arena *arena, void *target, const Field *field, const Variant *value) {
  const char *name = field->name;
  void *place = (char *)target + field->offset;
  size_t *count = &AT(size_t, target, field->count_offset);
  switch (field->kind) {
  case FIELD_BOOL:
    *(bool *)place = to_bool(arena, value, name);
    break;
  case FIELD_INT32:
    *(int32_t *)place = (int32_t)to_int(arena, value, name, INT32_MIN, INT32_MAX);
    break;
  case FIELD_INT64:
    *(int64_t *)place = to_int(arena, value, name, INT64_MIN, INT64_MAX);
    break;
  case FIELD_UINT64:
    *(uint64_t *)place = (uint64_t)to_int(arena, value, name, 0, INT64_MAX);
    break;
  case FIELD_SIZE:
    *(size_t *)place = (size_t)to_int(arena, value, name, 0, PTRDIFF_MAX);
    break;
  case FIELD_TEXT:
    *(const void **)place = to_text(arena, value, name);
    break;
  case FIELD_STRUCT:
    *(const void **)place = to_struct(arena, value, name, field->layout);
    break;
  case FIELD_BYTES:
    *(const void **)place = to_bytes(arena, value, name, count);
    break;
  case FIELD_TEXTS:
    *(const void **)place = to_texts(arena, value, name, count);
    break;
  case FIELD_PAIRS:
    *(const void **)place = to_pairs(arena, value, name, count);
    break;
  case FIELD_STRUCTS:
    arena_complain(arena, name, "cannot be set from a script");
    break;
  }
}

void *to_struct(Arena *arena, const Variant *dictionary, const char *name, const Layout *layout) {
  if (!is_given_dictionary(arena, dictionary, name)) return NULL;
  void *target = allocate(arena, 0, layout->size);
  if (!target) return NULL;
  if (layout->starts_with_size) *(size_t *)target = layout->size;

  Variant keys = dictionary_keys(dictionary);
  for (int64_t index = 0, count = variant_size(&keys); index < count; index++) {
    Variant key = array_get(&keys, index), value = variant_get(dictionary, &key);
    const char *wanted = to_text(arena, &key, "an option's name");
    const Field *field = layout->fields;
    while (field->name && !(wanted && strcmp(field->name, wanted) == 0)) field++;
    if (field->name) {
      set_field(arena, target, field, &value);
    } else {
      arena_complain(arena, wanted ? wanted : "null", "is not an option");
    }
    variant_destroy(key);
    variant_destroy(value);
  }
  variant_destroy(keys);
  return target;
}

static Variant get_array(const void *elements, size_t count, const Field *field) {
  if (field->kind == FIELD_BYTES) return variant_bytes(elements, count);
  Variant array = variant_array();
  for (size_t index = 0; index < count; index++) {
    const void *element = ((const void *const *)elements)[index];
    array_append(&array, field->layout ? from_struct(element, field->layout) : variant_text(element));
  }
  return array;
}

static Variant get_field(const void *source, const Field *field) {
  const void *place = (const char *)source + field->offset;
  switch (field->kind) {
  case FIELD_BOOL:
    return variant_bool(*(const bool *)place);
  case FIELD_INT32:
    return variant_int(*(const int32_t *)place);
  case FIELD_INT64:
  case FIELD_UINT64:
    return variant_int(*(const int64_t *)place);
  case FIELD_SIZE:
    return variant_int((int64_t) * (const size_t *)place);
  case FIELD_TEXT:
    return variant_text(*(const char *const *)place);
  case FIELD_STRUCT:
    return from_struct(*(const void *const *)place, field->layout);
  case FIELD_BYTES:
  case FIELD_TEXTS:
  case FIELD_STRUCTS:
    return get_array(*(const void *const *)place, AT(size_t, source, field->count_offset), field);
  case FIELD_PAIRS:
    break; // Only options have pairs.
  }
  return variant_nil();
}

Variant from_struct(const void *source, const Layout *layout) {
  if (!source) return variant_nil();
  Variant dictionary = variant_dictionary();
  for (const Field *field = layout->fields; field->name; field++) {
    Variant value = get_field(source, field);
    if (!is_nil(&value)) dictionary_set(&dictionary, field->name, value);
  }
  return dictionary;
}
