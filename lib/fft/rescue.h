/* The slow paths for transforms whose intermediate sums overflow. */
#ifndef OM_FFT_RESCUE_H
#define OM_FFT_RESCUE_H

#include "fft/plan.h"

/* Repeats each transform of the batch whose input is finite and whose output is not, on a dense
 * copy of its input that is scaled down by a power of two. The input must be intact. Returns false
 * if there is no memory. */
bool om_fft_rescue(const om_fft_plan *plan, void *out, const void *in);

/* Runs a complex plan in place, with each transform whose input is huge scaled down beforehand and
 * up again afterwards. */
bool om_fft_rescue_in_place(const om_fft_plan *plan, void *data);

#endif
