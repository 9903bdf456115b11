#include "escape.h"

#include <stdbool.h>
#include <string.h>

typedef enum context { PLAIN, JSON_STRING, JSON_TEXT } context;

/* The length of the character at `text`. One beyond U+FFFF is passed over byte by byte, as U+FFFD. */
static size_t decode(const unsigned char *text, size_t size, unsigned *code) {
  if (text[0] >> 5 == 0x6 && size >= 2) {
    *code = (text[0] & 0x1fu) << 6 | (text[1] & 0x3fu);
    return 2;
  }
  if (text[0] >> 4 == 0xe && size >= 3) {
    *code = (text[0] & 0x0fu) << 12 | (text[1] & 0x3fu) << 6 | (text[2] & 0x3fu);
    return 3;
  }
  *code = text[0] < 0x80 ? text[0] : 0xfffd;
  return 1;
}

static bool is_control(unsigned code) {
  bool c0_or_c1 = code < 0x20 || (code >= 0x7f && code <= 0x9f);
  bool breaks_or_reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
  return c0_or_c1 || breaks_or_reorders;
}

static void write_in(context where, FILE *out, const char *text, size_t size) {
  for (size_t at = 0, length; at < size; at += length) {
    unsigned code;
    length = decode((const unsigned char *)text + at, size - at, &code);
    if (where == JSON_TEXT && code < 0x20) {
      fputc(' ', out); /* JSON has these only between tokens */
    } else if (is_control(code)) {
      fprintf(out, "\\u%04x", code);
    } else {
      if (where == JSON_STRING && (code == '"' || code == '\\')) fputc('\\', out);
      fwrite(text + at, 1, length, out);
    }
  }
}

void write_escaped(FILE *out, const char *text, size_t size) { write_in(PLAIN, out, text, size); }

void write_text(FILE *out, const char *text) { write_escaped(out, text, strlen(text)); }

void write_json_string(FILE *out, const char *text) {
  if (!text) {
    fputs("null", out);
    return;
  }
  fputc('"', out);
  write_in(JSON_STRING, out, text, strlen(text));
  fputc('"', out);
}

void write_json(FILE *out, const char *json) { write_in(JSON_TEXT, out, json, strlen(json)); }
