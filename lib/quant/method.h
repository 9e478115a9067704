/* Chooses the cheapest kernel whose answer is that of comparing the float32 values. */
#ifndef OM_QUANT_METHOD_H
#define OM_QUANT_METHOD_H

#include "quant/coding.h"

/* The kernel to run, and its A and B. These may be the caller's operands, exchanged. */
typedef struct quant_choice {
    const om_tensor *a, *b;
    quant_compare_method method;
    bool equal; /* else "less" */
} quant_choice;

/* Sets `interval` and `invert` to pick the codes for which the comparison with `scalar` holds. */
void om_quant_choose_interval(om_comparison comparison, quant_operand a, float scalar,
                              quant_parameters *parameters);

/* `try_lookup` says that there is enough work to repay building a quant_lookup. */
quant_choice om_quant_choose_method(om_comparison comparison, quant_operand a, quant_operand b,
                                    bool try_lookup, quant_parameters *parameters);

#endif
