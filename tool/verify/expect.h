/* Compares an output with reference values that are worked out one at a time, in its order. */
#ifndef TOOL_EXPECT_H
#define TOOL_EXPECT_H

#include <math.h>

#include "model/elements.h"
#include "model/operator.h"

/* How many significant digits show that two numbers differ. At least 9, as float32 needs. */
int digits_to_tell_apart(double a, double b);

/* Fails with a reason such as "out[3] is 2.5, but should be 2 within 0.1". */
void verdict_mismatch(verdict *result, const char *name, index_text index, double got,
                      double expected, double tolerance);

/* Start one as `expectation out = {c, outputs, output, result}`, call expect_next for each element
 * in the order of its memory, and end with expect_finish. The output must be dense, and of a real
 * dtype. */
typedef struct expectation {
    const bench_case *of;
    readback *outputs;
    int output;
    verdict *result;
    int64_t position;
    double largest_error, largest_value;
    double window[WINDOW];
} expectation;

/* These two are the slow paths of the functions below. */
void expect_refill(expectation *self);
void expect_fail(expectation *self, double got, double expected, double tolerance);

static inline double expect_take(expectation *self) {
    if (self->position % WINDOW == 0)
        expect_refill(self);
    return self->window[self->position++ % WINDOW];
}

/* The next element must be within `tolerance` of `expected`. */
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
