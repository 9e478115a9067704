/* Simple loops over runs of adjacent numbers. */
#ifndef OM_FFT_KERNELS_RUNS_H
#define OM_FFT_KERNELS_RUNS_H

#include "fft/kernels/stream_run.h"
#include "simd/pairs.h"

static void stream_rows(void *out, int64_t out_step, const void *in, int64_t rows, int64_t reals,
                        int64_t ahead) {
    for (int64_t row = 0; row < rows; row++) {
        real *to = (real *)out + row * out_step;
        prefetch_ends(to, ahead, reals);
        stream_run(to, (const real *)in + row * reals, reals);
    }
}

/* The tail uses the vector formula too, so that no result depends on where a range ends. */
static void multiply(void *out, const void *in, const void *factors, int64_t count,
                     fft_scales scales) {
    OM_ASSERT(count >= 0);
    real *to = out;
    const real *a = in, *b = factors, before = (real)scales.in, after = (real)scales.out;
    int64_t i = 0;
    for (; i + LANES <= 2 * count; i += LANES)
        store(to + i, times_pairs(load(a + i) * before, load(b + i)) * after);
    ROLLED
    for (; i < 2 * count; i += 2)
        store_some_pairs(
            1, to + i,
            times_pairs(load_some_pairs(1, a + i) * before, load_some_pairs(1, b + i)) * after);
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
