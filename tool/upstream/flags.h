/* Translates the flags of the five original benchmarks into opmark's, before the options are
 * parsed. */
#ifndef TOOL_UPSTREAM_FLAGS_H
#define TOOL_UPSTREAM_FLAGS_H

#include "base/fault.h"

typedef struct command_line {
    int argc;
    char **argv; /* ends with a null */
} command_line;

/* End with command_line_free whether or not this worked. */
bool upstream_rewrite_flags(command_line *line, char **argv, fault *why);
void command_line_free(command_line *line);

#endif
