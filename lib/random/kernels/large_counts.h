/* Poisson draws of large mean m, without rejection. A count is floor(x), where x is the quantile
 * of the continuous Poisson distribution, Gamma(x, m) / Gamma(x), at the probability of a normal
 * draw w. ../quantile_series.h has the series for x.
 *
 * exact_counts.c defines the result, in float64. large_counts.c evaluates only the leading
 * terms, in float32, and passes on the few elements whose x is too close to an integer to be
 * sure of. */
#ifndef OM_RANDOM_KERNELS_LARGE_COUNTS_H
#define OM_RANDOM_KERNELS_LARGE_COUNTS_H

#include "random/kernels/internal.h"

/* Each element has its own mean. One whose mean is not large gets a meaningless count. */
void KERNEL(large_counts)(const om_batch *batch, const double *means, double *out);
om_draws KERNEL(shared_large_counts)(const om_batch *batch, double mean);

#endif
