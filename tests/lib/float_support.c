#include "float_support.h"

#include <math.h>
#include <stdlib.h>

const om_dtype FLOAT_DTYPES[3] = {OM_FLOAT32, OM_BFLOAT16, OM_FLOAT16};

double float_spacing(om_dtype dtype, double value) {
    const int digits = dtype == OM_FLOAT32 ? 24 : dtype == OM_FLOAT16 ? 11 : 8;
    const double smallest_normal = dtype == OM_FLOAT16 ? 0x1p-14 : 0x1p-126;
    return ldexp(1, ilogb(fmin(fmax(fabs(value), smallest_normal), 0x1p127)) + 1 - digits);
}

double float_rounded(om_dtype dtype, double value) {
    float element;
    check_write(dtype, &element, value);
    return check_read(dtype, &element);
}

double float_at(const om_tensor *tensor, int64_t position) {
    return check_read(tensor->dtype, check_element(tensor, position));
}

check_tensor float_tensor_new(check_rng *rng, om_dtype dtype, int rank, const int64_t *shape,
                              check_layout layout, double center, double spread) {
    const check_tensor made = check_tensor_new(rng, dtype, rank, shape, layout);
    const int64_t count = om_tensor_elements(&made.view);
    for (int64_t k = 0; k < count; k++)
        check_write(dtype, check_element(&made.view, k),
                    center + spread * (2 * check_uniform(rng) - 1));
    return made;
}

double *float_values(const om_tensor *tensor) {
    const int64_t count = om_tensor_elements(tensor);
    double *values = malloc((size_t)(count + 1) * sizeof *values);
    for (int64_t k = 0; k < count; k++)
        values[k] = float_at(tensor, k);
    return values;
}

bool float_is_near(double got, double wanted, double tolerance) {
    return isnan(wanted) ? isnan(got) : got == wanted || fabs(got - wanted) <= tolerance;
}
