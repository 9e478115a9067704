/* Fills a case's output from VSL, in the way that a plan says. */
#ifndef MKL_FILL_H
#define MKL_FILL_H

#include "mkl/distributions.h"

typedef struct mkl_generator {
    const char *name;
    int number;
} mkl_generator;

typedef struct mkl_plan {
    const mkl_generator *generator;
    const mkl_method *method;
    int piece; /* the most draws in one call of VSL */
    int threads;
} mkl_plan;

typedef struct mkl_job {
    const mkl_distribution *distribution;
    const mkl_passes *passes;
    om_dtype dtype;
    int64_t rows, row_draws;
    mkl_param scalars[2];
    const void *arrays[2]; /* for sample_X, one parameter per row; float64 if `dtype` is */
    uint64_t seed;
    mkl_thread *per_thread; /* one per thread of the pool */
    mkl_plan plan;
} mkl_job;

static inline int64_t mkl_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t mkl_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

size_t mkl_element_size(om_dtype dtype);

/* All return a status of VSL, which is negative on failure. */

/* Switches to a plan, with a new stream for each of its threads. */
int mkl_adopt(mkl_job *job, mkl_plan plan);
void mkl_close_streams(mkl_job *job);
/* Writes `count` elements, from position `first` of the output, to `out`. */
int mkl_fill(const mkl_job *job, int64_t first, int64_t count, void *out);

#endif
