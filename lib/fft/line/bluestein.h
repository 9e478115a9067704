/* Bluestein's algorithm, for one line whose length n has a large prime factor. With the chirp c[k]
 * = exp(-pi i k^2 / n), or its conjugate for an inverse transform, the identity 2 j k = j^2 + k^2 -
 * (k - j)^2 gives
 *
 *     X[k] = c[k] * sum over j of (x[j] c[j]) conj c[k - j]
 *
 * That sum is a convolution. It is zero-padded to a length of at least 2 n - 1 that factors well.
 */
#ifndef OM_FFT_LINE_BLUESTEIN_H
#define OM_FFT_LINE_BLUESTEIN_H

#include "fft/line/convolution.h"

/* The vectors of `kernels` may be narrower than the builder's. */
bool om_fft_bluestein_plan(fft_builder *builder, const fft_kernels *kernels, fft_convolution *plan,
                           int64_t length, bool inverse);

#endif
