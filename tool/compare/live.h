/* Times two backends against each other until each case's verdict is clear.
 *
 * A pass starts fresh workers for the base, the new one and a control, which is the base again, and
 * gives every open case a few interleaved rounds. The pass's median ratio is one observation, so an
 * interval covers what differs between processes and between moments, not just between calls. */
#ifndef TOOL_LIVE_H
#define TOOL_LIVE_H

#include "compare/match.h"
#include "measure/run.h"

/* Parses and starts the sides, in that order. End with worker_set_free either way. */
bool live_sides(worker_set *sides, const char *base, const char *new, const run_plan *plan,
                fault *why);

/* Null on failure. Unless `results` is null, it is given a row a side, with a sample a pass. */
json_t *compare_live(const run_plan *plan, worker_set *sides, double threshold,
                     results_writer *results, fault *why);

#endif
