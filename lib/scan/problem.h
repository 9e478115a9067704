/* A cumulative sum, checked and reduced to its essentials. All devices start from it. */
#ifndef OM_SCAN_PROBLEM_H
#define OM_SCAN_PROBLEM_H

#include "core/tensor.h"

typedef struct scan_dim {
    int64_t length;
    int64_t in, out; /* strides, in bytes */
} scan_dim;

/* Always a forward scan of real numbers: reversal has become a negative stride, and the two parts
 * of a complex number have become a dim. */
typedef struct scan_problem {
    om_dtype in_dtype, out_dtype;
    om_device device;
    om_extent in_extent, out_extent; /* as offsets from the data pointers */
    int64_t in_start, out_start;     /* bytes from the data pointers to the first element */
    bool exclusive;
    bool same_layout; /* whether equal data pointers mean "in place" */
    scan_dim axis;
    int rank;
    scan_dim dims[OM_MAX_RANK]; /* the others: merged, none of length 1, by rising output stride */
} scan_problem;

om_status om_scan_describe(scan_problem *problem, const om_tensor *out, const om_tensor *in,
                           int axis, unsigned flags);
om_status om_scan_check_data(const scan_problem *problem, const void *out, const void *in);

static inline scan_dim om_scan_reversed(scan_dim dim) {
    return (scan_dim){dim.length, -dim.in, -dim.out};
}

/* Makes the problem walk one of its dims from the other end. */
static inline void om_scan_flip(scan_problem *problem, scan_dim *dim) {
    problem->in_start += (dim->length - 1) * dim->in;
    problem->out_start += (dim->length - 1) * dim->out;
    *dim = om_scan_reversed(*dim);
}

/* Whether `outer` carries on where `inner` stops, in both tensors. */
static inline bool om_scan_continues(scan_dim inner, scan_dim outer) {
    return outer.in == inner.length * inner.in && outer.out == inner.length * inner.out;
}

#endif
