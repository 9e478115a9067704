/* A fast path for comparisons so small that the general checks and planning would take longer
 * than the work. These tests accept only valid tensors. Whatever they refuse takes the general
 * path, which reports any error. */
#ifndef OM_QUANT_SMALL_H
#define OM_QUANT_SMALL_H

#include "core/method.h"
#include "quant/coding.h"
#include "quant/plan.h"

/* A transposed 64 x 64 is faster on the general path, which transposes the result as bits. */
static inline bool quant_is_small_transpose(const om_tensor *codes, int64_t elements) {
    return codes->rank == 2 && codes->strides[0] == 1 && codes->strides[1] == codes->shape[0] &&
           codes->shape[0] >= QUANT_MIN_TRANSPOSED_SIDE &&
           codes->shape[1] >= QUANT_MIN_TRANSPOSED_SIDE && elements < QUANT_SMALL;
}

/* The number of elements if `out` is small, row-major and on the CPU; otherwise 0. */
static inline int64_t quant_small_output(const om_tensor *out) {
    if (om_any_method_forced() && !om_method_forced("small"))
        return 0;
    if (!out || !out->data || out->device.kind != OM_DEVICE_CPU || out->rank < 0 ||
        out->rank > OM_MAX_RANK)
        return 0;
    int64_t elements = 1;
    for (int axis = out->rank - 1; axis >= 0; axis--) {
        if (out->strides[axis] != elements || out->shape[axis] < 1 ||
            out->shape[axis] > QUANT_SMALL)
            return 0;
        elements *= out->shape[axis];
        if (elements > QUANT_SMALL)
            return 0;
    }
    return elements;
}

/* Whether `codes` is aligned, has the shape of `out`, is row-major or its transpose, and does
 * not overlap `out`. The caller checks the dtypes. */
static inline bool quant_small_input(const om_tensor *codes, const om_tensor *out,
                                     int64_t elements) {
    if (!codes || !codes->data || codes->device.kind != OM_DEVICE_CPU || codes->rank != out->rank)
        return false;
    int64_t other_shape = 0, other_strides = 0;
    for (int axis = 0; axis < out->rank; axis++) {
        other_shape |= codes->shape[axis] ^ out->shape[axis];
        other_strides |= codes->strides[axis] ^ out->strides[axis];
    }
    const uintptr_t size = quant_has_words(codes) ? 4 : 1;
    const uintptr_t read = (uintptr_t)codes->data, written = (uintptr_t)out->data;
    return !other_shape && (!other_strides || quant_is_small_transpose(codes, elements)) &&
           (read & (size - 1)) == 0 &&
           (read >= written + elements || written >= read + elements * size);
}

#endif
