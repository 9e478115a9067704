/* The plan: how one call brings its tensors to a kernel, which takes only contiguous rows. It is
 * made for each call, on the stack. README.md describes the traversals. */
#ifndef OM_QUANT_PLAN_H
#define OM_QUANT_PLAN_H

#include "core/arith.h"
#include "cpu/caches.h"
#include "quant/kernels.h"

enum {
    QUANT_SMALL = 4096,             /* elements that are always run as one block */
    QUANT_SCRATCH_BYTES = 64 << 10, /* on the stack */
    QUANT_LONG_ROW = 4096,          /* bytes that are worth streaming even with unaligned ends */
    QUANT_PREFETCHED_ROW = 512,     /* the same, if the ends are prefetched */
    QUANT_ROW_COST = 192,    /* starting a kernel's row takes as long as copying this many bytes */
    QUANT_PACKED_ROWS = 512, /* the most rows of a packed block: a cache line of bits */
    /* Staged rows of a multiple of this many bytes get one more cache line, so that they do not
     * all start in the same cache sets. */
    QUANT_PADDED_PITCH = 256,
};

typedef struct quant_plan {
    const quant_loop *loop;
    const quant_move_kernels *moves;
    quant_kernel *kernel, *bytes_in_interval;
    const quant_parameters *parameters;

    /* Set by om_quant_choose_traversal. */
    bool one_block;              /* the tensors are small enough to be a single block */
    bool boxes;                  /* box.c takes over; it needs only `streamed` of the rest */
    bool streamed;               /* the tensors would not stay in the cache */
    bool staged[QUANT_OPERANDS]; /* the operand lacks contiguous rows, and goes through the scratch
                                  */
    bool packed;     /* the output is transposed, and goes through the scratch as bits */
    bool transposed; /* some staged operand is transposed; not set for one block */

    /* Set by om_quant_shape_blocks. Index 0 is for columns, and 1 for rows. */
    int64_t scratch_bytes;
    int64_t block_size[2];
    int64_t shift[2];      /* the first block is this much shorter, to align the others' output */
    int64_t lead;          /* how many of its own rows ahead a transposed input is prefetched */
    int64_t rows_ahead;    /* how many rows ahead the other operands are */
    int64_t band;          /* blocks that are taken downwards before moving across */
    int64_t blocks, grain; /* in all, and the fewest that are worth a thread */
} quant_plan;

/* The plan has its loop and kernels, and is otherwise zero. `compares` says that each result is 0
 * or 1. */
void om_quant_choose_traversal(quant_plan *plan, bool compares);

/* The scratch that each thread should have, in bytes. It is at least QUANT_SCRATCH_BYTES. */
int64_t om_quant_wanted_scratch(const quant_plan *plan, int threads);

void om_quant_shape_blocks(quant_plan *plan, int threads, int64_t scratch_bytes);

/* The memory for a scratch of this many bytes: one more cache line for each padded row. */
#define QUANT_WITH_PADDING(bytes) ((bytes) + ((bytes) / QUANT_PADDED_PITCH + 2) * OM_CACHE_LINE)

/* The number of blocks across (axis 0) or down (axis 1). */
static inline int64_t quant_blocks_along(const quant_plan *plan, int axis) {
    return om_ceil_div(plan->loop->axes[axis].length + plan->shift[axis], plan->block_size[axis]);
}

/* The fewest elements per row that a kernel should be given. */
static inline int64_t quant_min_row(const quant_loop *loop) {
    return loop->size[QUANT_OUT] == 1 ? 32 : 16;
}

/* The bytes of one element of every operand. */
static inline int64_t quant_element_bytes(const quant_loop *loop) {
    return loop->size[QUANT_OUT] + loop->size[QUANT_A] + loop->size[QUANT_B];
}

#endif
