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
} run_plan;

/* `all` has been started at the first thread count. Stops early, and well, when interrupted. */
bool run_all(const run_plan *plan, field *all, results_writer *results, fault *why);

#endif
