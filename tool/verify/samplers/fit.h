/* The statistical verifier of samplers; docs/reference/verifying-samplers.md describes its tests. A
 * correct sampler fails one call with a chance below 1e-9. */
#ifndef TOOL_FIT_H
#define TOOL_FIT_H

#include "verify/samplers/draws.h"

/* So many draws show a parameter that is off by a factor of 2. */
enum { ENOUGH_DRAWS = 1 << 15 };

/* The rows take the distributions in turn. There are at most OM_MAX_RANK, and no more than rows. */
void fit_distributions(const draws *all, const distribution *distributions, int period,
                       verdict *result);

/* Equally likely integers, `range` of them from the draws' origin on. */
void fit_integers(const draws *all, uint64_t range, verdict *result);

/* Each row follows its row of `probs`. The caller has checked that every draw is a class, or else
 * the result is already wrong. */
void fit_classes(const draws *all, const om_tensor *probs, verdict *result);

#endif
