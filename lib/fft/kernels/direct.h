/* One short line by the definition of the DFT, with consecutive outputs k in the lanes. It serves
 * lengths, such as small primes, that give no matrix for the four-step method.
 *
 * Outputs k and n - k share their sums. With j from 1 to n / 2, and roots[j] = c + i s = w^(j k):
 *
 *     even = x[0] + sum of c (x[j] + x[n - j])
 *     odd  =        sum of s (x[j] - x[n - j])
 *     X[k] = even + i odd            X[n - k] = even - i odd
 */
#ifndef OM_FFT_KERNELS_DIRECT_H
#define OM_FFT_KERNELS_DIRECT_H

#include "fft/kernels/vcomplex.h"

/* Terms are summed in blocks of this many, which keeps both the rounding error and the dependency
 * chains short. It changes the bits of the result. */
enum { TERMS_AT_ONCE = 8 };

typedef struct even_odd {
    vcomplex even, odd;
} even_odd;

/* X[0], the sum of the line, in every lane. */
INLINE vcomplex line_total(const real *x, int64_t length, real scale) {
    vreal lanes = splat(0);
    int64_t i = 0;
    while (i + LANES <= 2 * length) {
        vreal own = splat(0);
        for (int term = 0; term < TERMS_AT_ONCE && i + LANES <= 2 * length; term++, i += LANES)
            own += load(x + i) * scale;
        lanes += own;
    }
    vcomplex total = {0};
    for (; i < 2 * length; i += 2)
        total = plus(total, scaled(splat_complex(x + i), scale));
    const vcomplex parts = deinterleave(lanes, splat(0));
    vreal rows[2] = {parts.re, parts.im};
    const vreal sums = sum_lanes(rows, 2);
    return plus(total, (vcomplex){splat(sums[0]), splat(sums[1])});
}

INLINE vcomplex plus_weighted(vcomplex a, vreal weights, const real term[2]) {
    return (vcomplex){multiply_add(weights, splat(term[0]), a.re),
                      multiply_add(weights, splat(term[1]), a.im)};
}

INLINE even_odd add_terms(even_odd sum, const vcomplex *roots, const real *sums,
                          const real *differences, int64_t count) {
    even_odd own = {0};
    for (int64_t j = 0; j < count; j++) {
        own.even = plus_weighted(own.even, roots[j].re, sums + 2 * j);
        own.odd = plus_weighted(own.odd, roots[j].im, differences + 2 * j);
    }
    return (even_odd){plus(sum.even, own.even), plus(sum.odd, own.odd)};
}

/* The last vector of terms, and the last of outputs, overlaps the one before it so as to be
 * full. */
static bool direct_line(const void *plan, const fft_line_call *call) {
    const fft_direct *line = plan;
    OM_ASSERT(line->length / 2 >= LANES && line->length <= FFT_MAX_DIRECT_LINE);
    const int64_t n = line->length, half = n / 2;
    const real *from = call->in, in_scale = (real)call->scales.in, scale = (real)call->scales.out;
    real *to = call->out, sums[FFT_MAX_DIRECT_LINE], differences[FFT_MAX_DIRECT_LINE];
    for (int64_t next = 0; next < 2 * half; next += LANES) {
        const int64_t i = om_min(next, 2 * half - LANES);
        const vreal low = load(from + 2 + i) * in_scale;
        const vreal high = reversed(load(from + 2 * n - LANES - i)) * in_scale;
        store(sums + i, low + high);
        store(differences + i, low - high);
    }
    const vcomplex first = scaled(splat_complex(from), in_scale),
                   total = line_total(from, n, in_scale);
    store_first(to, scaled(total, scale));
    const vcomplex *roots = line->roots;
    for (int64_t next = 0; next < half; next += LANES, roots += half) {
        even_odd sum = {.even = first};
        int64_t j = 0;
        for (; j + TERMS_AT_ONCE <= half; j += TERMS_AT_ONCE)
            sum = add_terms(sum, roots + j, sums + 2 * j, differences + 2 * j, TERMS_AT_ONCE);
        if (j < half)
            sum = add_terms(sum, roots + j, sums + 2 * j, differences + 2 * j, half - j);
        const int64_t k = 1 + om_min(next, half - LANES);
        const vcomplex low = plus_i(sum.even, sum.odd), high = minus_i(sum.even, sum.odd);
        store_complex(to + 2 * k, scaled(low, scale));
        store_backwards(to + 2 * (n - k), scaled(high, scale));
    }
    return true;
}

#endif
