/* A sampler's output, as rows of draws that share their parameters. */
#ifndef TOOL_DRAWS_H
#define TOOL_DRAWS_H

#include "model/operator.h"
#include "verify/samplers/distribution.h"

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

typedef struct draws {
    readback *outputs; /* the draws are output 0 */
    const om_tensor *view;
    int64_t rows, length;
    /* Taken off each int32 or int64 draw before it becomes a double, which may not hold it. */
    int64_t origin;
} draws;

/* At most a window of them; the first is for integer dtypes, and exact. */
void draws_read_offsets(const draws *self, int64_t first, int64_t count, uint64_t *offsets);
void draws_read(const draws *self, int64_t first, int64_t count, double *values);

/* The number of draws in row `row` and in every `period`th row after it. */
int64_t draws_in_rows(const draws *self, int64_t row, int64_t period);
/* Reads at most a window of those, from number `first` on. */
void draws_read_rows(const draws *self, int64_t row, int64_t period, int64_t first, int64_t count,
                     double *values);

/* Checks that every draw is possible under its row's distribution. The rows take the distributions
 * in turn. */
void draws_check_support(const draws *self, const distribution *distributions, int period,
                         verdict *result);

#endif
