/* The FFT of a group of real lines whose length is a prime p, at about half the cost of a complex
 * one. Such a line cannot be divided into subsequences as in real.h, whose conventions hold here
 * too.
 *
 * Both directions work on mirrored pairs: the reals x[j] and x[p - j], or the two parts of bin j.
 * A small prime is done by its definition, where sums need only cosines and differences only sines.
 * A larger one goes through the Hartley transform, which is real, and its own inverse:
 *
 *     H[k] = sum over j of x[j] (cos + sin)(2 pi j k / p)
 *     2 X[k] = (H[k] + H[p - k]) + i (H[p - k] - H[k])
 *
 * Rader's algorithm makes that a real convolution, and so a complex one of half the length. */
#ifndef OM_FFT_KERNELS_REAL_PRIME_H
#define OM_FFT_KERNELS_REAL_PRIME_H

#include "fft/kernels/stages.h"

/* Element j - 1 holds pair j. `first` is x[0] or X[0]. Returns output 0. */
INLINE vreal direct_pairs(bool from_real, const fft_real_prime *prime, vcomplex *group, vreal first,
                          fft_context *context) {
    OM_ASSERT(prime->length <= FFT_MAX_DIRECT_PRIME);
    const int64_t half = prime->length / 2;
    const real *roots = prime->direct_roots;
    vcomplex terms[FFT_MAX_DIRECT_PRIME / 2];
    vreal total = first = from_real ? first + first : first;
    for (int64_t j = 0; j < half; j++) {
        const vcomplex pair = group[j];
        terms[j] = scaled(from_real ? (vcomplex){pair.re + pair.im, pair.im - pair.re} : pair, 2);
        total += terms[j].re;
    }
    for (int64_t k = 0; k < half; k += FFT_DIRECT_ROWS) {
        vcomplex sums[FFT_DIRECT_ROWS];
        om_fft_count_work(&context->prefetcher, half);
        UNROLL
        for (int row = 0; row < FFT_DIRECT_ROWS; row++)
            sums[row] = (vcomplex){first, splat(0)};
        for (int64_t j = 0; j < half; j++, roots += 2 * FFT_DIRECT_ROWS) {
            UNROLL
            for (int row = 0; row < FFT_DIRECT_ROWS; row++)
                sums[row] =
                    (vcomplex){multiply_add(splat(roots[2 * row]), terms[j].re, sums[row].re),
                               multiply_add(splat(roots[2 * row + 1]), terms[j].im, sums[row].im)};
        }
        UNROLL
        for (int row = 0; row < FFT_DIRECT_ROWS; row++) {
            const vcomplex sum = sums[row];
            if (k + row < half)
                group[k + row] = from_real ? sum : (vcomplex){sum.re + sum.im, sum.re - sum.im};
        }
    }
    return total;
}

/* Turns H[1] to H[p - 1] into twice the bins, or the bins into the reals whose Hartley transform is
 * the signal. */
INLINE void turn_pairs(bool from_real, const fft_real_prime *prime, vreal *slots) {
    const int64_t half = prime->length / 2;
    for (int64_t j = 0; j < half; j++) {
        const bool is_low = prime->powers[j] <= half;
        vreal *low = slots + (is_low ? j : j + half), *high = slots + (is_low ? j + half : j);
        const vreal a = *low, b = *high;
        *low = a + b;
        *high = from_real ? b - a : a - b;
    }
}

/* Slot j holds the value whose index is g^j, before and after. Returns output 0. */
INLINE vreal hartley(const fft_real_prime *prime, const fft_stages *stages, vcomplex *group,
                     vreal first, fft_context *context) {
    const int64_t m = stages->length, used = prime->length / 2;
    const real *own = prime->weights, *mirrored = own + 2 * m;
    memset(group + used, 0, (size_t)(m - used) * sizeof *group);
    run_stages(stages, DIF, group, context);
    const vreal total = first + (group[0].re + group[0].im);
    for (int64_t k = 0; 2 * k <= m; k++) {
        const int64_t mirror = k ? m - k : 0;
        vcomplex *low = group + stages->positions[k], *high = group + stages->positions[mirror];
        const vcomplex a = *low, b = *high;
        om_fft_count_work(&context->prefetcher, 2);
        *low = plus(times_scalar(a, own + 2 * k), times_scalar(conjugated(b), mirrored + 2 * k));
        *high = plus(times_scalar(b, own + 2 * mirror),
                     times_scalar(conjugated(a), mirrored + 2 * mirror));
    }
    /* Bin 0 is added to every output. */
    group[0] = plus(group[0], (vcomplex){first, first});
    run_stages(stages, DIT, group, context);
    return total;
}

/* Works in place; passes/tiled.c lists the slots. Value 0 is the real part of the last element. */
static void real_prime(const fft_group_plan *plan, vcomplex *group, fft_context *context) {
    const fft_real_prime *prime = plan->prime;
    const bool from_real = plan->form == FFT_FROM_REAL;
    vcomplex *zero = group + prime->elements;
    if (prime->direct_roots) {
        zero->re = direct_pairs(from_real, prime, group, zero->re, context);
    } else {
        if (!from_real)
            turn_pairs(false, prime, (vreal *)group);
        zero->re =
            hartley(prime, plan->stages, group, zero->re, context) * (real)(from_real ? 2 : 1);
        if (from_real)
            turn_pairs(true, prime, (vreal *)group);
    }
    zero->im = splat(0);
}

#endif
