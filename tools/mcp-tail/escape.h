/* Writing a server's UTF-8 text so that it can neither drive a terminal nor forge a line. */
#ifndef MCP_TAIL_ESCAPE_H
#define MCP_TAIL_ESCAPE_H

#include <stdio.h>

/* Control characters are spelled as in JSON. */
void write_escaped(FILE *out, const char *text, size_t size);
void write_text(FILE *out, const char *text);
/* In quotes; NULL is null. */
void write_json_string(FILE *out, const char *text);
/* JSON text, on one line and with the same meaning. */
void write_json(FILE *out, const char *json);

#endif
