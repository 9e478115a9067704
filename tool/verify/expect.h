/* Compares an output with reference values that are worked out one at a time, in its order. */
#ifndef TOOL_EXPECT_H
#define TOOL_EXPECT_H

#include <math.h>

#include "model/elements.h"
#include "model/operator.h"

/* Significant digits that show how two numbers differ: 9, which tell any floats apart, or more. */
int digits_to_tell_apart(double a, double b);

/* Such as "out[3] is 2.5, but should be 2 within 0.1". */
void verdict_mismatch(verdict *result, const char *name, index_text index, double got,
                      double expected, double tolerance);

typedef struct expectation {
    const bench_case *of;
    readback *outputs;
    int output;
    const char *name; /* of the output, for the reason */
    verdict *result;
    int64_t position;
    double largest_error, largest_value;
    double window[WINDOW];
} expectation;

void expect_refill(expectation *self);
void expect_fail(expectation *self, double got, double expected, double tolerance);

static inline double expect_take(expectation *self) {
    if (self->position % WINDOW == 0)
        expect_refill(self);
    return self->window[self->position++ % WINDOW];
}

static inline void expect_next(expectation *self, double expected, double tolerance) {
    const double got = expect_take(self), error = got == expected ? 0 : fabs(got - expected);
    self->largest_error = error > self->largest_error ? error : self->largest_error;
    self->largest_value =
        fabs(expected) > self->largest_value ? fabs(expected) : self->largest_value;
    if (!(error <= tolerance))
        expect_fail(self, got, expected, tolerance);
}

/* For an element that has several right values. It must still have been written. */
static inline void expect_any_number(expectation *self) {
    const double got = expect_take(self);
    if (!isfinite(got))
        expect_fail(self, got, 0, INFINITY);
}

/* Records the largest error, relative to the largest reference value. */
void expect_finish(const expectation *self);

#endif
