/* What the tests of activations and norms share. */
#ifndef TESTS_FLOAT_SUPPORT_H
#define TESTS_FLOAT_SUPPORT_H

#include "checker.h"

extern const om_dtype FLOAT_DTYPES[3];

/* The distance between the dtype's values around `value`. */
double float_spacing(om_dtype dtype, double value);
double float_rounded(om_dtype dtype, double value);

double float_at(const om_tensor *tensor, int64_t position);

/* A tensor of center + spread * u, for u uniform in [-1, 1]. */
check_tensor float_tensor_new(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape,
                              check_layout layout, double center, double spread);

/* The elements in row-major order. Free the result. */
double *float_values(const om_tensor *tensor);

/* Whether `got` is within `tolerance` of `wanted`, or is the same infinity, or both are NaN. */
bool float_is_near(double got, double wanted, double tolerance);

#endif
