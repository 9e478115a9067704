/* The cyclic convolution of one line with a fixed filter, between two elementwise products:
 *
 *     out[k] = factors[k] * sum over j of (in[j] factors[j]) filter[k - j]
 *
 * Only the first `used` values of each side count, and the other inputs are zero. It takes two
 * forward transforms, since an inverse one is a forward one between two conjugations.
 *
 * The order of the spectrum does not matter here. So a long line, as the R by C matrix of
 * four_step.h, is never transposed, and the middle of the work is done while a row is in cache:
 *
 *     transform the columns
 *     in each row: twiddle, transform, multiply by the filter's spectrum, transform, twiddle
 *     transform the columns
 *
 * A short line is a matrix of one row. */
#ifndef OM_FFT_LINE_CONVOLUTION_H
#define OM_FFT_LINE_CONVOLUTION_H

#include "fft/line/four_step.h"

typedef struct fft_convolution {
    int64_t used, rows, columns;
    int64_t pitch; /* from row to row, in complex numbers */
    fft_four_step row;
    fft_strip_plan strip;
    int64_t strip_width, thread_bytes;
    const void *factors, *twiddles;
    const void
        *weights; /* the filter's spectrum, divided by the length; bin k + R l is at [k][l] */
} fft_convolution;

/* `spectrum` is the filter's, and has `length` bins. */
bool om_fft_convolution_plan(fft_builder *builder, const fft_kernels *kernels,
                             fft_convolution *plan, int64_t length, const fft_complex *spectrum,
                             int64_t used, const void *factors);
int64_t om_fft_convolution_scratch_bytes(const fft_convolution *plan);
/* An fft_line_fn. */
bool om_fft_convolution_run(const void *plan, const fft_line_call *call);

#endif
