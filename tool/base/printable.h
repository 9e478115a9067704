/* Writes lines and JSON that hold users' text, without its control characters. */
#ifndef TOOL_PRINTABLE_H
#define TOOL_PRINTABLE_H

#include <jansson.h>
#include <stdio.h>

#include "base/controls.h"
#include "base/fault.h"

/* Like fprintf followed by a newline, with a space for each control character. */
PRINTF_LIKE(2) void printable_line(FILE *to, const char *format, ...);

/* Like json_dumpf, but escapes all control characters, and the ASCII characters in `escaped`. */
void printable_json(const json_t *value, size_t flags, const char *escaped, FILE *to);
/* The same, with `margin` more spaces after each newline. */
void printable_json_nested(const json_t *value, size_t flags, const char *escaped, int margin,
                           FILE *to);

#endif
