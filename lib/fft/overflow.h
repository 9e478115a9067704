/* Sums on the way to a result can overflow though the result does not: a real transform carries
 * twice its spectrum, and a norm divides last. The processor's overflow flag shows this at no cost
 * for each point, and the transforms that it spoilt are then repeated on a smaller scale. */
#ifndef OM_FFT_OVERFLOW_H
#define OM_FFT_OVERFLOW_H

#include <fenv.h>

#include "fft/plan.h"
#include "fft/threads.h"

/* Reads or writes the calling thread's flag. On x86, <fenv.h> would go through the x87's flags too,
 * which takes as long as a short transform. */
static inline bool om_fft_overflowed(void) {
#ifdef __SSE2__
    return __builtin_ia32_stmxcsr() & FE_OVERFLOW;
#else
    return fetestexcept(FE_OVERFLOW);
#endif
}

static inline void om_fft_set_overflowed(bool value) {
#ifdef __SSE2__
    __builtin_ia32_ldmxcsr((__builtin_ia32_stmxcsr() & ~FE_OVERFLOW) | (value ? FE_OVERFLOW : 0));
#else
    (value ? feraiseexcept : feclearexcept)(FE_OVERFLOW);
#endif
}

/* As om_fft_sweep and om_fft_spread, but an overflow on any thread sets the caller's flag. */
void om_fft_watched_sweep(int64_t count, int64_t grain, om_range_fn *body, void *context);
bool om_fft_watched_spread(int64_t count, int64_t grain, int64_t scratch_bytes, fft_range_fn *body,
                           const void *context);

/* Repeats each transform of the batch whose input is finite and whose output is not. The input
 * must be intact. Returns false if there is no memory. */
bool om_fft_rescue(const om_fft_plan *plan, void *out, const void *in);

#endif
