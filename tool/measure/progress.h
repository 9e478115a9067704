/* Shows a run's progress on stderr. On a terminal one line is redrawn; elsewhere a new line is
 * written every few seconds. */
#ifndef TOOL_PROGRESS_H
#define TOOL_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
    int64_t cases, cases_done;
    double cost, cost_done; /* sums of case_cost */
    double case_s;          /* the time that a case takes however small it is */
    int64_t started_ns, shown_ns;
    bool silent;
} progress;

void progress_show(progress *run, const char *id);
void progress_clear(const progress *run);

#endif
