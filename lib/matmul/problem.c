#include "matmul/problem.h"

/* Makes a batch axis part of `axis` if the two are one loop. A stack of inputs to one layer thus
 * becomes one tall matrix. */
static bool absorb(om_axis *axis, const om_axis *outer, int lacking) {
    if (outer->stride[lacking] != 0)
        return false;
    if (axis->length == 1) {
        om_axis_copy(axis, outer, MATMUL_OPERANDS);
        return true;
    }
    if (!om_axis_continues(axis, outer, MATMUL_OPERANDS))
        return false;
    axis->length *= outer->length;
    return true;
}

void om_matmul_describe(matmul_problem *problem, const om_tensor *out, const om_tensor *a,
                        const om_tensor *b, const om_tensor *bias) {
    const om_tensor *const tensors[MATMUL_OPERANDS] = {out, a, b, bias};
    const int64_t size = om_element_size(out->dtype), depth = a->shape[a->rank - 1];
    /* An empty sum reads neither factor, whose data may then be null. */
    const bool present[MATMUL_OPERANDS] = {true, depth > 0, depth > 0, bias != NULL};
    om_axis *rows = &problem->rows, *columns = &problem->columns;
    problem->dtype = out->dtype;
    for (int k = 0; k < MATMUL_OPERANDS; k++) {
        problem->data[k] = present[k] ? tensors[k]->data : NULL;
        rows->stride[k] = present[k] ? om_broadcast_stride(tensors[k], 1, size) : 0;
        columns->stride[k] = present[k] ? om_broadcast_stride(tensors[k], 0, size) : 0;
    }
    rows->length = out->shape[out->rank - 2];
    columns->length = out->shape[out->rank - 1];
    problem->depth = (om_axis){
        depth, {[MATMUL_A] = columns->stride[MATMUL_A], [MATMUL_B] = rows->stride[MATMUL_B]}};
    rows->stride[MATMUL_B] = columns->stride[MATMUL_A] = 0;

    om_layout_init(&problem->batch, MATMUL_OPERANDS);
    for (int back = 2; back < out->rank; back++) {
        om_axis axis;
        axis.length = out->shape[out->rank - 1 - back];
        for (int k = 0; k < MATMUL_OPERANDS; k++)
            axis.stride[k] = present[k] ? om_broadcast_stride(tensors[k], back, size) : 0;
        if (axis.length > 1 && !absorb(rows, &axis, MATMUL_B) && !absorb(columns, &axis, MATMUL_A))
            om_layout_append(&problem->batch, &axis);
    }
}
