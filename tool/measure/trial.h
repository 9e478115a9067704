/* One case from start to end: whether it fits, loading, rounds, the probe, and the rows. */
#ifndef TOOL_TRIAL_H
#define TOOL_TRIAL_H

#include "case/case.h"
#include "measure/contender.h"
#include "measure/settings.h"

/* The last of the contenders is the limit. Returns an array with a result row for each other. */
json_t *trial_run(bench_case *c, contender *contenders, int count, const settings *with);
json_t *trial_run_alone(bench_case *c, contender *who, contender *limit, const settings *with);

/* The same for a turn of a schedule, whose tags and name the rows gain. Null if it is no case. */
json_t *trial_run_turn(const json_t *turn, contender *contenders, int count, const settings *with,
                       fault *why);

#endif
