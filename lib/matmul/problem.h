/* A checked call, reduced to a batch of products of matrices. */
#ifndef OM_MATMUL_PROBLEM_H
#define OM_MATMUL_PROBLEM_H

#include "core/layout.h"

/* The operands, in the order of their strides in an om_axis. */
enum { MATMUL_OUT, MATMUL_A, MATMUL_B, MATMUL_BIAS, MATMUL_OPERANDS };

/* An operand's stride is 0 along the axis that it lacks: `a` has no columns, `b` no rows, and `out`
 * and `bias` no depth. */
typedef struct matmul_problem {
    om_dtype dtype;
    char *data[MATMUL_OPERANDS]; /* that of the bias may be null */
    om_axis rows, columns, depth;
    om_layout batch;
} matmul_problem;

/* `out` is not empty. */
void om_matmul_describe(matmul_problem *problem, const om_tensor *out, const om_tensor *a,
                        const om_tensor *b, const om_tensor *bias);

/* Finds the first element of each matrix of product number `index`. */
static inline void om_matmul_locate(const matmul_problem *problem, int64_t index,
                                    char *data[MATMUL_OPERANDS]) {
    for (int k = 0; k < MATMUL_OPERANDS; k++)
        data[k] = problem->data[k];
    for (const om_axis *axis = problem->batch.axes; index > 0; index /= axis++->length)
        for (int k = 0; k < MATMUL_OPERANDS; k++)
            if (data[k])
                data[k] += index % axis->length * axis->stride[k];
}

#endif
