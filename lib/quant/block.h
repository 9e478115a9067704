/* Runs a kernel on one block of a loop, by way of a scratch for what has no contiguous rows. */
#ifndef OM_QUANT_BLOCK_H
#define OM_QUANT_BLOCK_H

#include "core/system.h"
#include "quant/kernels.h"

enum {
    QUANT_SCRATCH_BYTES = 64 << 10,
    QUANT_LONG_ROW = 4096, /* bytes that are worth streaming even if their ends are not lines */
    QUANT_PADDED_PITCH =
        512, /* staged rows of a multiple of this get a line more, to spread over sets */
    QUANT_PACKED_SIDE = 64,  /* the least rows and columns for which a result is turned as bits */
    QUANT_PACKED_ROWS = 512, /* the most rows of such a block: a line of bits */
    QUANT_STRIP_COLUMNS =
        512, /* the most of a folded block, so that a strip stays in the first cache */
};

/* With room for padded rows. */
typedef struct quant_scratch {
    _Alignas(
        OM_CACHE_LINE) char bytes[QUANT_SCRATCH_BYTES +
                                  (QUANT_SCRATCH_BYTES / QUANT_PADDED_PITCH + 2) * OM_CACHE_LINE];
} quant_scratch;

typedef struct quant_job {
    const quant_loop *loop;
    const quant_move_kernels *moves;
    quant_kernel *kernel, *bytes_in_interval;
    const quant_parameters *parameters;
    bool staged[QUANT_OPERANDS]; /* passes through the scratch, having no contiguous rows */
    bool packed;                 /* the output is transposed, and passes through it as bits */
    bool turned;                 /* some operand is transposed, and the tensors are not small */
    bool streamed;               /* the tensors would not stay in the cache */
    bool looks_ahead;            /* a transposed input is prefetched */
    int folded;                  /* the input that is turned in two steps; else 0 */
    int64_t pace[2];             /* the columns and rows of a whole block */
    int64_t lead[2]; /* by which the first is shorter, so that the rest start on lines */
    int64_t band;    /* blocks that are taken downwards before moving across */
    int64_t blocks, shares, scratch_bytes;
    char *heap; /* a scratch for each share of the blocks, or null to use the stack */
} quant_job;

/* The fewest elements of a row that a kernel should be given. */
static inline int64_t quant_least_row(const quant_loop *loop) {
    return loop->size[QUANT_OUT] == 1 ? 32 : 16;
}

/* `corner` has each operand's first element in the block. */
void om_quant_run_block(const quant_job *job, char *const *corner, int64_t rows, int64_t columns,
                        char *scratch);

#endif
