/* One short line summed term by term, with an output in each lane. Outputs k and n - k share their
 * sums, as in a direct butterfly. */
#ifndef OM_FFT_SUMMED_KERNELS_H
#define OM_FFT_SUMMED_KERNELS_H

#include "fft/kernels/sweeps.h"

/* Terms summed apart from the rest, which keeps both the error and the chains of latency short. */
enum { TERMS_AT_ONCE = 8 };

typedef struct parities {
    bundle even, odd;
} parities;

INLINE bundle line_total(const real *x, int64_t length) {
    vreal lanes = splat(0);
    int64_t i = 0;
    while (i + LANES <= 2 * length) {
        vreal own = splat(0);
        for (int term = 0; term < TERMS_AT_ONCE && i + LANES <= 2 * length; term++, i += LANES)
            own += load(x + i);
        lanes += own;
    }
    bundle total = {0};
    for (; i < 2 * length; i += 2)
        total = plus(total, splat_complex(x + i));
    const bundle parts = part(lanes, splat(0));
    vreal rows[2] = {parts.re, parts.im};
    const vreal sums = sum_lanes(rows, 2);
    return plus(total, (bundle){splat(sums[0]), splat(sums[1])});
}

INLINE bundle plus_weighted(bundle a, vreal weights, const real term[2]) {
    return (bundle){mad(weights, splat(term[0]), a.re), mad(weights, splat(term[1]), a.im)};
}

INLINE parities add_terms(parities sum, const bundle *roots, const real *sums,
                          const real *differences, int64_t count) {
    parities own = {0};
    for (int64_t j = 0; j < count; j++) {
        own.even = plus_weighted(own.even, roots[j].re, sums + 2 * j);
        own.odd = plus_weighted(own.odd, roots[j].im, differences + 2 * j);
    }
    return (parities){plus(sum.even, own.even), plus(sum.odd, own.odd)};
}

/* The last vector of terms, and that of outputs, steps back to be full. */
static void sum_line(const fft_summed *line, void *out, const void *in) {
    const int64_t n = line->length, half = n / 2;
    const real *from = in, scale = (real)line->scale;
    real *to = out, sums[FFT_MAX_SUMMED], differences[FFT_MAX_SUMMED];
    for (int64_t next = 0; next < 2 * half; next += LANES) {
        const int64_t i = om_min(next, 2 * half - LANES);
        const vreal low = load(from + 2 + i), high = reversed(load(from + 2 * n - LANES - i));
        store(sums + i, low + high);
        store(differences + i, low - high);
    }
    const bundle first = splat_complex(from), total = line_total(from, n);
    store_first(to, (bundle){total.re * scale, total.im * scale});
    const bundle *roots = line->roots;
    for (int64_t next = 0; next < half; next += LANES, roots += half) {
        parities sum = {.even = first};
        int64_t j = 0;
        for (; j + TERMS_AT_ONCE <= half; j += TERMS_AT_ONCE)
            sum = add_terms(sum, roots + j, sums + 2 * j, differences + 2 * j, TERMS_AT_ONCE);
        if (j < half)
            sum = add_terms(sum, roots + j, sums + 2 * j, differences + 2 * j, half - j);
        const int64_t k = 1 + om_min(next, half - LANES);
        const bundle low = plus_i(sum.even, sum.odd), high = minus_i(sum.even, sum.odd);
        store_complex(to + 2 * k, (bundle){low.re * scale, low.im * scale});
        store_backwards(to + 2 * (n - k), (bundle){high.re * scale, high.im * scale});
    }
}

#endif
