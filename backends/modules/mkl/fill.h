/* Fills a case's output from VSL, in the way that a plan says. */
#ifndef MKL_FILL_H
#define MKL_FILL_H

#include "mkl/laws.h"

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
    const mkl_law *law;
    const mkl_passes *passes;
    om_dtype dtype;
    int64_t rows, row_draws;
    mkl_param scalars[2];
    const void *arrays[2]; /* if there are any, a parameter a row: float64 if `dtype` is */
    uint64_t seed;
    mkl_lane *lanes; /* one for each thread of the pool */
    mkl_plan plan;
} mkl_job;

size_t mkl_element_size(om_dtype dtype);

/* All return a status of VSL, which is negative on failure. */

/* Takes up a plan, with a new stream for each of its threads. */
int mkl_adopt(mkl_job *job, mkl_plan plan);
void mkl_close_streams(mkl_job *job);
/* Writes `count` elements, from position `first` of the output, to `out`. */
int mkl_fill(const mkl_job *job, int64_t first, int64_t count, void *out);

#endif
