/* Builds the table for the direct DFT of one short line; see kernels/direct.h. */
#ifndef OM_FFT_LINE_DIRECT_H
#define OM_FFT_LINE_DIRECT_H

#include "fft/tables/builder.h"

/* The vectors of `kernels` may be narrower than the builder's. */
bool om_fft_direct_plan(fft_builder *builder, const fft_kernels *kernels, fft_direct *line,
                        fft_form form, int64_t length, bool inverse);

#endif
