/* Checks for the operators that take float32, bfloat16 or float16 on the CPU. */
#ifndef OM_CORE_FLOATS_H
#define OM_CORE_FLOATS_H

#include "core/tensor.h"

/* The three dtypes are neighbours in om_dtype, so a table of kernels can have a row for each. */
enum { OM_FLOAT_TYPES = 3 };
#define OM_FLOAT_INDEX(dtype) ((int)(dtype) - (int)OM_FLOAT16)

om_status om_check_on_cpu(const om_tensor *tensor, const char *name);

om_status om_check_max_threads(int max_threads);

/* Checks that `out` and `x` are on the CPU, have one shape and one of the three dtypes, and are
 * either apart or the same tensor. */
om_status om_check_float_map(const om_tensor *out, const om_tensor *x, om_extent *written,
                             om_extent *read);

#endif
