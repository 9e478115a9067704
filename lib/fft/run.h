/* Runs a plan's phases on the CPU's threads. */
#ifndef OM_FFT_RUN_H
#define OM_FFT_RUN_H

#include "fft/plan.h"

/* `headroom` is 1, or for a complex plan the power of two of headroom.h. Returns false if there is
 * no memory for scratch. */
bool om_fft_execute(const om_fft_plan *plan, void *out, const void *in, double headroom);

#endif
