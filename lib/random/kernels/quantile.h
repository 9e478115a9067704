/* The quantile x of the continuous Poisson distribution of mean m >= 64, at the probability of a
 * normal w. */
#ifndef OM_RANDOM_KERNELS_QUANTILE_H
#define OM_RANDOM_KERNELS_QUANTILE_H

#include "random/quantile_series.h"
#include "simd/math.h"

/* Returns x - m. */
INLINE vf64 quantile_offset(vf64 mean, vf64 w) {
    static const double y0[] = {QUANTILE_Y0};
    static const double y1[] = {QUANTILE_Y1};
    static const double y2[] = {QUANTILE_Y2};
    static const double y3[] = {QUANTILE_Y3};
    static const double y4[] = {QUANTILE_Y4};
    static const double y5[] = {QUANTILE_Y5};
    const vf64 sigma = f64_sqrt(mean), s = w / sigma, h = 1 / mean;
    vf64 sum = f64_polynomial(s, y5, COUNT_OF(y5));
    sum = f64_fma(sum, h, f64_polynomial(s, y4, COUNT_OF(y4)));
    sum = f64_fma(sum, h, f64_polynomial(s, y3, COUNT_OF(y3)));
    sum = f64_fma(sum, h, f64_polynomial(s, y2, COUNT_OF(y2)));
    sum = f64_fma(sum, h, f64_polynomial(s, y1, COUNT_OF(y1)));
    return f64_fma(sigma * w, f64_polynomial(s, y0, COUNT_OF(y0)), sum);
}

#endif
