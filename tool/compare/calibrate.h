/* Counts how often comparisons are wrong on this machine. It compares a backend with itself, both
 * unchanged and slowed by a known share. It does so with `compare`, and by simply timing one side
 * after the other. */
#ifndef TOOL_CALIBRATE_H
#define TOOL_CALIBRATE_H

#include "measure/run.h"

typedef struct calibration {
    int64_t identical_runs, slowed_runs;
    double slowdown, threshold;
    bool neighbour;         /* whether another process copies memory the whole time */
    bool compare_only;      /* whether to leave out the simple way */
    const char *base, *new; /* two backends that are known to be equally fast */
} calibration;

/* Prints the counts. */
bool calibrate(const run_plan *plan, const calibration *wanted, FILE *to, fault *why);

#endif
