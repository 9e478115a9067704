/* Poisson draws of large mean m, with no rejection: a count is floor(x), where x is the quantile of
 * the continuous Poisson law, Gamma(x, m) / Gamma(x), at the probability of a normal draw w.
 *
 * exact_counts.c defines the result, in float64. large_counts.c gets it from the leading terms in
 * float32, and passes on only the elements for which x is too near an integer to tell. */
#ifndef OM_RANDOM_KERNELS_LARGE_COUNTS_H
#define OM_RANDOM_KERNELS_LARGE_COUNTS_H

#include "random/kernels/internal.h"

/* The leading words of the normals. They pair elements as draw_normals does. */
typedef struct normal_words {
    ALIGNED uint32_t radii[OM_BATCH / 2], angles[OM_BATCH / 2];
} normal_words;

/* For a mean an element. One whose mean is not large gets some count. */
void KERNEL(large_counts)(const om_batch *batch, const double *means, double *out);
om_draws KERNEL(shared_large_counts)(const om_batch *batch, double mean);

/* Replaces the means of up to OM_PICKS listed elements by their counts, in whole vectors. */
void KERNEL(exact_counts)(const om_batch *batch, const normal_words *words, const int32_t *slots,
                          int count, double *values);

#endif
