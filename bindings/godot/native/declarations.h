// What the library's header declares, as tables. generate.py writes them, so a new field or request needs no code here.
#pragma once

#include <mcp_listen.h>

typedef enum {
  FIELD_BOOL,
  FIELD_INT32,
  FIELD_INT64,
  FIELD_UINT64,
  FIELD_SIZE,
  FIELD_TEXT,
  // A pointer to another struct.
  FIELD_STRUCT,
  // These four are arrays, with a count. A pair is a name and a value, as in mcp_header.
  FIELD_BYTES,
  FIELD_TEXTS,
  FIELD_PAIRS,
  FIELD_STRUCTS,
} FieldKind;

typedef struct {
  const char *name;
  FieldKind kind;
  size_t offset;
  size_t count_offset;
  const struct Layout *layout;
} Field;

// Like every table here, `fields` ends with a row that has no name.
typedef struct Layout {
  const Field *fields;
  size_t size;
  bool starts_with_size;
} Layout;

extern const Layout mcp_client_options_layout, mcp_call_options_layout, mcp_watch_options_layout, mcp_filter_layout,
    mcp_result_layout, mcp_event_layout, mcp_error_layout;

// A request's own arguments, each at its position in the array of its type.
enum { MOST_REQUEST_ARGUMENTS = 8 };
typedef struct {
  const char *texts[MOST_REQUEST_ARGUMENTS];
  int32_t numbers[MOST_REQUEST_ARGUMENTS];
} RequestArguments;

#define STARTER_PARAMETERS                                                                                             \
  mcp_client client, const RequestArguments *own, const mcp_call_options *options, mcp_result_fn callback, void *user, \
      mcp_error **err

typedef struct {
  const char *name;
  mcp_status (*start)(STARTER_PARAMETERS);
} Request;

typedef struct {
  const char *name;
  int32_t value;
} Constant;

extern const Request requests[];
extern const Constant constants[];
