/* Every turn of a schedule, into a results file. */
#ifndef TOOL_RUN_H
#define TOOL_RUN_H

#include "measure/shard.h"
#include "process/worker_set.h"

typedef struct run_plan {
    json_t *turns;         /* from schedule_build */
    const json_t *threads; /* integers */
    const json_t *command; /* strings */
    json_t *traces;        /* that the cases came from; may be null */
    uint64_t cases_hash;   /* over all the shards */
    shard part;
    settings with;
    bool quiet;
} run_plan;

uint64_t run_hash_cases(const case_list *cases);

/* The first line of the results. `all` has been started. */
json_t *run_header(const run_plan *plan, const worker_set *all);

/* Leaves out the turns whose results_turn_key is in `finished`, which may be null. Stops early, and
 * well, when interrupted. */
bool run_all(const run_plan *plan, worker_set *all, const json_t *finished, results_writer *results,
             fault *why);

#endif
