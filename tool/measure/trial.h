/* One case from start to end: whether it fits, loading, rounds, the probe, and the rows. */
#ifndef TOOL_TRIAL_H
#define TOOL_TRIAL_H

#include "case/case.h"
#include "measure/contender.h"
#include "measure/settings.h"

/* The last of the contenders is the limit. Returns an array with a result row for each other. */
json_t *trial_run(bench_case *c, contender *contenders, int count, const settings *with);

#endif
