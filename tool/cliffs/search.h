/* Looks for cases that a backend gets wrong, or runs far more slowly than similar ones. */
#ifndef TOOL_CLIFFS_SEARCH_H
#define TOOL_CLIFFS_SEARCH_H

#include "model/operator.h"
#include "process/worker_set.h"

typedef struct cliff_search {
    const op_def *op;
    const json_t *templates; /* the parameters of the cases to start from */
    const json_t *dtypes;    /* names; empty for all */
    double budget_s;
    settings with;
    bool quiet;
} cliff_search;

/* Returns {"cases": how many were drawn, "findings": [...]}, as docs/guide/cliffs.md describes
 * them. `all` must have been started. If no case was drawn, `why` gives the cause. */
json_t *cliffs_search(const cliff_search *search, worker_set *all, fault *why);

#endif
