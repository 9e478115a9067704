/* Builds the tables of a mixed-radix FFT. */
#ifndef OM_FFT_TABLES_STAGES_H
#define OM_FFT_TABLES_STAGES_H

#include "fft/tables/builder.h"

const fft_stages *om_fft_stages(fft_builder *builder, int64_t length);

/* The transform of a group of real lines whose length is a prime above 7. It fills in the plan's
 * `prime` and `stages`. */
bool om_fft_real_prime_of_group(fft_builder *builder, fft_group_plan *plan, int64_t prime);
/* The tables for a single such line, whose convolution has `length` complex numbers. */
const fft_real_prime *om_fft_real_prime_of_line(fft_builder *builder, int64_t prime,
                                                int64_t length);

/* The table [row][leg - first] of exp(-2 pi i * row * leg / n), for legs from `first` to radix - 1.
 */
void *om_fft_twiddles(fft_builder *builder, int64_t n, int64_t rows, int64_t first, int64_t radix);

#endif
