// Godot's values, through its C interface. A function that returns a Variant gives it to the caller. One that takes a
// Variant by value destroys it, and one that takes a pointer only borrows.
#pragma once

#include <gdextension_interface.h>
#include <stdbool.h>

// Large enough for a build of Godot with double precision. Godot's values may be moved with memcpy.
typedef struct {
  uint64_t opaque[5];
} Variant;

// A String or a StringName.
typedef struct {
  void *opaque;
} String;

void variant_load_interface(GDExtensionInterfaceGetProcAddress find);

String string_new(const char *text);
String string_name_new(const char *text);
void string_destroy(String string);
void string_name_destroy(String name);

Variant variant_nil(void);
Variant variant_bool(bool value);
Variant variant_int(int64_t value);
// Nil for NULL.
Variant variant_text(const char *text);
Variant variant_bytes(const void *bytes, size_t size);
Variant variant_array(void);
Variant variant_dictionary(void);
void variant_destroy(Variant value);

GDExtensionVariantType variant_type(const Variant *value);
bool variant_is_text(const Variant *value);
// Zero for what is neither an int nor a bool.
int64_t variant_to_int(const Variant *value);
// Writes at most `capacity` bytes and no NUL, and gives the whole length.
size_t variant_to_utf8(const Variant *value, char *text, size_t capacity);

// Of any kind of array, or of a dictionary. -1 for a value that has no size.
int64_t variant_size(const Variant *collection);
// `key` is an array's index or a dictionary's key. Nil if there is no such element.
Variant variant_get(const Variant *collection, const Variant *key);
Variant array_get(const Variant *array, int64_t index);
void array_append(Variant *array, Variant element);
Variant dictionary_keys(const Variant *dictionary);
void dictionary_set(Variant *dictionary, const char *key, Variant value);
// For a return value, which Godot has already made nil.
void variant_move_to(void *destination, Variant value);
