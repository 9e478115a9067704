/* Categorical draws invert the CDF of a row of weights. There are four methods, which give the
 * same draws:
 *
 *     BY_GUIDE       many draws per row: tabulate the CDF, and look up each draw in a guide table
 *     BY_TREE        fewer draws: search a tree of rounded entries, and do close calls by groups
 *     BY_BISECTION   few draws from short rows: tabulate many rows' CDFs together, and bisect them
 *     BY_GROUPS      very few: total each group of classes, bisect the totals, and tabulate only
 *                    the group that holds the draw
 */
#ifndef OM_RANDOM_CATEGORICAL_INVERT_H
#define OM_RANDOM_CATEGORICAL_INVERT_H

#include "random/categorical/weights.h"

typedef enum draw_method { BY_GROUPS, BY_BISECTION, BY_TREE, BY_GUIDE } draw_method;

typedef struct draw_job {
    om_philox philox;
    const om_weights *weights;
    om_operand out, log_probs;
    bool wants_logs;
    draw_method how;
    int64_t groups, item; /* groups per row; draws per item of parallel work */
    /* A thread's scratch holds 0 and the running sums, the CDF, perhaps the logarithms, and the
     * guide or the tree. */
    int64_t length, padded; /* of the CDF, and of its array */
    int64_t doubles;        /* all that comes before the guide or the tree */
    int guide_bits;
} draw_job;

/* Draws the items from `begin` to `end` - 1 of the draw_job `context`. It cannot fail. */
bool om_draw_items(const void *context, int64_t begin, int64_t end, char *memory);

#endif
