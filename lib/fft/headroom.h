/* Keeps a transform in place from overflowing where its result does not. Its input is gone by the
 * time an overflow shows, so it cannot be repeated as others are.
 *
 * Instead the first pass divides by a power of two, the headroom, as it reads, and the last pass
 * multiplies by it as it writes. That changes no bit unless something underflows. One element of
 * each transform that is not tiny proves that whatever underflows is far below the rounding error.
 * Only if the samples give no such proof is the whole input searched for huge values. */
#ifndef OM_FFT_HEADROOM_H
#define OM_FFT_HEADROOM_H

#include "fft/plan.h"

/* For a complex plan whose input and output have the same strides. Returns false if there is no
 * memory. */
bool om_fft_execute_in_place(const om_fft_plan *plan, void *data);

#endif
