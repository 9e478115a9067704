/* Times two backends against each other until each case's verdict is clear.
 *
 * There are three sides: the base, the new backend, and a control, which is the base again. A pass
 * starts a new worker for each side, and gives every undecided case a few interleaved rounds, which
 * count as one observation. So an interval covers the variation between processes and over time,
 * not just that between calls. docs/internals/comparing.md describes the method. */
#ifndef TOOL_LIVE_H
#define TOOL_LIVE_H

#include "compare/match.h"
#include "measure/run.h"

/* Parses and starts the three sides. Call worker_set_free whether or not this succeeds. */
bool live_sides(worker_set *sides, const char *base, const char *new, const run_plan *plan,
                fault *why);

/* Returns the comparison, or null on failure. Unless `rows` is null, it receives one row per case
 * for the base and one for the new side, each with one sample per pass. */
json_t *compare_live(const run_plan *plan, worker_set *sides, double threshold, row_list *rows,
                     fault *why);

#endif
