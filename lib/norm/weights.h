/* Puts the weight and the bias into a form that the passes can read. */
#ifndef OM_NORM_WEIGHTS_H
#define OM_NORM_WEIGHTS_H

#include "core/scratch.h"
#include "norm/plan.h"

typedef struct norm_weight_store {
    norm_weights ready;
    om_scratch scratch;
    _Alignas(64) float small[2176]; /* saves short calls the cost of taking scratch */
} norm_weight_store;

/* After a success, give the scratch back. */
om_status om_norm_prepare_weights(norm_weight_store *store, const norm_problem *problem,
                                  const norm_plan *plan, const norm_tile_kernels *kernels);

#endif
