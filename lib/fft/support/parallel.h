/* The library's parallel loops, extended so that an overflow on any thread sets the calling
 * thread's flag; see overflow.h. */
#ifndef OM_FFT_SUPPORT_PARALLEL_H
#define OM_FFT_SUPPORT_PARALLEL_H

#include "core/parallel.h"
#include "core/scratch.h"

void om_fft_for(int64_t count, int64_t grain, om_range_fn *body, void *context);
bool om_fft_for_with_scratch(int64_t count, int64_t grain, int64_t scratch_bytes,
                             om_scratch_range_fn *body, const void *context);

#endif
