/* The vector loops of the categorical backward pass. ../kernels.h describes each. */
#include "random/kernels/params.h"

void KERNEL(to_classes)(const double *values, int count, int64_t *classes) {
    OM_ASSERT(count <= OM_BATCH);
    const vf64 rounder = f64_splat(0x1p52);
    for (int i = 0; i < count; i += LANES64) {
        const vf64 value = load_up_to(values + i, count - i);
        const vf64 shifted = f64_lesser(f64_greater(value, (vf64){0}), rounder - 1) + rounder;
        vec_store(classes + i,
                  (vu8)(((vi64)shifted - (vi64)rounder) | (shifted - rounder != value)));
    }
}

bool KERNEL(any_nonzero)(const double *values, int count) {
    uint64_t seen = 0;
    for (int i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, values + i, sizeof bits);
        seen |= bits;
    }
    return seen;
}

void KERNEL(divide_sums)(double *sums, double *weights, int count) {
    OM_ASSERT(count <= OM_BATCH);
    for (int i = 0; i < count; i += LANES64) {
        const vf64 sum = load_up_to(sums + i, count - i);
        const vf64 weight = load_up_to(weights + i, count - i);
        store_f64(weights + i, (vf64)((vi64)(sum / weight) & (sum != 0)));
    }
    memset(sums, 0, (size_t)count * sizeof *sums);
}
