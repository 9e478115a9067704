/* The calls that bench_kernels times. Each spends nearly all of its time in one kernel. */
#ifndef TESTS_BENCH_CASES_H
#define TESTS_BENCH_CASES_H

#include <opmark/core.h>

enum {
    BENCH_BYTES_PER_ELEMENT = 16, /* the most that a tensor takes, per element of the case */
    BENCH_MIN_ELEMENTS = 1024,
};

/* Each tensor has memory of its own, which starts out filled with float32 numbers in (0, 1). */
typedef struct bench_data {
    om_tensor out, a, b;
} bench_data;

typedef struct bench_case {
    const char *name;
    /* Sets the tensors' dtypes and shapes, for about `elements` elements. */
    void (*shape)(bench_data *data, int64_t elements, const struct bench_case *self);
    om_status (*run)(const bench_data *data);
    om_dtype dtype;
    int64_t side; /* the length of one axis; the number of elements decides the other */
    const char *other_methods; /* those to try besides the one that is chosen, between spaces */
} bench_case;

/* Ends with a case whose name is null. */
extern const bench_case bench_cases[];

#endif
