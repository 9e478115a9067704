#ifndef OM_TRANSPOSE_SCALAR_H
#define OM_TRANSPOSE_SCALAR_H

#include "core/dispatch.h"
#include "transpose/kernels.h"

extern const om_move_kernels OM_PER_ISA(om_transpose_moves);

/* One of the block's matrices, by value: through a pointer, each store would force reloads. */
static inline om_block copy_of(const om_block *block, int64_t copy) {
    om_block one = *block;
    one.in += copy * one.in_copy;
    one.out += copy * one.out_copy;
    return one;
}

/* For blocks too small for a vector kernel. */
static inline void move_singly(const om_block *block) {
    OM_PER_ISA(om_transpose_moves).elements(block);
}

#endif
