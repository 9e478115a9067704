/* Cutting a task's keys into blocks, and prefetching the next block. */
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

/* Keys or values that will be needed soon. A burst of prefetches would stall just as the loads do,
 * so the products ask for a few rows at every so many steps. Memory then works while they compute.
 */
typedef struct lookahead {
    uintptr_t address;
    int64_t stride, row_bytes;
    int64_t rows, credit, steps; /* each step adds `rows` to `credit`, and a row costs `steps` */
} lookahead;

enum { PREFETCH_ROWS = 4 };

/* Spreads the rows `keys` over so many steps. If there are none, it takes the first block of the
 * next task instead, of at most `most` keys. */
INLINE lookahead look_ahead(const attention_task *task, int operand, span keys, int64_t most,
                            int64_t steps) {
    const attention_problem *problem = task->problem;
    const int64_t size = float_bytes(problem->dtype);
    if (keys.count == 0 && task->next) {
        task = task->next;
        keys = first_block(task, most);
    }
    return (lookahead){.address = key_address(task, operand, keys.first),
                       .stride = problem->operands[operand].row,
                       .row_bytes = row_length(problem, operand) * size,
                       .rows = problem->operands[operand].column == size ? keys.count : 0,
                       .steps = om_max(steps, 1)};
}

INLINE void prefetch_step(lookahead *ahead) {
    for (ahead->credit += ahead->rows; ahead->credit > 0;
         ahead->credit -= PREFETCH_ROWS * ahead->steps) {
#pragma GCC unroll 1
        for (int64_t at = 0; at < ahead->row_bytes; at += OM_CACHE_LINE)
            EACH (row, PREFETCH_ROWS)
                __builtin_prefetch(
                    (const void *)(ahead->address + (uintptr_t)(row * ahead->stride + at)));
        ahead->address += (uintptr_t)(PREFETCH_ROWS * ahead->stride);
    }
}

#endif
