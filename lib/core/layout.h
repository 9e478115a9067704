/* The layout normaliser: it reduces the shapes and strides of an operator's tensors to the fewest
 * and longest loops that visit the same elements. For a dense [2, 3, 4] input of float32 that is
 * copied to an output with padded planes, with strides in bytes:
 *
 *     length   out   in                length   out   in
 *        4       4    4      merge       12       4    4
 *        3      16   16       ->          2      64   48
 *        2      64   48
 *
 * Everything is inline, so that the compiler knows the number of operands: tiny calls normalise in
 * a few nanoseconds. The header is also valid C++, for the CUDA sources. */
#ifndef OM_CORE_LAYOUT_H
#define OM_CORE_LAYOUT_H

#include <opmark/core.h>

#include "core/assert.h"
#include "core/element_size.h"

enum {
    OM_MAX_OPERANDS = 6,
    OM_MAX_AXES = OM_MAX_RANK + 1, /* one more, for the two parts of a complex number */
};

#define OM_LAYOUT_INLINE static inline __attribute__((always_inline))

/* One loop. Strides are in bytes, and are 0 for an operand that is broadcast along the loop. */
typedef struct om_axis {
    int64_t length;
    int64_t stride[OM_MAX_OPERANDS];
} om_axis;

/* A nest of loops over several operands. Axis 0 is the innermost. For operand k, the element with
 * indices i is at byte start[k] + sum over d of i[d] * axes[d].stride[k]. Rank 0 is one element;
 * callers deal with empty tensors first. Only the first `operands` strides have a meaning. */
typedef struct om_layout {
    int operands, rank;
    int64_t start[OM_MAX_OPERANDS];
    om_axis axes[OM_MAX_AXES];
} om_layout;

OM_LAYOUT_INLINE void om_layout_init(om_layout *layout, int operands) {
    OM_ASSERT(operands >= 1 && operands <= OM_MAX_OPERANDS);
    layout->operands = operands;
    layout->rank = 0;
    for (int k = 0; k < operands; k++)
        layout->start[k] = 0;
}

/* Copies only the strides that are in use. */
OM_LAYOUT_INLINE void om_axis_copy(om_axis *to, const om_axis *from, int operands) {
    to->length = from->length;
    for (int k = 0; k < operands; k++)
        to->stride[k] = from->stride[k];
}

/* Whether `outer` carries on where `inner` stops, in every operand. The two are then one loop. */
OM_LAYOUT_INLINE bool om_axis_continues(const om_axis *inner, const om_axis *outer, int operands) {
    for (int k = 0; k < operands; k++)
        if (outer->stride[k] != inner->length * inner->stride[k])
            return false;
    return true;
}

/* Makes an axis run from its other end, and moves the layout's start there. */
OM_LAYOUT_INLINE void om_layout_flip(om_layout *layout, om_axis *axis) {
    for (int k = 0; k < layout->operands; k++) {
        layout->start[k] += (axis->length - 1) * axis->stride[k];
        axis->stride[k] = -axis->stride[k];
    }
}

/* Adds an outer axis and keeps the order in which elements are visited. The axis is dropped if its
 * length is 1, and merged if it continues the one before. */
OM_LAYOUT_INLINE void om_layout_append(om_layout *layout, const om_axis *axis) {
    const int rank = layout->rank;
    if (axis->length == 1)
        return;
    if (rank > 0 && om_axis_continues(&layout->axes[rank - 1], axis, layout->operands)) {
        layout->axes[rank - 1].length *= axis->length;
        return;
    }
    OM_ASSERT(rank < OM_MAX_AXES);
    om_axis_copy(&layout->axes[layout->rank++], axis, layout->operands);
}

/* Adds an axis so that operand 0 is visited in the order of its addresses: the axis is flipped if
 * that operand's stride is negative, and goes after all axes whose stride there is no larger. It is
 * dropped if its length is 1. Call om_layout_merge after the last one. */
OM_LAYOUT_INLINE void om_layout_insert(om_layout *layout, const om_axis *axis) {
    if (axis->length == 1)
        return;
    OM_ASSERT(layout->rank < OM_MAX_AXES);
    const bool backwards = axis->stride[0] < 0;
    const int64_t stride = backwards ? -axis->stride[0] : axis->stride[0];
    int place = layout->rank++;
    for (; place > 0 && layout->axes[place - 1].stride[0] > stride; place--)
        om_axis_copy(&layout->axes[place], &layout->axes[place - 1], layout->operands);
    om_axis_copy(&layout->axes[place], axis, layout->operands);
    if (backwards)
        om_layout_flip(layout, &layout->axes[place]);
}

/* Drops axes of length 1 and merges neighbours that continue one another. The order stays. */
OM_LAYOUT_INLINE void om_layout_merge(om_layout *layout) {
    const int rank = layout->rank;
    layout->rank = 0;
    for (int d = 0; d < rank; d++)
        om_layout_append(layout, &layout->axes[d]);
}

/* A tensor's stride in bytes along axis `back`, where 0 is the last axis, as in broadcasting. */
OM_LAYOUT_INLINE int64_t om_broadcast_stride(const om_tensor *tensor, int back, int64_t size) {
    const int axis = tensor->rank - 1 - back;
    return axis >= 0 && tensor->shape[axis] > 1 ? tensor->strides[axis] * size : 0;
}

typedef enum om_visit_order {
    OM_ROW_MAJOR_ORDER, /* the n-th element visited is the n-th of the shape */
    OM_MEMORY_ORDER,    /* operand 0 is visited by rising address, which is fastest */
} om_visit_order;

/* The layout of checked tensors that all broadcast to `shape`, which is not empty. A null tensor is
 * an absent operand, whose strides are 0. For an elementwise operator, pass the output first. For a
 * reduction, pass the input first, and the output with length 1 on the reduced axes. */
OM_LAYOUT_INLINE void om_layout_of(om_layout *layout, int operands, const om_tensor *const *tensors,
                                   int rank, const int64_t *shape, om_visit_order order) {
    int64_t sizes[OM_MAX_OPERANDS];
    for (int k = 0; k < operands; k++)
        sizes[k] = tensors[k] ? om_element_size(tensors[k]->dtype) : 0;
    om_layout_init(layout, operands);
    for (int back = 0; back < rank; back++) {
        om_axis axis;
        axis.length = shape[rank - 1 - back];
        for (int k = 0; k < operands; k++)
            axis.stride[k] = tensors[k] ? om_broadcast_stride(tensors[k], back, sizes[k]) : 0;
        if (order == OM_MEMORY_ORDER)
            om_layout_insert(layout, &axis);
        else
            om_layout_append(layout, &axis);
    }
    if (order == OM_MEMORY_ORDER)
        om_layout_merge(layout);
}

#endif
