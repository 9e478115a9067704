/* Builds the tables of a mixed-radix FFT. */
#ifndef OM_FFT_TABLES_STAGES_H
#define OM_FFT_TABLES_STAGES_H

#include "fft/tables/builder.h"

const fft_stages *om_fft_stages(fft_builder *builder, int64_t length);

/* The table [row][leg - first] of exp(-2 pi i * row * leg / n), for legs from `first` to radix - 1.
 */
void *om_fft_twiddles(fft_builder *builder, int64_t n, int64_t rows, int64_t first, int64_t radix);

/* w_n^(k term), or for an `inverse` transform its conjugate, as [block of `rows` outputs k][term]
 * [output in the block]. Outputs go from `first`, and terms from 1, up to n / 2. */
void *om_fft_direct_roots(fft_builder *builder, int64_t n, int64_t first, int rows, bool inverse);

#endif
