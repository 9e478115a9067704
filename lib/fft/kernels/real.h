/* The FFT of real lines, at about half the cost of a complex one.
 *
 * Terms. A line is one sequence to be transformed, and a bin is one element of its spectrum. These
 * kernels work on a group of lines, one per SIMD lane, so every operation below acts on all lanes
 * alike and can be read as scalar code; a vcomplex is one complex number per lane. A line is never
 * combined with another line, so no line's rounding errors or NaNs reach another. conj is the
 * complex conjugate, X is the spectrum of x, Z is that of z, and
 *
 *     w_n = exp(-2 pi i / n)            X[k] = sum over j of x[j] w_n^(j k)
 *
 * FROM REALS. The line x has the length n = radix * m. The radix is 2 if n is even, and otherwise
 * 1, 3, 5, 7 or 9. As x is real, X[n - k] = conj X[k], so only bins 0 to n / 2 are needed.
 *
 * 1. Pack. Divide x into `radix` subsequences, x_q[j] = x[j * radix + q], and make each pair of
 * them one complex sequence. With an odd radix, the last subsequence is paired with zeros.
 *
 *     z_p[j] = x_2p[j] + i x_(2p+1)[j]
 *
 * 2. Transform each z_p by a complex FFT of length m, which gives Z_p.
 *
 * 3. Untangle. The spectrum of a real sequence is conjugate-symmetric, so Z_p[k] and Z_p[m - k]
 * together give bin k of both subsequences. Here Z_p[m] means Z_p[0].
 *
 *     2 X_2p[k]     =     Z_p[k] + conj Z_p[m - k]
 *     2 X_(2p+1)[k] = -i (Z_p[k] - conj Z_p[m - k])
 *
 * 4. Combine the subsequences by one Cooley-Tukey step: multiply by the twiddle factors w_n^(q k),
 * and take a DFT of length `radix` (a butterfly) over q.
 *
 *     X[k + t m] = sum over q of w_radix^(q t) w_n^(q k) X_q[k]        for t from 0 to radix - 1
 *
 * Steps 3 and 4 are done together, for k from 0 to m / 2. The bins above n / 2 that step 4 gives
 * are not wasted: conj X[k + t m] is bin (radix - 1 - t) m + (m - k). So each k reads elements k
 * and m - k of the sequences and writes its bins to the same elements. For radix 2 this is the
 * familiar
 *
 *     X[k] = X_0[k] + w_n^k X_1[k]            X[m - k] = conj(X_0[k] - w_n^k X_1[k])
 *
 * Each packed sequence has one extra element, m, so that k = 0 needs no special case. In this
 * diagram for n = 8, x0 is short for x[0], and each k joins the elements that it reads and writes:
 *
 *     element       0         1         2         3         4
 *     packed        x0+i x1   x2+i x3   x4+i x5   x6+i x7
 *     transformed   Z0        Z1        Z2        Z3        Z0 again
 *     k = 0         +---------------------------------------+
 *     k = 1                   +-------------------+
 *     k = 2                             +
 *     result        2 X0      2 X1      2 X2      2 X3      2 X4
 *
 * TO REALS. The same steps run backwards, to give y[j] = sum over all n bins b of X[b] w_n^(j b).
 * The exponent has the same sign as before, so every transform here is a forward one too. The
 * subsequence y_q[j] = y[j * radix + q] is the FFT of Y_q, and two of those are found at once:
 *
 *     Y_q[k]     = w_n^(q k) * sum over t of w_radix^(q t) X[k + t m]
 *     Z_p[k]     =      Y_2p[k] + i      Y_(2p+1)[k]
 *     Z_p[m - k] = conj Y_2p[k] + i conj Y_(2p+1)[k]
 *     y_2p[j] + i y_(2p+1)[j] = element j of the complex FFT of Z_p
 *
 * WHAT THE CALLER DOES. passes/tiled.c copies lines into the group and back out, and these copies
 * do the rest at no extra cost. They pack and unpack. They undo the digit-reversed order in which
 * the complex FFT stores its output: element k lies at positions[k], which the diagram ignores.
 * They divide by the 2 of step 3. They also turn these forward transforms into inverse ones: from
 * reals by conjugating the bins, and to reals by storing y[j] at (n - j) modulo n.
 *
 * In the code, run_stages is the complex FFT of stages.h, here by decimation in frequency (DIF),
 * and `context` holds its scratch memory and a prefetcher. om_fft_count_work only paces that
 * prefetcher, and does not touch the data.
 *
 * real_line.h has the same algorithm for a single line, with consecutive k in the lanes. */
#ifndef OM_FFT_KERNELS_REAL_H
#define OM_FFT_KERNELS_REAL_H

#include "fft/kernels/stages.h"

/* Step 3. From low = Z_p[k] and high = Z_p[m - k], gives 2 X_2p[k] and 2 X_(2p+1)[k]. */
INLINE void separate_pair(vcomplex pair[2], vcomplex low, vcomplex high) {
    pair[0] = (vcomplex){low.re + high.re, low.im - high.im};
    pair[1] = (vcomplex){low.im + high.im, high.re - low.re};
}

/* Multiplies values[q] by complex number q - 1 of `twiddles`, for q from 1, and then takes their
 * DFT in place. The two `legs` (butterfly.h) describe the butterfly's inputs and its outputs. */
INLINE void twiddle_then_dft(int radix, vcomplex *values, const real *twiddles) {
    butterfly(radix, (legs){.kind = TWIDDLED, .at = values, .step = 1, .factors = twiddles},
              (legs){.kind = PLAIN, .at = values, .step = 1});
}

/* The same two steps in the other order. */
INLINE void dft_then_twiddle(int radix, vcomplex *values, const real *twiddles) {
    butterfly(radix, (legs){.kind = PLAIN, .at = values, .step = 1},
              (legs){.kind = TWIDDLED, .at = values, .step = 1, .factors = twiddles});
}

/* Works in place. With pitch = m + 1:
 *
 *     on entry    group[p * pitch + j]            = z_p[j]
 *     on return   group[p * pitch + positions[k]] = 2 X[p m + k]      for the bins up to n / 2
 *
 * k is less than m, except that with radix 2 it reaches m. positions[m] is m.
 */
INLINE void from_real(int radix, const fft_group_plan *plan, vcomplex *group,
                      fft_context *context) {
    OM_ASSERT(plan->real_radix == radix && plan->twiddles);
    const int pairs = (radix + 1) / 2;
    const int64_t m = plan->stages->length, pitch = m + 1;
    const uint32_t *positions = plan->stages->positions;
    const real *twiddles = plan->twiddles; /* [k][q - 1]: w_n^(q k), as two reals */
    /* Step 1: the zeros with which the last subsequence is paired. */
    for (int64_t j = 0; radix % 2 && j < m; j++)
        group[(pairs - 1) * pitch + j].im = splat(0);
    /* Step 2, and then Z_p[m] = Z_p[0]. */
    for (int pair = 0; pair < pairs; pair++)
        run_stages(plan->stages, group + pair * pitch, context);
    for (int pair = 0; pair < pairs; pair++)
        group[pair * pitch + m] = group[pair * pitch];
    for (int64_t k = 0; 2 * k <= m; k++) {
        vcomplex *low = group + positions[k], *high = group + positions[m - k];
        vcomplex values[FFT_MAX_RADIX];
        om_fft_count_work(&context->prefetcher, 2 * pairs);
        UNROLL
        for (int pair = 0; pair < pairs; pair++)
            separate_pair(values + 2 * pair, low[pair * pitch], high[pair * pitch]);
        /* Step 4: values[q] = 2 X_q[k] becomes values[t] = 2 X[k + t m]. */
        twiddle_then_dft(radix, values, twiddles + 2 * (radix - 1) * k);
        /* The bins above n / 2 are stored as their mirror images. */
        UNROLL
        for (int t = 0; t < radix; t++) {
            if (t < pairs)
                low[t * pitch] = values[t];
            else
                high[(radix - 1 - t) * pitch] = conjugated(values[t]);
        }
    }
}

/* Works in place. With pitch = m + 1:
 *
 *     on entry    group[p * pitch + k]            = X[p m + k]        for the bins up to n / 2
 *     on return   group[p * pitch + positions[j]] = y_2p[j] + i y_(2p+1)[j]
 *
 * k is less than m, except that with radix 2 it reaches m.
 */
INLINE void to_real(int radix, const fft_group_plan *plan, vcomplex *group, fft_context *context) {
    OM_ASSERT(plan->real_radix == radix && plan->twiddles);
    const int pairs = (radix + 1) / 2;
    const int64_t m = plan->stages->length, pitch = m + 1;
    const real *twiddles = plan->twiddles; /* [k][q - 1]: w_n^(q k), as two reals */
    /* Bin 0, and bin n / 2 of an even length, are real by definition. */
    group[0].im = splat(0);
    if (radix == 2)
        group[m].im = splat(0);
    /* Element m of each sequence is the bin with which the next one starts. */
    for (int pair = 1; pair < pairs; pair++)
        group[pair * pitch - 1] = group[pair * pitch];
    for (int64_t k = 0; 2 * k <= m; k++) {
        vcomplex *low = group + k, *high = group + m - k, values[FFT_MAX_RADIX];
        om_fft_count_work(&context->prefetcher, 2 * pairs);
        UNROLL
        for (int t = 0; t < radix; t++)
            values[t] = t < pairs ? low[t * pitch] : conjugated(high[(radix - 1 - t) * pitch]);
        /* values[t] = X[k + t m] becomes values[q] = Y_q[k]. */
        dft_then_twiddle(radix, values, twiddles + 2 * (radix - 1) * k);
        UNROLL
        for (int pair = 0; pair < pairs; pair++) {
            const vcomplex a = values[2 * pair],
                           b = 2 * pair + 1 < radix ? values[2 * pair + 1] : (vcomplex){0};
            high[pair * pitch] = (vcomplex){a.re + b.im, b.re - a.im}; /* conj a + i conj b */
            low[pair * pitch] = plus_i(a, b);
        }
    }
    for (int pair = 0; pair < pairs; pair++)
        run_stages(plan->stages, group + pair * pitch, context);
}

#endif
