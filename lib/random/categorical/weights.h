/* The rows of weights that categorical draws and their backward pass work on. */
#ifndef OM_RANDOM_CATEGORICAL_WEIGHTS_H
#define OM_RANDOM_CATEGORICAL_WEIGHTS_H

#include "core/tensor.h"
#include "random/operand.h"

/* Scratch memory covers at most this many classes at a time. */
enum { OM_MAX_TABULATED = 1 << 18 };

typedef struct om_weights {
    om_operand operand;
    int64_t rows, classes;
    int64_t draws; /* per row */
    int group;     /* classes that are summed together; divides OM_BATCH */
} om_weights;

/* Checks the layouts and dtypes of `probs` and of its draws, and fills in `weights`. */
om_status om_check_rows(const om_tensor *probs, const om_tensor *draws, const char *draws_name,
                        om_weights *weights, om_extent *probs_extent, om_extent *draws_extent);
/* Refuses a weight that is negative or not finite, and a row whose sum is 0 or overflows.
 * With `normalised`, also a row whose sum is further from 1 than rounding explains. */
om_status om_check_weights(const om_tensor *probs, const om_weights *weights, bool normalised);
om_interval om_allowed_sums(om_dtype dtype, int64_t classes, bool normalised);

/* The weights that one thread read last, as float64. Short rows are converted many at a time. */
typedef struct om_window {
    _Alignas(64) double values[OM_BATCH];
    int64_t first, end;
} om_window;

/* Returns up to OM_BATCH weights from a row-major position. A new window must have first = end =
 * 0. */
const double *om_weights_at(const om_weights *weights, om_window *window, int64_t first, int count);

/* The number of rows that are handled together: as many as fill a window if each is a single
 * group, and otherwise 1. */
static inline int om_rows_together(const om_weights *weights) {
    return weights->classes <= weights->group ? OM_BATCH / (int)weights->classes : 1;
}

/* A row's total. Unless `ends` is null, it receives the running sum after each group. */
double om_sum_row(const om_weights *weights, om_window *window, int64_t row, double *ends);

#endif
