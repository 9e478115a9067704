/* The backward pass of categorical log-probabilities on the CPU. */
#ifndef OM_RANDOM_CATEGORICAL_BACKWARD_H
#define OM_RANDOM_CATEGORICAL_BACKWARD_H

#include "random/categorical/weights.h"

/* All but the values of `draws` have been checked, and `grad_probs` is not empty. */
om_status om_sum_gradients(const om_weights *weights, const om_tensor *grad, const om_tensor *draws,
                           const om_tensor *grad_probs);

#endif
