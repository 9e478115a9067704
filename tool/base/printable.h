/* Users' text on its way to a terminal, which takes control characters for commands. */
#ifndef TOOL_PRINTABLE_H
#define TOOL_PRINTABLE_H

#include <jansson.h>
#include <stdio.h>

#include "base/fault.h"

/* The bytes of the control character that `text` starts with, or 0. Those are C0, DEL, C1, and the
 * marks that override the direction of writing. */
size_t control_length(const char *text);

/* Each control character becomes a space, unless it is one of `kept`. */
void printable_put(const char *text, const char *kept, FILE *to);
/* As fprintf and a newline, with a space for each control character. */
PRINTF_LIKE(2) void printable_line(FILE *to, const char *format, ...);

/* As json_dumpf, with every control character escaped, and also the ASCII ones in `escaped`. */
void printable_json(const json_t *value, size_t flags, const char *escaped, FILE *to);

#endif
