/* The flags of the five original benchmarks, which become ours before the options are parsed. */
#ifndef TOOL_UPSTREAM_FLAGS
#define TOOL_UPSTREAM_FLAGS

#include "base/fault.h"

typedef struct command_line {
    int argc;
    char **argv; /* ends with a null */
} command_line;

/* Where the original's flags name a file for the report of a run, that file becomes stdout.
 * End with command_line_free either way. */
bool aliases_rewrite(command_line *line, char **argv, fault *why);
void command_line_free(command_line *line);

#endif
