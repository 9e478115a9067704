/* What all the kernels share. */
#ifndef OM_TRANSPOSE_SCALAR_H
#define OM_TRANSPOSE_SCALAR_H

#include "core/assert.h"
#include "core/dispatch.h"
#include "transpose/kernels.h"

extern const om_move_kernels OM_PER_ISA(om_transpose_moves);

/* One of the block's matrices. Kernels take it by value: if they read it through a pointer, any
 * store might change it, and the compiler would reload it. */
static inline om_block copy_of(const om_block *block, int64_t copy) {
    om_block one = *block;
    one.in += copy * one.in_copy;
    one.out += copy * one.out_copy;
    __asm__(""
            : "+r"(one.in)); /* or the two are loaded as a vector, which waits for their stores */
    return one;
}

/* The precondition of the kernels that shuffle: rows are contiguous in both tensors. */
static inline bool has_dense_rows(const om_block *block, int64_t size) {
    return block->size == size && block->in_step == size && block->out_step == size;
}

/* For blocks too small for a vector kernel. */
static inline void move_singly(const om_block *block) {
    OM_PER_ISA(om_transpose_moves).elements(block);
}

#endif
