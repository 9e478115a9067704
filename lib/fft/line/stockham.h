/* Plans Stockham's algorithm for short contiguous lines. kernels/stockham.h explains it. */
#ifndef OM_FFT_LINE_STOCKHAM_H
#define OM_FFT_LINE_STOCKHAM_H

#include "fft/kernels/stockham.h"
#include "fft/line/batch.h"
#include "fft/tables/builder.h"

/* The vectors of `kernels` may be narrower than the builder's. The length must have stages, and the
 * plan must not move. */
bool om_fft_stockham_plan(fft_builder *builder, const fft_kernels *kernels, fft_stockham *plan,
                          int64_t length, bool inverse, const fft_line_batch *batch);

#endif
