/* Measures one case from start to end: checks that it fits in memory, loads it, runs the rounds and
 * the variants, and makes the result rows. */
#ifndef TOOL_MEASURE_CASE_RUN_H
#define TOOL_MEASURE_CASE_RUN_H

#include "model/case.h"
#include "model/row.h"
#include "model/settings.h"
#include "process/worker_set.h"

/* The workers that take part. They need not be all those of a worker_set. */
typedef struct participants {
    worker_process *backends[MAX_BACKENDS];
    int count;
    limit_workers *limits; /* null if the limit is not to be measured */
} participants;

/* Every backend of the set, and the limit. */
participants participants_of(worker_set *all);

/* Returns one row per backend. End with row_list_free. */
row_list case_run(bench_case *c, const participants *who, const settings *with);

/* The same for a turn of a schedule, whose tags and name are added to the rows. There are no rows
 * if the turn's id is not a valid case. */
row_list case_run_turn(const json_t *turn, const participants *who, const settings *with,
                       fault *why);

#endif
