/* The normalised layout of an elementwise call, seen as a stack of matrices. */
#ifndef OM_QUANT_LOOP_H
#define OM_QUANT_LOOP_H

#include <opmark/core.h>

/* Operands, in the order in which arrays hold them. An operator of one input has no B. */
enum { QUANT_OUT, QUANT_A, QUANT_B, QUANT_OPERANDS };

typedef struct quant_axis {
    int64_t length;
    int64_t stride[QUANT_OPERANDS]; /* bytes; 0 where an input is broadcast */
} quant_axis;

/* Axis 0 runs along a row, and is the axis in which the most bytes are contiguous. Axis 1 runs
 * down a column. If an operand is transposed, this is its own contiguous axis. Both axes always
 * exist. */
typedef struct quant_loop {
    char *data[QUANT_OPERANDS];
    int64_t size[QUANT_OPERANDS]; /* bytes per element; 0 for an absent B */
    int64_t elements;
    int rank;
    quant_axis axes[OM_MAX_RANK];
} quant_loop;

/* The tensors are valid and not empty, and the inputs broadcast to `out`. `b` may be null. */
void om_quant_loop_init(quant_loop *loop, const om_tensor *out, const om_tensor *a,
                        const om_tensor *b);

/* Normalises the axes again without reordering them, after their lengths or strides have
 * changed. Every operand must be contiguous along axis 0, and still is afterwards. */
void om_quant_loop_simplify(quant_loop *loop);

#endif
