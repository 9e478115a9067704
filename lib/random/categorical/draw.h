/* Categorical draws on the CPU. */
#ifndef OM_RANDOM_CATEGORICAL_DRAW_H
#define OM_RANDOM_CATEGORICAL_DRAW_H

#include "random/categorical/weights.h"

/* All arguments have been checked, and `out` is not empty. `log_probs` may be null. */
om_status om_draw_classes(om_philox philox, const om_weights *weights, const om_tensor *out,
                          const om_tensor *log_probs);

#endif
