/* The methods `dots` and `sweeps`, which read `b` once, where it lies, for an `a` of few rows. */
#ifndef OM_MATMUL_STREAMS_H
#define OM_MATMUL_STREAMS_H

#include "matmul/plan.h"

/* Returns false if memory ran out. */
bool om_matmul_by_streams(const matmul_problem *problem, const matmul_plan *plan);

/* The rest is one step of the above, which `tiles` also uses. */

enum { MATMUL_STREAM_UNIT = 48 }; /* columns in an item of the parallel loop: whole cache lines */

typedef struct matmul_streamer {
    int64_t rows, block;
    int64_t width, span; /* the most columns, and the most depth, that scratch has room for */
    int64_t a_stride, sums_stride, scratch_floats;
} matmul_streamer;

/* The width is whole units: at least two, or enough for all the columns. */
matmul_streamer om_matmul_streamer(const matmul_plan *plan, int64_t rows, int64_t columns,
                                   int64_t depth);

/* Does a product of at most `width` columns. `problem` gives only its dtypes. */
void om_matmul_stream(const matmul_streamer *streamer, const matmul_problem *problem,
                      const matmul_plan *plan, const matmul_product *product, int64_t columns,
                      float *scratch);

#endif
