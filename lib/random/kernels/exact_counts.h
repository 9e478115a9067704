/* The float64 definition of Poisson draws of large mean. large_counts.h explains the method. */
#ifndef OM_RANDOM_KERNELS_EXACT_COUNTS_H
#define OM_RANDOM_KERNELS_EXACT_COUNTS_H

#include "random/kernels/internal.h"

/* The leading words of a batch's normals. They pair the elements as draw_normals does. */
typedef struct normal_words {
    ALIGNED uint32_t radii[OM_BATCH / 2], angles[OM_BATCH / 2];
} normal_words;

/* Takes up to OM_MAX_LISTED elements, whose places in the batch are `indices`, and replaces their
 * means in `values` by their counts. It reads and writes whole vectors. */
void KERNEL(exact_counts)(const om_batch *batch, const normal_words *words, const int32_t *indices,
                          int count, double *values);

#endif
