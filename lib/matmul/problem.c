#include "matmul/problem.h"

/* Makes a batch axis part of `axis` if the two are one loop, and one factor stays the same along
 * it. A stack of inputs to one layer thus becomes one tall matrix. */
static bool absorb(om_axis *axis, const om_axis *outer, int shared_factor) {
    if (outer->stride[shared_factor] != 0)
        return false;
    if (axis->length == 1)
        om_axis_copy(axis, outer, MATMUL_OPERANDS);
    else if (om_axis_continues(axis, outer, MATMUL_OPERANDS))
        axis->length *= outer->length;
    else
        return false;
    return true;
}

static inline void describe_axis(om_axis *axis, const om_tensor *const *tensors, int back) {
    const om_tensor *out = tensors[MATMUL_OUT];
    const int64_t size = om_element_size(out->dtype);
    axis->length = out->shape[out->rank - 1 - back];
    for (int k = 0; k < MATMUL_OPERANDS; k++)
        axis->stride[k] = tensors[k] ? om_broadcast_stride(tensors[k], back, size) : 0;
}

void om_matmul_describe(matmul_problem *problem, const om_tensor *out, const om_tensor *a,
                        const om_tensor *b, const om_tensor *bias) {
    const int64_t depth = a->shape[a->rank - 1];
    if (depth == 0) /* an empty factor may have any strides, and no address */
        a = b = NULL;
    const om_tensor *const tensors[MATMUL_OPERANDS] = {out, a, b, bias};
    om_axis rows, columns;
    describe_axis(&rows, tensors, 1);
    describe_axis(&columns, tensors, 0);
    /* A single element is as good as a run of them. */
    const int64_t size = om_element_size(out->dtype);
    const int64_t a_step = depth == 1 ? size : columns.stride[MATMUL_A];
    const int64_t b_step = depth == 1 ? size : rows.stride[MATMUL_B];
    rows.stride[MATMUL_B] = columns.stride[MATMUL_A] = 0;

    om_layout_init(&problem->batch, MATMUL_OPERANDS);
    problem->products = 1;
    for (int back = 2; back < out->rank; back++) {
        om_axis axis;
        describe_axis(&axis, tensors, back);
        if (axis.length == 1 || absorb(&rows, &axis, MATMUL_B) || absorb(&columns, &axis, MATMUL_A))
            continue;
        om_layout_append(&problem->batch, &axis);
        problem->products *= axis.length;
    }
    /* So is a single row or column. */
    if (rows.length == 1)
        rows.stride[MATMUL_OUT] = rows.stride[MATMUL_A] = rows.stride[MATMUL_BIAS] = size;
    if (columns.length == 1)
        columns.stride[MATMUL_OUT] = columns.stride[MATMUL_B] = columns.stride[MATMUL_BIAS] = size;
    problem->dtype = problem->out_dtype = out->dtype;
    problem->rows = rows.length;
    problem->columns = columns.length;
    problem->last_depth = depth;
    problem->first = (matmul_product){
        .out = {out->data, rows.stride[MATMUL_OUT], columns.stride[MATMUL_OUT]},
        .a = {a ? a->data : out->data, rows.stride[MATMUL_A], a_step},
        .b = {b ? b->data : out->data, b_step, columns.stride[MATMUL_B]},
        .bias = {bias ? bias->data : NULL, rows.stride[MATMUL_BIAS], columns.stride[MATMUL_BIAS]},
        .depth = depth};
}

static void swap(int64_t *first, int64_t *second) {
    const int64_t kept = *first;
    *first = *second;
    *second = kept;
}

void om_matmul_transpose(matmul_problem *problem) {
    problem->first = om_product_transposed(problem->first);
    swap(&problem->rows, &problem->columns);
    for (int d = 0; d < problem->batch.rank; d++)
        swap(&problem->batch.axes[d].stride[MATMUL_A], &problem->batch.axes[d].stride[MATMUL_B]);
}

matmul_product om_matmul_product(const matmul_problem *problem, int64_t index) {
    matmul_product product = problem->first;
    if (index == problem->products - 1)
        product.depth = problem->last_depth;
    for (const om_axis *axis = problem->batch.axes; index > 0; index /= axis++->length)
        om_matmul_move(&product, axis, index % axis->length);
    return product;
}
