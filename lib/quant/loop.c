#include "quant/loop.h"

#include "core/element_size.h"
#include "core/layout.h"

static inline void add_axis(quant_loop *loop, const om_axis *axis) {
    loop->axes[loop->rank++] = (quant_axis){
        axis->length, {axis->stride[QUANT_OUT], axis->stride[QUANT_A], axis->stride[QUANT_B]}};
}

/* Adds contiguous axes of length 1, until there are two axes. */
static inline void pad_rank(quant_loop *loop) {
    while (loop->rank < 2)
        loop->axes[loop->rank++] =
            (quant_axis){1, {loop->size[QUANT_OUT], loop->size[QUANT_A], loop->size[QUANT_B]}};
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
    loop->rank = contiguous ? 0 : 1;
    for (int axis = 0; axis < layout.rank; axis++)
        add_axis(loop, &layout.axes[axis]);
    pad_rank(loop);
}

/* Weighs an axis by the bytes per element that are contiguous along it. A tie goes to the inputs
 * if the output is of bytes, since a comparison's is the cheapest operand to transpose. Otherwise
 * it goes to the output, as scattered reads cost less than scattered writes. */
static inline int64_t contiguous_weight(const int64_t *sizes, const om_axis *axis) {
    int64_t weight = 0;
    for (int k = 0; k < QUANT_OPERANDS; k++)
        if (sizes[k] && axis->stride[k] == sizes[k])
            weight += 4 * sizes[k] + ((k == QUANT_OUT) == (sizes[QUANT_OUT] > 1));
    return weight;
}

void om_quant_loop_init(quant_loop *loop, const om_tensor *out, const om_tensor *a,
                        const om_tensor *b) {
    const om_tensor *const tensors[QUANT_OPERANDS] = {
        [QUANT_OUT] = out, [QUANT_A] = a, [QUANT_B] = b};
    om_layout layout;
    om_layout_of(&layout, QUANT_OPERANDS, tensors, out->rank, out->shape, OM_MEMORY_ORDER);
    for (int k = 0; k < QUANT_OPERANDS; k++) {
        loop->data[k] = (char *)(tensors[k] ? tensors[k] : a)->data + layout.start[k];
        loop->size[k] = tensors[k] ? om_element_size(tensors[k]->dtype) : 0;
    }

    /* The two heaviest axes come first, and the others keep their order. */
    int first = -1, second = -1;
    int64_t first_weight = -1, second_weight = -1;
    loop->elements = 1;
    for (int axis = 0; axis < layout.rank; axis++) {
        const int64_t weight = contiguous_weight(loop->size, &layout.axes[axis]);
        loop->elements *= layout.axes[axis].length;
        if (weight > first_weight)
            second = first, second_weight = first_weight, first = axis, first_weight = weight;
        else if (weight > second_weight)
            second = axis, second_weight = weight;
    }
    loop->rank = 0;
    if (first >= 0)
        add_axis(loop, &layout.axes[first]);
    if (second >= 0)
        add_axis(loop, &layout.axes[second]);
    pad_rank(loop);
    for (int axis = 0; axis < layout.rank; axis++)
        if (axis != first && axis != second)
            add_axis(loop, &layout.axes[axis]);
}
