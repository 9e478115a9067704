/* An elementwise operator's tensors, reduced to the fewest axes that describe them. */
#ifndef OM_QUANT_LOOP_H
#define OM_QUANT_LOOP_H

#include <opmark/core.h>

/* Operands, in the order in which arrays hold them. An operator of one input has no B. */
enum { QUANT_OUT, QUANT_A, QUANT_B, QUANT_OPERANDS };

typedef struct quant_axis {
    int64_t length;
    int64_t step[QUANT_OPERANDS]; /* bytes; 0 where an input is broadcast */
} quant_axis;

/* Axis 0 is the columns, along which the most bytes lie contiguous. Axis 1 is the rows: where an
 * operand is transposed against the others, its own contiguous axis. Both always exist. */
typedef struct quant_loop {
    char *data[QUANT_OPERANDS];
    int64_t size[QUANT_OPERANDS]; /* bytes an element; 0 for an absent B */
    int64_t elements;
    int rank;
    quant_axis axes[OM_MAX_RANK];
} quant_loop;

/* The tensors are valid and not empty, and the inputs broadcast to `out`. `b` may be null. */
void om_quant_loop_init(quant_loop *loop, const om_tensor *out, const om_tensor *a,
                        const om_tensor *b);

/* Drops later axes of length 1, and merges those that continue one another. Keeps two or more. */
void om_quant_loop_simplify(quant_loop *loop);

#endif
