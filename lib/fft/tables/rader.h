/* Builds the tables of Rader's algorithm. rader_butterfly in kernels/stages.h has its formulas. */
#ifndef OM_FFT_TABLES_RADER_H
#define OM_FFT_TABLES_RADER_H

#include "fft/tables/builder.h"

/* `stages` are those of the convolution. */
const fft_rader *om_fft_rader(fft_builder *builder, int64_t prime, const fft_stages *stages);

/* The tables for a real line, whose convolution has `length` complex numbers. `stages` of that
 * length may be null for a long one. `refines` says that they are the ones that will run. */
const fft_real_prime *om_fft_real_rader(fft_builder *builder, int64_t prime, int64_t length,
                                        const fft_stages *stages, bool refines);

#endif
