/* Runs a plan's phases on the CPU's threads. */
#ifndef OM_FFT_RUN_H
#define OM_FFT_RUN_H

#include "core/scratch.h"
#include "fft/plan.h"

/* `headroom` is 1, or for a complex plan the power of two of headroom.h. Returns false if there is
 * no memory for scratch. */
bool om_fft_execute(const om_fft_plan *plan, void *out, const void *in, double headroom);

/* For a plan that has an `only_line`. Such a line is too short for threads. */
static inline __attribute__((always_inline)) bool
om_fft_run_only_line(const om_fft_plan *plan, void *out, const void *in, fft_scales scales) {
    _Alignas(OM_CACHE_LINE) char scratch[OM_STACK_SCRATCH_BYTES];
    return plan->only_line.run(plan->only_line.plan,
                               &(fft_line_call){out, in, 1, scales, scratch, 0, 0});
}

#endif
