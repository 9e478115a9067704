/* One check of a sampler's output: runs the statistical tests on each pool of draws that share a
 * distribution, then compares the pools with each other and with the previous check. */
#ifndef TOOL_AUDIT_H
#define TOOL_AUDIT_H

#include "verify/samplers/draws.h"
#include "verify/samplers/independence.h"
#include "verify/samplers/pool.h"

/* The chance of a false alarm that each kind of test may take, per check. No check uses more than
 * eight kinds and six tests of placement, so together they stay below 1e-9. */
#define RISK_PER_KIND 1e-10
#define RISK_PER_PLACEMENT (RISK_PER_KIND / 10)

enum { MAX_POOLS = 32, MAX_TESTED_DRAWS = 1 << 22 };

/* The distance between the starts of windows that spread at most `limit` draws over `count`. It is
 * a power of two, because that is where a counter that wraps makes the draws repeat. */
int64_t spread_step(int64_t count, int64_t limit);

typedef struct audit {
    verdict *result;
    int pools, signed_pools;
    signature *signatures;
    short_text names[MAX_POOLS];
    uint64_t digest;
    double entropy; /* -ln of the chance that the digested draws equal any given ones */
} audit;

/* For at most MAX_POOLS pools that have no draw in common. */
void audit_start(audit *self, int pools, verdict *result);
/* Row `row` and every `period`th after it, as one of those pools. */
void audit_rows(audit *self, const draws *all, int64_t row, int64_t period, const distribution *of);
void audit_finish(audit *self);

/* A further pool, which may overlap the others and so is compared with none. One per check. */
void audit_alone(const pool *drawn, verdict *result);

#endif
