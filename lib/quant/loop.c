#include "quant/loop.h"

#include "core/arith.h"

/* `back` counts axes from the last, as broadcasting does. */
static int64_t stride_from_back(const om_tensor *tensor, int back) {
    const int axis = tensor->rank - 1 - back;
    return axis >= 0 && tensor->shape[axis] > 1 ? tensor->strides[axis] : 0;
}

/* Keeps the axes in the output's memory order, running forwards. */
static void insert_axis(quant_loop *loop, quant_axis axis) {
    if (axis.step[QUANT_OUT] < 0) {
        for (int k = 0; k < QUANT_OPERANDS; k++) {
            loop->data[k] += (axis.length - 1) * axis.step[k];
            axis.step[k] = -axis.step[k];
        }
    }
    int slot = loop->rank++;
    for (; slot > 0 && loop->axes[slot - 1].step[QUANT_OUT] > axis.step[QUANT_OUT]; slot--)
        loop->axes[slot] = loop->axes[slot - 1];
    loop->axes[slot] = axis;
}

static bool continues(const quant_axis *inner, const quant_axis *outer) {
    return outer->step[QUANT_OUT] == inner->step[QUANT_OUT] * inner->length &&
           outer->step[QUANT_A] == inner->step[QUANT_A] * inner->length &&
           outer->step[QUANT_B] == inner->step[QUANT_B] * inner->length;
}

void om_quant_loop_simplify(quant_loop *loop) {
    int kept = 0;
    for (int axis = 0; axis < loop->rank; axis++) {
        if (axis > 0 && loop->axes[axis].length == 1)
            continue;
        if (kept > 0 && continues(&loop->axes[kept - 1], &loop->axes[axis]))
            loop->axes[kept - 1].length *= loop->axes[axis].length;
        else if (kept++ != axis)
            loop->axes[kept - 1] = loop->axes[axis];
    }
    for (loop->rank = kept; loop->rank < 2; loop->rank++)
        loop->axes[loop->rank] = (quant_axis){1, {loop->size[0], loop->size[1], loop->size[2]}};
}

/* A tie goes to the inputs, since a comparison's output is the cheapest operand to turn. */
static int64_t contiguous_weight(const quant_loop *loop, const quant_axis *axis) {
    int64_t weight = 0;
    for (int k = 0; k < QUANT_OPERANDS; k++)
        if (loop->size[k] && axis->step[k] == loop->size[k])
            weight += 4 * loop->size[k] + (k != QUANT_OUT);
    return weight;
}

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
    loop->data[QUANT_OUT] = out->data;
    loop->data[QUANT_A] = a->data;
    loop->data[QUANT_B] = b ? b->data : a->data;
    const int64_t out_size = loop->size[QUANT_OUT] = (int64_t)om_dtype_size(out->dtype);
    const int64_t a_size = loop->size[QUANT_A] = (int64_t)om_dtype_size(a->dtype);
    const int64_t b_size = loop->size[QUANT_B] = b ? (int64_t)om_dtype_size(b->dtype) : 0;
    loop->elements = 1;
    loop->rank = 0;
    for (int back = 0; back < out->rank; back++) {
        const int64_t length = out->shape[out->rank - 1 - back];
        if (length == 1)
            continue;
        loop->elements *= length;
        insert_axis(loop, (quant_axis){length,
                                       {stride_from_back(out, back) * out_size,
                                        stride_from_back(a, back) * a_size,
                                        b ? stride_from_back(b, back) * b_size : 0}});
    }
    om_quant_loop_simplify(loop);
    bring_forward_best(loop, 0);
    bring_forward_best(loop, 1);
}
