#ifndef OM_TRANSPOSE_SCALAR_H
#define OM_TRANSPOSE_SCALAR_H

#include "core/dispatch.h"
#include "transpose/kernels.h"

extern const om_move_kernels OM_PER_ISA(om_transpose_moves);

/* For blocks too small for a vector kernel. */
static inline void move_singly(const om_block *block) {
    OM_PER_ISA(om_transpose_moves).elements(block);
}

#endif
