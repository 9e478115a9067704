/* Measures every turn of a schedule, and writes the rows to a results file. */
#ifndef TOOL_RUN_H
#define TOOL_RUN_H

#include "measure/shard.h"
#include "process/worker_set.h"
#include "results/results.h"

typedef struct run_plan {
    json_t *turns;         /* from schedule_build and budget_apply */
    json_t *left_out;      /* from budget_apply */
    const json_t *threads; /* integers */
    const json_t *command; /* strings */
    json_t *traces;        /* the traces that the cases came from; may be null */
    uint64_t cases_hash;   /* of the cases of all the shards */
    int64_t started_ns;    /* --budget counts from here */
    shard part;
    settings with;
    bool by_share;     /* some cases get less than `with.time_s` */
    bool is_cut_short; /* run_all has stopped early, because --budget had passed */
    bool quiet;
} run_plan;

uint64_t run_hash_cases(const case_list *cases);

/* The plan's settings, with the time that this turn gets. */
settings turn_settings(const run_plan *plan, const json_t *turn);
/* Whether --budget was given, and has passed. */
bool run_is_overdue(const run_plan *plan);

/* The first line of the results. `all` must have been started. */
json_t *run_header(const run_plan *plan, const worker_set *all);

/* Skips the turns whose results_turn_key is in `finished`, which may be null. When interrupted or
 * overdue, it stops early and still returns true. */
bool run_all(run_plan *plan, worker_set *all, const json_t *finished, results_writer *results,
             fault *why);

#endif
