/* Writes users' text without its control characters, which a terminal would execute. */
#ifndef TOOL_PRINTABLE_H
#define TOOL_PRINTABLE_H

#include <jansson.h>
#include <stdio.h>

#include "base/fault.h"

/* The length in bytes of the control character at the start of `text`, or 0 if there is none. The
 * control characters are C0, DEL, C1, and the marks that override the direction of writing. */
size_t control_length(const char *text);

/* Each control character becomes a space, unless it is one of `kept`. */
void printable_put(const char *text, const char *kept, FILE *to);
/* Like fprintf followed by a newline, with a space for each control character. */
PRINTF_LIKE(2) void printable_line(FILE *to, const char *format, ...);

/* Like json_dumpf, but escapes all control characters, and the ASCII characters in `escaped`. */
void printable_json(const json_t *value, size_t flags, const char *escaped, FILE *to);
/* The same, with `margin` more spaces after each newline. */
void printable_json_nested(const json_t *value, size_t flags, const char *escaped, int margin,
                           FILE *to);

#endif
