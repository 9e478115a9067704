/* Views a strided copy as a matrix under a nest of loops. Side x runs along the input's rows and
 * side y along the output's; each may be several axes that follow one another in its tensor. */
#ifndef OM_TRANSPOSE_MATRIX_H
#define OM_TRANSPOSE_MATRIX_H

#include "transpose/layout.h"

enum { OM_MAX_PERIOD = 512 }; /* a side longer than this takes no further axis */

/* Innermost first. */
typedef struct om_axis_group {
    int count;
    int64_t length;
    om_copy_axis axes[OM_MAX_RANK];
} om_axis_group;

typedef struct om_matrix {
    int64_t size; /* bytes per element; a short innermost axis that does not move is part of it */
    om_axis_group x, y, loops;
} om_matrix;

/* Starts each side with its tensor's innermost axis, and then keeps adding an axis to the shorter
 * side. If `first_bytes` is not 0, side y first takes the axes that it needs to be that long, and
 * takes no more after that. */
void om_find_matrix(om_matrix *matrix, const om_copy_layout *layout, int64_t first_bytes);

/* Gives all but the innermost axis of a side back to the loops. */
void om_shorten_side(om_matrix *matrix, om_axis_group *side);

/* Of a side's first `count` rows, the largest number that start in the same set of L1. Side x has
 * the output's rows. */
int om_crowding(const om_axis_group *side, bool is_x, int64_t count);

/* Whether the rows of one tensor are all a multiple of `bytes` apart, in any iteration of the
 * loops. */
bool om_rows_align_alike(const om_matrix *m, bool is_output, int64_t bytes);

#endif
