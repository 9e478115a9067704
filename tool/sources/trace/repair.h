/* PyTorch pastes names, stacks and metadata into its trace without escaping them, so the file is
 * often not JSON. This makes it JSON in place: no byte moves, and so a fault keeps its line and
 * column. Only text that PyTorch takes from the user is touched, and damage elsewhere stays. */
#ifndef TOOL_TRACE_REPAIR_H
#define TOOL_TRACE_REPAIR_H

#include <stdbool.h>
#include <stddef.h>

/* Starts as zeros. */
typedef struct mender {
    bool started, in_string;
    bool has_header; /* PyTorch's own, so that its footer follows the events */
    int depth;
    int event_depth; /* of an open event that is laid out as PyTorch does it, or 0 */
    bool after_category, after_name, in_arguments;
    const char *open_text; /* a text that these bytes end within, and so is not mended; or null */
} mender;

/* Mends the next bytes of a trace, and returns how many are done: all of them if they are the
 * last, and otherwise at least one. Pass the rest again, with what follows it. */
size_t mend(mender *self, char *text, size_t size, bool is_last);

#endif
