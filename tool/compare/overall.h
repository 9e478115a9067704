/* The ratio of a whole comparison, and of each operator of a model.
 *
 * Cases that have counts are a model's calls, and their ratio is that of their total times. Without
 * counts, it is the geometric mean of the cases' ratios. */
#ifndef TOOL_COMPARE_OVERALL_H
#define TOOL_COMPARE_OVERALL_H

#include "compare/comparison.h"
#include "compare/observations.h"

/* Whether a case weighs enough for its noise to matter to the whole. */
static inline bool overall_is_major(double weight, double mean_weight) {
    return weight >= 0.2 * mean_weight;
}

/* Sets the comparison's "overall" and "operators" from its cases.
 *
 * `passes` is null, or has one entry per case: the observations behind its ratio, if those are from
 * short passes. They narrow the intervals, each of which then has this `risk`. */
void comparison_add_overall(json_t *comparison, const observations *const *passes, double risk);

#endif
