/* The control characters in users' text, which a terminal would execute. */
#ifndef TOOL_BASE_CONTROLS_H
#define TOOL_BASE_CONTROLS_H

#include <stdio.h>

/* The length in bytes of the control character at the start of `text`, or 0 if there is none. The
 * control characters are C0, DEL, C1, and the marks that override the direction of writing. */
size_t control_length(const char *text);

/* Each control character becomes a space, unless it is one of `kept`. */
void printable_put(const char *text, const char *kept, FILE *to);

#endif
