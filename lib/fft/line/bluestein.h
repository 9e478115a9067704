/* Bluestein's algorithm, for one line whose length n has a large prime factor. With the chirp c[k]
 * = exp(-pi i k^2 / n), or its conjugate for an inverse transform, the identity 2 j k = j^2 + k^2 -
 * (k - j)^2 gives
 *
 *     X[k] = c[k] * sum over j of (x[j] c[j]) conj c[k - j]
 *
 * That sum is a convolution. It is zero-padded to a length of at least 2 n - 1 that factors well,
 * and done by two four-step transforms. */
#ifndef OM_FFT_LINE_BLUESTEIN_H
#define OM_FFT_LINE_BLUESTEIN_H

#include "fft/line/four_step.h"

typedef struct fft_bluestein {
    int64_t length, padded, padded_bytes;
    fft_four_step forward, backward;
    const void *chirp;
    const void *weights; /* the spectrum of conj c, divided by `padded` */
} fft_bluestein;

/* These are as those of four_step.h, but for any length. */
bool om_fft_bluestein_plan(fft_builder *builder, const fft_kernels *kernels, fft_bluestein *plan,
                           int64_t length, bool inverse);
int64_t om_fft_bluestein_scratch_bytes(const fft_bluestein *plan);
bool om_fft_bluestein_run(const void *plan, const fft_line_call *call);

#endif
