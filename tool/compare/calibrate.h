/* How often comparisons err on this machine: libopmark against itself, as it is and slowed by a
 * known share, by `compare` and by a plain timing of one side after the other. */
#ifndef TOOL_CALIBRATE_H
#define TOOL_CALIBRATE_H

#include "measure/run.h"

typedef struct calibration {
    int64_t identical_runs, slowed_runs;
    double slowdown, threshold;
    bool neighbour; /* a process that streams through memory all the while */
} calibration;

/* Prints the counts. */
bool calibrate(const run_plan *plan, const calibration *wanted, FILE *to, fault *why);

#endif
