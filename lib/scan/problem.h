/* A cumulative sum after its arguments are checked and its layout is normalised. The CPU and the
 * GPU both start from it. */
#ifndef OM_SCAN_PROBLEM_H
#define OM_SCAN_PROBLEM_H

#include "core/cuda.h"
#include "core/element_size.h"
#include "core/tensor.h"

/* One loop over both tensors. */
typedef struct scan_dim {
    int64_t length;
    int64_t in, out; /* strides, in bytes */
} scan_dim;

/* It is always a forward scan of real numbers. A reverse scan has negative strides on its axis,
 * and the two parts of a complex number are one more dim. */
typedef struct scan_problem {
    om_dtype in_dtype, out_dtype;
    om_device device;
    om_extent in_extent, out_extent; /* as offsets from the data pointers */
    int64_t in_start, out_start;     /* bytes from the data pointers to the first element */
    bool exclusive;
    bool same_layout; /* whether equal data pointers mean "in place" */
    scan_dim axis;
    int rank;
    scan_dim dims[OM_MAX_RANK]; /* the other dims, merged and by rising output stride */
} scan_problem;

/* Checks all but the data pointers, and fills in the problem. */
om_status om_scan_describe(scan_problem *problem, const om_tensor *out, const om_tensor *in,
                           int axis, unsigned flags);

/* The whole of om_scan_check_data, with its messages. */
om_status om_scan_explain_data(const scan_problem *problem, const void *out, const void *in);

/* Checks the data pointers. The usual case makes no calls, which would matter to a tiny scan. */
static inline om_status om_scan_check_data(const scan_problem *problem, const void *out,
                                           const void *in) {
    const uintptr_t to = (uintptr_t)out, from = (uintptr_t)in;
    const om_extent *read = &problem->in_extent, *written = &problem->out_extent;
    const bool aligned = (to & (uintptr_t)(om_element_size(problem->out_dtype) - 1)) == 0 &&
                         (from & (uintptr_t)(om_element_size(problem->in_dtype) - 1)) == 0;
    const bool apart =
        to + written->high <= from + read->low || from + read->high <= to + written->low;
    return out && in && aligned && apart ? OM_OK : om_scan_explain_data(problem, out, in);
}

typedef om_status om_cuda_scan(om_place place, const scan_problem *problem, void *out,
                               const void *in);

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
