/* Every case, at every thread count, into a results file. */
#ifndef TOOL_RUN_H
#define TOOL_RUN_H

#include "measure/field.h"
#include "suite/case_list.h"

typedef struct run_plan {
    const case_list *cases;
    const json_t *threads; /* integers */
    const json_t *command; /* strings */
    settings with;
    bool quiet;
    bool suites_choose_threads; /* a case runs only at those of `threads` that its suite lists */
} run_plan;

/* Adds the thread counts that the cases' suites ask for, capped at the cores, in rising order. */
void run_add_default_threads(const case_list *cases, json_t *threads);

/* `all` has been started at the first thread count. Stops early, and well, when interrupted. */
bool run_all(const run_plan *plan, field *all, results_writer *results, fault *why);

#endif
