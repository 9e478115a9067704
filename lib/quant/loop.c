#include "quant/loop.h"

#include "core/layout.h"

static quant_axis contiguous_unit(const quant_loop *loop) {
    return (quant_axis){1, {loop->size[QUANT_OUT], loop->size[QUANT_A], loop->size[QUANT_B]}};
}

/* Takes a layout's axes as the loop's, from axis `first` on, and pads the rank to 2. */
static inline void take_axes(quant_loop *loop, const om_layout *layout, int first) {
    loop->rank = first;
    for (const om_axis *axis = layout->axes; axis < layout->axes + layout->rank; axis++)
        loop->axes[loop->rank++] = (quant_axis){
            axis->length, {axis->stride[QUANT_OUT], axis->stride[QUANT_A], axis->stride[QUANT_B]}};
    while (loop->rank < 2)
        loop->axes[loop->rank++] = contiguous_unit(loop);
}

void om_quant_loop_simplify(quant_loop *loop) {
    om_layout layout;
    om_layout_init(&layout, QUANT_OPERANDS);
    for (const quant_axis *axis = loop->axes; axis < loop->axes + loop->rank; axis++)
        om_layout_append(&layout, &(om_axis){axis->length,
                                             {axis->stride[QUANT_OUT], axis->stride[QUANT_A],
                                              axis->stride[QUANT_B]}});
    /* If axis 0 had length 1, it was dropped. It stays unless the next axis is contiguous too. */
    bool contiguous = true;
    for (int k = 0; layout.rank > 0 && k < QUANT_OPERANDS; k++)
        contiguous &= layout.axes[0].stride[k] == loop->size[k];
    take_axes(loop, &layout, contiguous ? 0 : 1);
}

/* Weighs an axis by the bytes per element that are contiguous along it. A tie goes to the inputs,
 * since a comparison's output is the cheapest operand to transpose. */
static int64_t contiguous_weight(const quant_loop *loop, const quant_axis *axis) {
    int64_t weight = 0;
    for (int k = 0; k < QUANT_OPERANDS; k++)
        if (loop->size[k] && axis->stride[k] == loop->size[k])
            weight += 4 * loop->size[k] + (k != QUANT_OUT);
    return weight;
}

/* Moves the heaviest of the axes from `slot` on to `slot`. */
static void bring_forward_best(quant_loop *loop, int slot) {
    int best = slot;
    for (int axis = slot + 1; axis < loop->rank && loop->axes[axis].length > 1; axis++)
        if (contiguous_weight(loop, &loop->axes[axis]) > contiguous_weight(loop, &loop->axes[best]))
            best = axis;
    for (; best > slot; best--) {
        const quant_axis moved = loop->axes[best];
        loop->axes[best] = loop->axes[best - 1];
        loop->axes[best - 1] = moved;
    }
}

void om_quant_loop_init(quant_loop *loop, const om_tensor *out, const om_tensor *a,
                        const om_tensor *b) {
    const om_tensor *const tensors[QUANT_OPERANDS] = {
        [QUANT_OUT] = out, [QUANT_A] = a, [QUANT_B] = b};
    om_layout layout;
    om_layout_of(&layout, QUANT_OPERANDS, tensors, out->rank, out->shape, OM_MEMORY_ORDER);
    for (int k = 0; k < QUANT_OPERANDS; k++) {
        loop->data[k] = (char *)(tensors[k] ? tensors[k] : a)->data + layout.start[k];
        loop->size[k] = tensors[k] ? (int64_t)om_dtype_size(tensors[k]->dtype) : 0;
    }
    take_axes(loop, &layout, 0);
    loop->elements = 1;
    for (int axis = 0; axis < layout.rank; axis++)
        loop->elements *= layout.axes[axis].length;
    bring_forward_best(loop, 0);
    bring_forward_best(loop, 1);
}
