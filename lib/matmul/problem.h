/* A checked call, reduced to a batch of products of matrices. */
#ifndef OM_MATMUL_PROBLEM_H
#define OM_MATMUL_PROBLEM_H

#include "core/layout.h"
#include "matmul/matrix.h"

/* The operands, in the order of their strides in an om_axis. */
enum { MATMUL_OUT, MATMUL_A, MATMUL_B, MATMUL_BIAS, MATMUL_OPERANDS };

typedef struct matmul_problem {
    om_dtype dtype, out_dtype;
    int64_t rows, columns, products;
    int64_t last_depth; /* of the last product. It is less than the others' if a sum was split */
    matmul_product first;
    om_layout batch;
} matmul_problem;

/* `out` is not empty. */
void om_matmul_describe(matmul_problem *problem, const om_tensor *out, const om_tensor *a,
                        const om_tensor *b, const om_tensor *bias);

/* Changes to the same problem with rows and columns exchanged. */
void om_matmul_transpose(matmul_problem *problem);

matmul_product om_matmul_product(const matmul_problem *problem, int64_t index);

/* Moves a product's matrices along an axis of the batch. */
static inline void om_matmul_move(matmul_product *product, const om_axis *axis, int64_t steps) {
    product->out.data += steps * axis->stride[MATMUL_OUT];
    product->a.data += steps * axis->stride[MATMUL_A];
    product->b.data += steps * axis->stride[MATMUL_B];
    if (product->bias.data)
        product->bias.data += steps * axis->stride[MATMUL_BIAS];
}

#endif
