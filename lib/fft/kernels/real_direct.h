/* Real lines of odd length by the definition of the DFT, for lengths with no small factor. This is
 * the formula of direct.h, in which the sums and the differences are then real. So it takes half
 * the work of a complex line, with the same rounding errors. With c + i s = w^(j k):
 *
 *     from reals   term[j] = (x[j] + x[n - j]) + i (x[j] - x[n - j])
 *     to reals     term[j] = 2 X[j]
 *
 *     even = x[0] + sum of c Re term[j]            odd = sum of s Im term[j]
 *
 *     from reals   X[k] = even + i odd
 *     to reals     y[k] = even - odd               y[n - k] = even + odd
 */
#ifndef OM_FFT_KERNELS_REAL_DIRECT_H
#define OM_FFT_KERNELS_REAL_DIRECT_H

#include "fft/kernels/direct.h"

INLINE vcomplex plus_by_parts(vcomplex sum, vcomplex a, vcomplex b) {
    return (vcomplex){multiply_add(a.re, b.re, sum.re), multiply_add(a.im, b.im, sum.im)};
}

/* Gives `even` as the real part of each of `sums`, and `odd` as its imaginary part. */
INLINE void sum_real_rows(vcomplex *sums, const real *roots, const vcomplex *terms, int64_t half,
                          vreal first) {
    for (int64_t begin = 0; begin < half; begin += TERMS_AT_ONCE, first = splat(0)) {
        vcomplex own[FFT_REAL_DIRECT_ROWS];
        UNROLL
        for (int row = 0; row < FFT_REAL_DIRECT_ROWS; row++)
            own[row] = (vcomplex){first, splat(0)};
        ROLLED
        for (int64_t j = begin; j < om_min(begin + TERMS_AT_ONCE, half); j++) {
            UNROLL
            for (int row = 0; row < FFT_REAL_DIRECT_ROWS; row++, roots += 2)
                own[row] = plus_by_parts(own[row], splat_complex(roots), terms[j]);
        }
        UNROLL
        for (int row = 0; row < FFT_REAL_DIRECT_ROWS; row++) {
            const vcomplex sum = begin ? plus(sums[row], own[row]) : own[row];
            sums[row].re = sum.re;
            sums[row].im = sum.im;
        }
    }
}

/* One line per lane, in place, with the conventions of real.h. Element j holds bin j, or else x[j]
 * and x[n - j]. The group has room for a whole number of FFT_REAL_DIRECT_ROWS elements. */
static void real_direct_group(const fft_group_plan *plan, vcomplex *group, fft_context *context) {
    const int64_t half = plan->direct.length / 2;
    OM_ASSERT(plan->direct.length % 2 == 1 && plan->direct.length <= FFT_MAX_REAL_DIRECT);
    const bool from_real = plan->form == FFT_FROM_REAL;
    const vreal first = from_real ? group[0].re + group[0].re : group[0].re;
    vcomplex terms[FFT_MAX_REAL_DIRECT / 2];
    for (int64_t j = 0; j < half; j++) {
        const vreal a = group[j + 1].re, b = group[j + 1].im;
        terms[j] = scaled((vcomplex){from_real ? a + b : a, from_real ? a - b : b}, 2);
    }
    for (int64_t k = 0; k <= half; k += FFT_REAL_DIRECT_ROWS) {
        om_fft_count_work(&context->prefetcher, half);
        sum_real_rows(group + k, (const real *)plan->direct.roots + 2 * k * half, terms, half,
                      first);
    }
    group[0].im = splat(0);
    for (int64_t k = 1; !from_real && k <= half; k++)
        group[k] = (vcomplex){group[k].re - group[k].im, group[k].re + group[k].im};
}

#define BACKWARD_LINE(lane) (LANES - 1 - LINE_IN_LANE(lane))
#define BACKWARD_LANE(line) LANE_OF_LINE(LANES - 1 - (line))

/* One contiguous line, with consecutive k in the lanes. The last vector of terms, and the last of
 * outputs, overlaps the one before it so as to be full. */
static bool real_direct_line(const void *plan, const fft_line_call *call) {
    const fft_direct *line = plan;
    const int64_t n = line->length, half = n / 2;
    OM_ASSERT(n % 2 == 1 && half >= LANES && n <= FFT_MAX_DIRECT_LINE);
    const bool from_real = line->form == FFT_FROM_REAL;
    const real *from = call->in, first = from[0], scale = (real)call->scales.out;
    real *to = call->out, terms[FFT_MAX_DIRECT_LINE];
    for (int64_t next = 0; next < half; next += LANES) {
        const int64_t j = 1 + om_min(next, half - LANES);
        if (from_real) {
            const vreal low = to_lane_order(load(from + j)), end = load(from + n - j - LANES + 1);
            const vreal high = SHUFFLE(end, end, BACKWARD_LINE);
            store_complex(terms + 2 * (j - 1), (vcomplex){low + high, low - high});
        } else {
            store(terms + 2 * (j - 1), load(from + 2 * j) * 2);
            store(terms + 2 * (j - 1) + LANES, load(from + 2 * j + LANES) * 2);
        }
    }
    to[0] = (first + line_total(terms, half, 1).re[0]) * scale;
    to[1] = 0;
    const vcomplex *roots = line->roots;
    for (int64_t next = 0; next < half; next += LANES, roots += half) {
        vcomplex sum = {splat(first), splat(0)};
        for (int64_t j = 0; j < half;) {
            vcomplex own = {splat(0), splat(0)};
            for (const int64_t end = om_min(j + TERMS_AT_ONCE, half); j < end; j++)
                own = plus_by_parts(own, roots[j], splat_complex(terms + 2 * j));
            sum = plus(sum, own);
        }
        const int64_t k = 1 + om_min(next, half - LANES);
        if (from_real) {
            store_complex(to + 2 * k, scaled(sum, scale));
        } else {
            const vreal high = (sum.re + sum.im) * scale;
            store(to + k, to_line_order((sum.re - sum.im) * scale));
            store(to + n - k - LANES + 1, SHUFFLE(high, high, BACKWARD_LANE));
        }
    }
    return true;
}

#endif
