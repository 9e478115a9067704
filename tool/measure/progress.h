/* Shows a run's progress on stderr. On a terminal one line is redrawn; elsewhere a new line is
 * written every few seconds. */
#ifndef TOOL_PROGRESS_H
#define TOOL_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
    int64_t cases, cases_done;
    double expected_s, expected_done_s; /* the plan's estimates for those cases */
    int64_t started_ns, shown_ns;
    bool silent;
} progress;

/* Prints "[place] about 40 s left: detail". It needs only `silent` to be set. */
void progress_line(progress *run, double seconds_left, const char *place, const char *detail);
/* The line for the next case of a run. */
void progress_show(progress *run, const char *id);
void progress_clear(const progress *run);

#endif
