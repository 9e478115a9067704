/* Repairs the results of a transform whose intermediate sums overflowed. */
#ifndef OM_FFT_RESCUE_H
#define OM_FFT_RESCUE_H

#include "fft/plan.h"

/* Repeats each transform of the batch whose input is finite and whose output is not, on a dense
 * copy of its input that is scaled down by a power of two. The input must be intact. Returns false
 * if there is no memory. */
bool om_fft_rescue(const om_fft_plan *plan, void *out, const void *in);

#endif
