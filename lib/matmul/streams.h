/* The methods `dots` and `sweeps`, which read `b` once, where it lies, for an `a` of few rows. */
#ifndef OM_MATMUL_STREAMS_H
#define OM_MATMUL_STREAMS_H

#include "matmul/plan.h"

/* Returns false if memory ran out. */
bool om_matmul_by_streams(const matmul_problem *problem, const matmul_plan *plan);

/* The rest is one step of the above, which `tiles` also uses. */

/* The layout of a thread's scratch. Offsets and strides count floats. */
typedef struct matmul_streamer {
    const matmul_problem *problem; /* gives only the dtypes */
    const matmul_copy_kernels *copies;
    const matmul_stream_kernels *kernels;
    int64_t rows;
    int64_t width, span; /* the most columns, and the most depth, that there is room for */
    int64_t copy_stride;
    int64_t copy, sums, partial, zeros, floats;
    bool copies_b;
} matmul_streamer;

/* For products that are laid out like `like`. The width is `columns`, unless that is many. */
matmul_streamer om_matmul_streamer(const matmul_problem *problem, const matmul_plan *plan,
                                   const matmul_product *like, int64_t rows, int64_t columns);

/* Scratch, and the part of `a` that is arranged in it. To begin, set only `floats`. */
typedef struct matmul_stream_scratch {
    float *floats;
    const char *a;
    int64_t depth;
} matmul_stream_scratch;

/* Does a product of at most `width` columns. */
void om_matmul_stream(const matmul_streamer *streamer, const matmul_product *product,
                      int64_t columns, matmul_stream_scratch *scratch);

#endif
