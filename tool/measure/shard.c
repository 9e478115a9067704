#include "measure/shard.h"

#include <stdlib.h>
#include <string.h>

#include "model/cost.h"

/* Measuring a case takes a fixed time plus a part that grows with case_cost. The two are about
 * equal at this cost. */
static const double FIXED_COST = 3e7;

typedef struct costed {
    const char *id;
    double cost;
} costed;

static int costliest_first(const void *left, const void *right) {
    const costed *a = left, *b = right;
    return a->cost != b->cost ? (a->cost < b->cost) - (a->cost > b->cost) : strcmp(a->id, b->id);
}

bool shard_apply(shard wanted, case_list *cases, fault *why) {
    if (wanted.count <= 1)
        return true;
    costed *all = zeroed(json_object_size(cases->by_id), sizeof *all);
    size_t count = 0;
    bool ok = true;
    for (void *at = json_object_iter(cases->by_id); ok && at;
         at = json_object_iter_next(cases->by_id, at)) {
        bench_case c;
        if ((ok = case_parse(&c, json_object_iter_key(at), why)))
            all[count++] = (costed){json_object_iter_key(at),
                                    (FIXED_COST + case_cost(&c)) * (c.op->backward ? 2 : 1)};
        case_free(&c);
    }
    /* Each case, from the costliest on, goes to the shard that has the least so far. */
    qsort(all, count, sizeof *all, costliest_first);
    double *loads = zeroed((size_t)wanted.count, sizeof *loads);
    for (const costed *each = all; ok && each < all + count; each++) {
        int64_t lightest = 0;
        for (int64_t other = 1; other < wanted.count; other++)
            lightest = loads[other] < loads[lightest] ? other : lightest;
        loads[lightest] += each->cost;
        if (lightest != wanted.index - 1)
            json_object_del(cases->by_id, each->id);
    }
    free(loads);
    free(all);
    return ok;
}
