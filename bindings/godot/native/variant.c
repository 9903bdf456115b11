#include "variant.h"

#include <string.h>

#define GODOT_FUNCTIONS(each)                                                                                          \
  each(VariantNewNil, variant_new_nil);                                                                                \
  each(VariantNewCopy, variant_new_copy);                                                                              \
  each(VariantConstruct, variant_construct);                                                                           \
  each(VariantDestroy, variant_destroy);                                                                               \
  each(VariantCall, variant_call);                                                                                     \
  each(VariantGet, variant_get);                                                                                       \
  each(VariantSet, variant_set);                                                                                       \
  each(VariantGetType, variant_get_type);                                                                              \
  each(VariantBooleanize, variant_booleanize);                                                                         \
  each(VariantStringify, variant_stringify);                                                                           \
  each(VariantGetPtrDestructor, variant_get_ptr_destructor);                                                           \
  each(GetVariantFromTypeConstructor, get_variant_from_type_constructor);                                              \
  each(GetVariantToTypeConstructor, get_variant_to_type_constructor);                                                  \
  each(StringNewWithUtf8Chars, string_new_with_utf8_chars);                                                            \
  each(StringNameNewWithUtf8Chars, string_name_new_with_utf8_chars);                                                   \
  each(StringToUtf8Chars, string_to_utf8_chars);                                                                       \
  each(PackedByteArrayOperatorIndex, packed_byte_array_operator_index)

#define DECLARE(type, name) GDExtensionInterface##type name
static struct { GODOT_FUNCTIONS(DECLARE); } godot;

void variant_load_interface(GDExtensionInterfaceGetProcAddress find) {
#define LOAD(type, name) godot.name = (GDExtensionInterface##type)find(#name)
  GODOT_FUNCTIONS(LOAD);
}

static Variant from_type(GDExtensionVariantType type, void *value) {
  Variant made;
  godot.get_variant_from_type_constructor(type)((void *)&made, value);
  return made;
}

static Variant empty(GDExtensionVariantType type) {
  Variant made;
  GDExtensionCallError error;
  godot.variant_construct(type, (void *)&made, NULL, 0, &error);
  return made;
}

// Nil if the value has no such method. `argument` may be NULL.
static Variant call(const Variant *self, const char *method, const Variant *argument) {
  String name = string_name_new(method);
  Variant returned;
  GDExtensionCallError error;
  GDExtensionConstVariantPtr arguments[] = {(const void *)argument};
  godot.variant_call((void *)self, (void *)&name, arguments, argument ? 1 : 0, (void *)&returned, &error);
  string_name_destroy(name);
  return returned;
}

String string_new(const char *text) {
  String string;
  godot.string_new_with_utf8_chars((void *)&string, text);
  return string;
}

String string_name_new(const char *text) {
  String name;
  godot.string_name_new_with_utf8_chars((void *)&name, text);
  return name;
}

void string_destroy(String string) {
  godot.variant_get_ptr_destructor(GDEXTENSION_VARIANT_TYPE_STRING)((void *)&string);
}

void string_name_destroy(String name) {
  godot.variant_get_ptr_destructor(GDEXTENSION_VARIANT_TYPE_STRING_NAME)((void *)&name);
}

Variant variant_nil(void) {
  Variant made;
  godot.variant_new_nil((void *)&made);
  return made;
}

Variant variant_bool(bool value) { return from_type(GDEXTENSION_VARIANT_TYPE_BOOL, &(GDExtensionBool){value}); }

Variant variant_int(int64_t value) { return from_type(GDEXTENSION_VARIANT_TYPE_INT, &value); }

Variant variant_text(const char *text) {
  if (!text) return variant_nil();
  String string = string_new(text);
  Variant made = from_type(GDEXTENSION_VARIANT_TYPE_STRING, &string);
  string_destroy(string);
  return made;
}

Variant variant_bytes(const void *bytes, size_t size) {
  const GDExtensionVariantType type = GDEXTENSION_VARIANT_TYPE_PACKED_BYTE_ARRAY;
  Variant made = empty(type), wanted = variant_int((int64_t)size);
  variant_destroy(call(&made, "resize", &wanted));
  variant_destroy(wanted);
  if (size == 0 || variant_size(&made) != (int64_t)size) return made;

  // An array is copied on writing while it is shared, so the Variant lets go of it first.
  void *array[2];
  godot.get_variant_to_type_constructor(type)((void *)array, (void *)&made);
  variant_destroy(made);
  memcpy(godot.packed_byte_array_operator_index((void *)array, 0), bytes, size);
  made = from_type(type, array);
  godot.variant_get_ptr_destructor(type)((void *)array);
  return made;
}

Variant variant_array(void) { return empty(GDEXTENSION_VARIANT_TYPE_ARRAY); }

Variant variant_dictionary(void) { return empty(GDEXTENSION_VARIANT_TYPE_DICTIONARY); }

void variant_destroy(Variant value) { godot.variant_destroy((void *)&value); }

GDExtensionVariantType variant_type(const Variant *value) { return godot.variant_get_type((const void *)value); }

bool variant_is_text(const Variant *value) {
  GDExtensionVariantType type = variant_type(value);
  return type == GDEXTENSION_VARIANT_TYPE_STRING || type == GDEXTENSION_VARIANT_TYPE_STRING_NAME;
}

int64_t variant_to_int(const Variant *value) {
  GDExtensionVariantType type = variant_type(value);
  if (type == GDEXTENSION_VARIANT_TYPE_BOOL) return godot.variant_booleanize((const void *)value);
  int64_t number = 0;
  if (type == GDEXTENSION_VARIANT_TYPE_INT) godot.get_variant_to_type_constructor(type)((void *)&number, (void *)value);
  return number;
}

size_t variant_to_utf8(const Variant *value, char *text, size_t capacity) {
  String string = {0};
  godot.variant_stringify((const void *)value, (void *)&string);
  GDExtensionInt length = godot.string_to_utf8_chars((void *)&string, text, (GDExtensionInt)capacity);
  string_destroy(string);
  return (size_t)length;
}

int64_t variant_size(const Variant *collection) {
  Variant size = call(collection, "size", NULL);
  int64_t count = variant_type(&size) == GDEXTENSION_VARIANT_TYPE_INT ? variant_to_int(&size) : -1;
  variant_destroy(size);
  return count;
}

Variant variant_get(const Variant *collection, const Variant *key) {
  Variant element;
  GDExtensionBool is_valid;
  godot.variant_get((const void *)collection, (const void *)key, (void *)&element, &is_valid);
  return element;
}

Variant array_get(const Variant *array, int64_t index) {
  Variant key = variant_int(index), element = variant_get(array, &key);
  variant_destroy(key);
  return element;
}

void array_append(Variant *array, Variant element) {
  variant_destroy(call(array, "append", &element));
  variant_destroy(element);
}

Variant dictionary_keys(const Variant *dictionary) { return call(dictionary, "keys", NULL); }

void dictionary_set(Variant *dictionary, const char *key, Variant value) {
  Variant name = variant_text(key);
  GDExtensionBool is_valid;
  godot.variant_set((void *)dictionary, (void *)&name, (void *)&value, &is_valid);
  variant_destroy(name);
  variant_destroy(value);
}

void variant_move_to(void *destination, Variant value) {
  godot.variant_new_copy(destination, (void *)&value);
  variant_destroy(value);
}
