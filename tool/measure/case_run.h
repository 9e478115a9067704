/* One case from start to end: whether it fits, loading, rounds, the variants, and the rows. */
#ifndef TOOL_MEASURE_CASE_RUN
#define TOOL_MEASURE_CASE_RUN

#include "model/case.h"
#include "model/settings.h"
#include "process/worker_process.h"

/* The last of the workers is the limit. Returns an array with a result row for each other. */
json_t *case_run(bench_case *c, worker_process *workers, int count, const settings *with);
json_t *case_run_alone(bench_case *c, worker_process *who, worker_process *limit,
                       const settings *with);

/* The same for a turn of a schedule, whose tags and name the rows gain. Null if it is no case. */
json_t *case_run_turn(const json_t *turn, worker_process *workers, int count, const settings *with,
                      fault *why);

#endif
