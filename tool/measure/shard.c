#include "measure/shard.h"

#include <stdlib.h>
#include <string.h>

/* A case takes a fixed time, and this many bytes take about as long again. */
static const double BYTES_OF_FIXED_COST = 3e7;

typedef struct costed {
    const char *id;
    double cost;
} costed;

static int dearest_first(const void *left, const void *right) {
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
            all[count++] =
                (costed){json_object_iter_key(at),
                         (BYTES_OF_FIXED_COST + (double)c.bytes) * (c.op->backward ? 2 : 1)};
        case_free(&c);
    }
    qsort(all, count, sizeof *all, dearest_first);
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
