/* Simple loops over runs of adjacent numbers. */
#ifndef OM_FFT_KERNELS_RUNS_H
#define OM_FFT_KERNELS_RUNS_H

#include "fft/kernels/stream_run.h"
#include "fft/kernels/strips.h"
#include "simd/pairs.h"

static void stream_rows(void *out, int64_t out_step, const void *in, int64_t rows, int64_t reals,
                        int64_t ahead) {
    for (int64_t row = 0; row < rows; row++) {
        real *to = (real *)out + row * out_step;
        prefetch_ends(to, ahead, reals);
        stream_run(to, (const real *)in + row * reals, reals);
    }
}

INLINE void multiply_some(int count, fft_product kind, real *to, const real *a, const real *b,
                          real scale) {
    vreal value = load_some_pairs(count, a);
    if (kind == FFT_SCALE_AND_MULTIPLY)
        value *= scale;
    if (kind == FFT_CONJUGATE_MULTIPLY_AND_SCALE)
        value = flip_sign(value, alternating(1, -1));
    value = times_pairs(value, count, b);
    if (kind == FFT_MULTIPLY_AND_CONJUGATE)
        value = flip_sign(value, alternating(1, -1));
    store_some_pairs(count, to, kind == FFT_CONJUGATE_MULTIPLY_AND_SCALE ? value * scale : value);
}

/* The tail uses the vector formula too, so that no result depends on where a range ends. */
INLINE void multiply_run(fft_product kind, real *to, const real *a, const real *b, int64_t count,
                         real scale) {
    int64_t i = 0;
    for (; i + LANES <= 2 * count; i += LANES)
        multiply_some(PAIRS, kind, to + i, a + i, b + i, scale);
    ROLLED
    for (; i < 2 * count; i += 2)
        multiply_some(1, kind, to + i, a + i, b + i, scale);
}

static void multiply(fft_product kind, void *out, const void *in, const void *factors,
                     int64_t count, double scale) {
    OM_ASSERT(count >= 0);
    switch (kind) {
#define PRODUCT_CASE(kind)                                        \
    case kind:                                                    \
        multiply_run(kind, out, in, factors, count, (real)scale); \
        break;
        PRODUCT_CASE(FFT_MULTIPLY)
        PRODUCT_CASE(FFT_SCALE_AND_MULTIPLY)
        PRODUCT_CASE(FFT_MULTIPLY_AND_CONJUGATE)
        PRODUCT_CASE(FFT_CONJUGATE_MULTIPLY_AND_SCALE)
    }
}

/* Zero times a number is zero, unless that number is infinite or NaN. */
static bool are_finite(const void *reals, int64_t count, double factor) {
    enum { CHAINS = 4 };
    const real *x = reals, scale = (real)factor;
    vreal zeros[CHAINS] = {0};
    int64_t i = 0;
    for (; i + CHAINS * LANES <= count; i += CHAINS * LANES) {
        UNROLL
        for (int k = 0; k < CHAINS; k++)
            zeros[k] = multiply_add(load(x + i + k * LANES) * scale, splat(0), zeros[k]);
    }
    bool finite = all_lanes(is_equal((zeros[0] + zeros[1]) + (zeros[2] + zeros[3]), splat(0)));
    ROLLED
    for (; i < count && finite; i++)
        finite = isfinite(x[i] * scale);
    return finite;
}

#endif
