/* The exponential of a batch, times a power of two. Its constants are made once for all lines. */
#ifndef OM_NORM_KERNELS_EXPONENTIAL_H
#define OM_NORM_KERNELS_EXPONENTIAL_H

#include "simd/batch.h"

typedef struct exponential {
    vf32 lowest, log2e, rounder, terms[7];
} exponential;

/* If gcc knew the value, it would broadcast it and spill it again for each line. */
INLINE vf32 hidden_constant(float value) {
    vf32 splat = f32_splat(value);
    VEC_OPAQUE(splat);
    return splat;
}

/* For results that are multiplied by 2^shift. At `lowest` they are exactly 0. */
INLINE exponential make_exponential(int shift, int degree) {
    exponential made = {.lowest = hidden_constant((126.9f + (float)shift) * -0.6931472f),
                        .log2e = hidden_constant(1.442695f),
                        .rounder = hidden_constant(F32_EXPONENT_ROUNDER + (float)shift)};
    EACH (k, degree + 1)
        made.terms[k] = hidden_constant(exp_terms(degree)[k]);
    return made;
}

/* Replaces x by exp(x - maximum). NaN passes through. */
INLINE void exponentials(const exponential *self, vf32 *x, int n, vf32 maximum, int degree) {
    vf32 rounded[BATCH], power[BATCH], r[BATCH];
    EACH (k, n)
        r[k] = f32_max(self->lowest, x[k] - maximum);
    EACH (k, n)
        rounded[k] = f32_mul_add(r[k], self->log2e, self->rounder);
    EACH (k, n)
        r[k] = f32_exp_remainder(r[k], rounded[k] - self->rounder);
    EACH (k, n) {
        power[k] = f32_power_of_two(rounded[k]);
        x[k] = self->terms[degree];
    }
    EACH (step, degree)
        EACH (k, n)
            x[k] = f32_mul_add(x[k], r[k], self->terms[degree - 1 - step]);
    EACH (k, n)
        x[k] *= power[k];
}

#endif
