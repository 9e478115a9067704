/* How much work a case is. Timeouts, shards, the progress estimate and the search for cliffs all
 * use this one measure. It does not depend on the machine, so that every machine of a cluster
 * divides a run into the same shards. */
#ifndef TOOL_MODEL_COST_H
#define TOOL_MODEL_COST_H

#include <math.h>

#include "model/bench_case.h"

/* The bytes that a typical core could move while the case's flops are done. */
static inline double case_flops_cost(const bench_case *c) {
    const om_dtype dtype = c->flops_dtype;
    const bool is_wide =
        dtype == OM_FLOAT64 || dtype == OM_COMPLEX128 || dtype == OM_INT64 || dtype == OM_UINT64;
    const double flops_per_byte = is_wide ? 2 : 4;
    return c->flops / flops_per_byte;
}

/* The roofline of a typical core, in bytes. */
static inline double case_cost(const bench_case *c) {
    return fmax((double)c->bytes, case_flops_cost(c));
}

/* What a typical core does in a second. */
static const double COST_PER_SECOND = 1e10;

/* The default for --timeout: several times what the slowest framework takes for one call. */
static inline double case_timeout_s(const bench_case *c) {
    return 30 + 1e-7 * case_cost(c);
}

#endif
