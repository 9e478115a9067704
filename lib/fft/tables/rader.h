/* Builds the tables of Rader's algorithm. rader_butterfly in kernels/stages.h has its formulas. */
#ifndef OM_FFT_TABLES_RADER_H
#define OM_FFT_TABLES_RADER_H

#include "fft/tables/builder.h"

/* `stages` are those of the convolution. */
const fft_rader *om_fft_rader(fft_builder *builder, int64_t prime, const fft_stages *stages);

#endif
