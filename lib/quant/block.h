/* Runs the kernel on one block of a plan. An operand without contiguous rows passes through a
 * scratch buffer. */
#ifndef OM_QUANT_BLOCK_H
#define OM_QUANT_BLOCK_H

#include "quant/plan.h"

/* `corner` points to each operand's first element in the block. */
void om_quant_run_block(const quant_plan *plan, char *const *corner, int64_t rows, int64_t columns,
                        char *scratch);

#endif
