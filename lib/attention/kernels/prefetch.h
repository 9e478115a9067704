/* Prefetching the next block's keys and values. A burst of prefetches would stall just as the loads
 * do, so the products ask for a little at each of their steps. Memory then works while they
 * compute, and on two streams, which is faster than on one. */
#ifndef OM_ATTENTION_KERNELS_PREFETCH_H
#define OM_ATTENTION_KERNELS_PREFETCH_H

#include "attention/kernels/blocks.h"

/* The keys to prefetch while working on the block before `next`. After a task's last block they are
 * the first of the next task, and `*task` becomes that. */
INLINE span keys_ahead(const attention_task **task, span next, int64_t most) {
    if (next.count > 0 || !(*task)->next)
        return next;
    *task = (*task)->next;
    return first_block(*task, most);
}

/* For steps of hundreds of cycles. It goes by rows, which may have gaps between them. */
typedef struct lookahead {
    struct {
        uintptr_t address;
        int64_t stride, row_bytes;
    } streams[2];
    int64_t rows, credit, steps; /* each step adds `rows` to `credit`, and a row costs `steps` */
} lookahead;

enum { PREFETCH_ROWS = 2 };

/* Spreads the keys ahead, and their values, over so many steps. */
INLINE lookahead look_ahead(const attention_task *task, span next, int64_t most, int64_t steps) {
    const attention_problem *problem = task->problem;
    const int64_t size = float_bytes(problem->dtype);
    const span keys = keys_ahead(&task, next, most);
    lookahead ahead = {.rows = keys.count, .steps = om_max(steps, 1)};
    EACH (k, 2) {
        const attention_operand *strides = &problem->operands[KEY + k];
        ahead.streams[k].address = key_address(task, KEY + k, keys.first);
        ahead.streams[k].stride = strides->row;
        ahead.streams[k].row_bytes =
            strides->column == size ? row_length(problem, KEY + k) * size : 0;
    }
    return ahead;
}

INLINE void prefetch_step(lookahead *ahead) {
    for (ahead->credit += ahead->rows; ahead->credit > 0;
         ahead->credit -= PREFETCH_ROWS * ahead->steps) {
        EACH (k, 2) {
            const uintptr_t address = ahead->streams[k].address;
            const int64_t stride = ahead->streams[k].stride;
#pragma GCC unroll 1
            for (int64_t at = 0; at < ahead->streams[k].row_bytes; at += OM_CACHE_LINE)
                EACH (row, PREFETCH_ROWS)
                    __builtin_prefetch((const void *)(address + (uintptr_t)(row * stride + at)));
            ahead->streams[k].address += (uintptr_t)(PREFETCH_ROWS * stride);
        }
    }
}

/* For steps of a few cycles, which leave time only for an addition. It needs rows without gaps, and
 * otherwise stays on one line that is in the cache anyway. */
typedef struct streams {
    uintptr_t address[2];
    int64_t bytes_per_step[2];
} streams;

INLINE streams start_streams(const attention_task *task, span next, int64_t most, int64_t steps) {
    const attention_problem *problem = task->problem;
    const span keys = keys_ahead(&task, next, most);
    streams ahead;
    EACH (k, 2) {
        const int64_t bytes = row_length(problem, KEY + k) * float_bytes(problem->dtype);
        const bool dense = problem->operands[KEY + k].row == bytes && keys.count > 0;
        ahead.address[k] = dense ? key_address(task, KEY + k, keys.first) : (uintptr_t)task;
        ahead.bytes_per_step[k] = dense ? om_ceil_div(keys.count * bytes, om_max(steps, 1)) : 0;
    }
    return ahead;
}

/* For a step that loads so many bytes, a constant. Each stream moves by about half of that. */
INLINE void advance(streams *ahead, int64_t bytes) {
    EACH (k, 2) {
        for (int64_t at = 0; at < bytes / 2; at += OM_CACHE_LINE)
            __builtin_prefetch((const void *)(ahead->address[k] + (uintptr_t)at));
        ahead->address[k] += (uintptr_t)ahead->bytes_per_step[k];
    }
}

#endif
