/* Helps operators to choose the parameters of a case's variants, and to write them down. */
#ifndef TOOL_VARIANTS_H
#define TOOL_VARIANTS_H

#include <math.h>

#include "model/operator.h"

static inline double farther_from(double value, double a, double b) {
    return fabs(a - value) >= fabs(b - value) ? a : b;
}

/* From 0 for equal numbers to 1 for opposite signs. One of them must not be 0. */
static inline double relative_distance(double a, double b) {
    return fabs(a - b) / (fabs(a) + fabs(b));
}

typedef struct list_text {
    char text[16 + 21 * OM_MAX_RANK];
} list_text;

list_text list_of_ints(const int64_t *values, int count, char separator);

/* For a sampler that makes fewer than `wanted` draws, a change such as "/shape=3x4000" that
 * multiplies the last axis until it makes as many. Otherwise nothing. */
list_text shape_for_draws(const bench_case *c, int64_t draws, int64_t wanted);

#endif
