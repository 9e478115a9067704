/* The reference transform: Bluestein's algorithm over a radix-2 FFT, in long double. It treats
 * every length in the same way. */
#ifndef TESTS_FFT_REFERENCE_H
#define TESTS_FFT_REFERENCE_H

#include <complex.h>
#include <opmark/fft.h>

typedef long double complex wide;

wide *wide_array(int64_t count);
wide wide_product(wide a, wide b);
long double wide_squared(wide value);
wide wide_half_turns(int64_t k, int64_t n);
wide wide_read(om_dtype dtype, const void *at);
void wide_write(om_dtype dtype, void *at, wide value);

long double fft_tolerance(om_dtype dtype);

/* Transforms the middle axis of a dense outer x n x inner array. */
void fft_reference_axis(wide *x, int64_t outer, int64_t n, int64_t inner, bool inverse);

/* Takes the dense input, which it frees, and returns the dense output. */
wide *fft_reference(wide *x, const om_tensor *out, const om_tensor *in, const om_fft_spec *spec);

#endif
