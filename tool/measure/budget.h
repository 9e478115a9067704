/* Divides a run's time among its cases. Cases that have counts are the calls of a model: they are
 * measured from the largest share of the model's time down, for a time that follows that share, and
 * the smallest are left out.
 *
 * The plan uses estimates for a typical core, and neither the clock nor the machine. So a resumed
 * run, and every shard of a job, arrive at the same one. */
#ifndef TOOL_MEASURE_BUDGET_H
#define TOOL_MEASURE_BUDGET_H

#include <jansson.h>

#include "model/settings.h"

/* How a command works through its turns. */
typedef struct workload {
    double loads;   /* how often each case is loaded into a backend's worker */
    double sides;   /* how many backends are timed on it */
    double shards;  /* each has the whole of --budget */
    double model_s; /* all the operator time of the recordings and traces, whatever the filters */
} workload;

/* Reorders the turns of a schedule, and removes those that are left out. Each of the others gains
 * "time_share" (the part of `with->time_s` that it gets), "seconds" (its expected wall time) and
 * "gap_bytes" (as in the settings).
 * Returns the `left_out` of a run line, or null if nothing is. */
json_t *budget_apply(json_t *turns, const settings *with, workload work);

#endif
