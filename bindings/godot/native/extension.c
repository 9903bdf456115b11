// The extension's entry point, which registers the class McpNative with its methods and the library's constants.
#include "methods.h"

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

// PROPERTY_USAGE_DEFAULT and PROPERTY_USAGE_NIL_IS_VARIANT, which the C interface does not name.
enum { USAGE_OF_ANY_VALUE = 6 | 131072 };

static const char CLASS_NAME[] = "McpNative";
static GDExtensionInterfaceGetProcAddress find;
static GDExtensionClassLibraryPtr library;

static void call_method(void *data, GDExtensionClassInstancePtr instance, const GDExtensionConstVariantPtr *arguments,
                        GDExtensionInt count, GDExtensionVariantPtr returned, GDExtensionCallError *error) {
  (void)instance;
  const Method *method = data;
  if (count != method->argument_count) {
    error->error = count < method->argument_count ? GDEXTENSION_CALL_ERROR_TOO_FEW_ARGUMENTS
                                                  : GDEXTENSION_CALL_ERROR_TOO_MANY_ARGUMENTS;
    error->expected = method->argument_count;
    return;
  }
  Arena arena = {0};
  variant_move_to(returned, method->run(&arena, (const Variant *const *)arguments));
  arena_free(&arena);
}

// As a method with variable arguments it is always called with Variants, so one function serves for all.
static void register_method(String *class_name, const Method *method) {
  String name = string_name_new(method->name), no_name = string_name_new(""), no_hint = string_new("");
  GDExtensionPropertyInfo any_value = {
      .name = (void *)&no_name,
      .class_name = (void *)&no_name,
      .hint_string = (void *)&no_hint,
      .usage = USAGE_OF_ANY_VALUE,
  };
  const GDExtensionClassMethodInfo info = {
      .name = (void *)&name,
      .method_userdata = (void *)method,
      .call_func = call_method,
      .method_flags = GDEXTENSION_METHOD_FLAG_NORMAL | GDEXTENSION_METHOD_FLAG_STATIC | GDEXTENSION_METHOD_FLAG_VARARG,
      .has_return_value = true,
      .return_value_info = &any_value,
  };
  GDExtensionInterfaceClassdbRegisterExtensionClassMethod add =
      (GDExtensionInterfaceClassdbRegisterExtensionClassMethod)find("classdb_register_extension_class_method");
  add(library, (void *)class_name, &info);
  string_name_destroy(name);
  string_name_destroy(no_name);
  string_destroy(no_hint);
}

static void register_constant(String *class_name, const Constant *constant) {
  String name = string_name_new(constant->name), no_enum = string_name_new("");
  GDExtensionInterfaceClassdbRegisterExtensionClassIntegerConstant add =
      (GDExtensionInterfaceClassdbRegisterExtensionClassIntegerConstant)find(
          "classdb_register_extension_class_integer_constant");
  add(library, (void *)class_name, (void *)&no_enum, (void *)&name, constant->value, false);
  string_name_destroy(name);
  string_name_destroy(no_enum);
}

static void initialize(void *unused, GDExtensionInitializationLevel level) {
  (void)unused;
  if (level != GDEXTENSION_INITIALIZATION_SCENE) return;
  String name = string_name_new(CLASS_NAME), parent = string_name_new("Object");
  const GDExtensionClassCreationInfo3 info = {.is_abstract = true, .is_exposed = true};
  GDExtensionInterfaceClassdbRegisterExtensionClass3 add =
      (GDExtensionInterfaceClassdbRegisterExtensionClass3)find("classdb_register_extension_class3");
  add(library, (void *)&name, (void *)&parent, &info);
  for (const Method *method = methods; method->name; method++) register_method(&name, method);
  for (const Constant *constant = constants; constant->name; constant++) register_constant(&name, constant);
  string_name_destroy(name);
  string_name_destroy(parent);
}

static void deinitialize(void *unused, GDExtensionInitializationLevel level) {
  (void)unused;
  if (level != GDEXTENSION_INITIALIZATION_SCENE) return;
  methods_shut_down();
  String name = string_name_new(CLASS_NAME);
  GDExtensionInterfaceClassdbUnregisterExtensionClass unregister =
      (GDExtensionInterfaceClassdbUnregisterExtensionClass)find("classdb_unregister_extension_class");
  unregister(library, (void *)&name);
  string_name_destroy(name);
}

EXPORTED GDExtensionBool mcp_godot_init(GDExtensionInterfaceGetProcAddress get_proc_address,
                                        GDExtensionClassLibraryPtr class_library, GDExtensionInitialization *setup) {
  find = get_proc_address;
  library = class_library;
  variant_load_interface(find);
  *setup = (GDExtensionInitialization){
      .minimum_initialization_level = GDEXTENSION_INITIALIZATION_SCENE,
      .initialize = initialize,
      .deinitialize = deinitialize,
  };
  return true;
}
