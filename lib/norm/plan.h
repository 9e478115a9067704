/* The choice of a method and of the size of a group, from shapes and strides. */
#ifndef OM_NORM_PLAN_H
#define OM_NORM_PLAN_H

#include "core/layout.h"
#include "norm/problem.h"

typedef enum norm_method { NORM_ROWS, NORM_LONG_ROWS, NORM_SHORT_ROWS, NORM_COLUMNS } norm_method;

enum { NORM_OUT, NORM_X, NORM_MEAN, NORM_RSTD, NORM_OPERANDS };

typedef struct norm_plan {
    norm_method method;
    om_axis row;     /* the elements of one row, in `out` and `x` */
    om_layout outer; /* the loops over rows; it has at least one */
    int64_t rows, group_rows;
    int64_t x_ahead, out_ahead; /* as in norm_lines */
    int64_t tile_step;          /* in bytes, or 0 if the method uses no tiles */
    int64_t packed_offset;      /* where packed short rows start in the scratch */
    int64_t scratch_bytes;      /* for each thread */
} norm_plan;

/* Plans for these tensors in place of the problem's own, which are not empty. Returns false if the
 * kernels cannot take their strides. A tile has `lanes` rows. */
bool om_norm_plan(norm_plan *plan, const norm_problem *problem, const om_tensor *out,
                  const om_tensor *x, int64_t lanes);

#endif
