/* Turns a transform's axes into passes, and chooses a method for each. */
#ifndef OM_FFT_PLANNER_H
#define OM_FFT_PLANNER_H

#include "fft/plan.h"

/* The arguments must have been checked. Each pass uses the `wanted` method if it can, and otherwise
 * the cheapest. A plan that is empty or for a GPU has no passes. Null if there is no memory. */
om_fft_plan *om_fft_new_plan(const om_tensor *out, const om_tensor *in, const om_fft_spec *spec,
                             om_isa isa, fft_method wanted);
/* Accepts null. */
void om_fft_free_plan(om_fft_plan *plan);

/* The method that a developer has forced, if it is one of the FFT's; else FFT_ANY_METHOD. */
fft_method om_fft_forced_method(void);

#endif
