/* The scalar loop. It adds in order, and takes any strides. */
#ifndef OM_SCAN_SCALAR_H
#define OM_SCAN_SCALAR_H

#include "core/dtype.h"
#include "scan/kernels.h"

/* This many lines are scanned at once. That hides the wait of each float addition for the one
 * before, and shares the cost of the loop. */
enum { SIDE_BY_SIDE = 4 };

#define SPECIALISED __attribute__((always_inline)) static inline

/* Only one of the two is in use. Unlike a scan_sum, it stays in the right kind of register. */
typedef struct running_sum {
    double real;
    uint64_t integer;
} running_sum;

SPECIALISED running_sum add_term(running_sum sum, const char *term, om_dtype dtype) {
    if (om_dtype_is_float(dtype))
        sum.real += dtype == OM_FLOAT32 ? *(const float *)term : *(const double *)term;
    else if (dtype == OM_INT64)
        sum.integer += *(const uint64_t *)term;
    else if (dtype == OM_INT32)
        sum.integer += (uint64_t) * (const int32_t *)term;
    else
        sum.integer += dtype == OM_BOOL ? *term != 0 : *(const uint8_t *)term;
    return sum;
}

SPECIALISED void store_sum(char *to, running_sum sum, om_dtype dtype) {
    if (dtype == OM_FLOAT64)
        *(double *)to = sum.real;
    else if (dtype == OM_FLOAT32)
        *(float *)to = (float)sum.real;
    else if (dtype == OM_INT64)
        *(uint64_t *)to = sum.integer;
    else
        *(uint32_t *)to = (uint32_t)sum.integer;
}

typedef struct scalar_spec {
    om_dtype in, out;
    bool exclusive;
} scalar_spec;

/* Scans one channel of `count` lines, and returns the last sum of the first. */
SPECIALISED running_sum scan_channel(char *out, const char *in, scan_dim lines, scan_dim axis,
                                     int count, running_sum start, scalar_spec spec) {
    running_sum sums[SIDE_BY_SIDE], before[SIDE_BY_SIDE];
    for (int k = 0; k < count; k++)
        sums[k] = start;
    do {
#pragma GCC unroll 4
        for (int k = 0; k < count; k++) {
            before[k] = sums[k];
            sums[k] = add_term(sums[k], in + k * lines.in, spec.in);
        }
#pragma GCC unroll 4
        for (int k = 0; k < count; k++)
            store_sum(out + k * lines.out, spec.exclusive ? before[k] : sums[k], spec.out);
        in += axis.in;
        out += axis.out;
    } while (--axis.length > 0);
    return sums[0];
}

#endif
