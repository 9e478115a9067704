/* How far a run has come, on stderr: one changing line on a terminal, else a line now and then. */
#ifndef TOOL_PROGRESS_H
#define TOOL_PROGRESS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct progress {
    int64_t cases, cases_done;
    double bytes, bytes_done;
    double case_s; /* the least that a case takes, whatever its size */
    int64_t started_ns, shown_ns;
    bool silent;
} progress;

void progress_show(progress *run, const char *id);
void progress_clear(const progress *run);

#endif
