/* How many copies of a case's tensors a worker holds. Calls take the copies in turn, so that each
 * finds its cold tensors in no cache, and its varied ones with other values than the last call. */
#ifndef TOOL_MEASURE_COPIES_H
#define TOOL_MEASURE_COPIES_H

#include "model/bench_case.h"
#include "model/settings.h"

typedef struct copy_plan {
    int count;
    bool is_cold;       /* some tensors are; the marks of a case that moves no bytes do not count */
    int64_t copy_bytes; /* of each copy after the first */
    int64_t evict_bytes; /* reading so much other memory empties the caches */
} copy_plan;

copy_plan copies_plan(const bench_case *c, const settings *with);

/* Whether each batch of a sample starts with a sweep of the caches, and has at most one call on
 * each copy. A cold case with one copy is so large that it evicts its own tensors, or is on a GPU.
 */
static inline bool copies_are_swept(const copy_plan *plan) {
    return plan->is_cold && plan->count > 1;
}

#endif
