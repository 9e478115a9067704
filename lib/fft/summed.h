/* The table with which one short line is summed term by term. */
#ifndef OM_FFT_SUMMED_H
#define OM_FFT_SUMMED_H

#include "fft/chain.h"

/* `kernels` may be narrower than the builder's. */
bool om_fft_summed_plan(fft_builder *builder, const fft_kernels *kernels, fft_summed *line,
                        int64_t length, bool inverse, double scale);

#endif
