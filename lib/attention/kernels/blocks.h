/* Cutting a task's keys into blocks. */
#ifndef OM_ATTENTION_KERNELS_BLOCKS_H
#define OM_ATTENTION_KERNELS_BLOCKS_H

#include "attention/kernels/rows.h"

/* Blocks have at most `most` keys, and are as equal as whole vectors allow. */
INLINE span first_block(const attention_task *task, int64_t most) {
    const int64_t keys = task->end_key - task->first_key;
    return (span){task->first_key,
                  keys <= most ? keys
                               : om_round_up(om_ceil_div(keys, om_ceil_div(keys, most)), LANES32)};
}

/* It is empty after the last block. */
INLINE span next_block(span keys, int64_t end) {
    const int64_t first = keys.first + keys.count;
    return (span){first, om_min(keys.count, end - first)};
}

/* `operand` is KEY or VALUE, here and below. */
INLINE uintptr_t key_address(const attention_task *task, int operand, int64_t key) {
    return task->start[operand] + (uintptr_t)(key * task->problem->operands[operand].row);
}

/* Whether the rows can be loaded in whole vectors where they lie. */
INLINE bool lies_in_vectors(const attention_problem *problem, int operand) {
    return problem->operands[operand].column == float_bytes(problem->dtype) &&
           row_length(problem, operand) % LANES32 == 0;
}

#endif
