/* One real line of prime length, by Rader's algorithm for the Hartley transform.
 * kernels/real_prime.h has the formulas. Its convolution is half as long as a complex line's. */
#ifndef OM_FFT_LINE_HARTLEY_H
#define OM_FFT_LINE_HARTLEY_H

#include "fft/line/four_step.h"

typedef struct fft_hartley {
    fft_four_step four_step;
    fft_hartley_side in, out;
    int64_t slots_bytes;
} fft_hartley;

/* Infinite unless the length is a prime that this method serves. */
double om_fft_hartley_cost(const fft_builder *builder, int64_t length);
/* Steps count reals, from one real or bin of a line to the next. The two parts of a bin are
 * adjacent. */
const fft_hartley *om_fft_hartley_plan(fft_builder *builder, int64_t length, fft_form form,
                                       bool inverse, int64_t in_step, int64_t out_step);
int64_t om_fft_hartley_scratch_bytes(const fft_hartley *plan);
/* An fft_line_fn. From reals, it gives twice the bins, as the other real steps do. */
bool om_fft_hartley_run(const void *plan, const fft_line_call *call);

#endif
