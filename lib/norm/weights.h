/* The weight and the bias in the form that the passes read: contiguous float32. */
#ifndef OM_NORM_WEIGHTS_H
#define OM_NORM_WEIGHTS_H

#include "core/scratch.h"
#include "norm/problem.h"

typedef struct norm_weights {
    const float *weight, *bias; /* null if absent; a bias comes with a weight */
    om_scratch scratch;
    _Alignas(64) float small[2 * 1088]; /* saves short calls the cost of taking scratch */
} norm_weights;

/* Prepares them for rows of `length`, with each element repeated `repeats` times. After a success,
 * give the scratch back. */
om_status om_norm_prepare_weights(norm_weights *weights, const norm_problem *problem,
                                  int64_t length, int64_t repeats,
                                  const norm_tile_kernels *kernels);

#endif
