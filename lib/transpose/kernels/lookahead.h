/* Prefetches the next block while a kernel moves this one. */
#ifndef OM_TRANSPOSE_LOOKAHEAD_H
#define OM_TRANSPOSE_LOOKAHEAD_H

#include "core/dispatch.h"
#include "simd/vec.h"
#include "transpose/kernels.h"

/* Defined in moves.c. It is not inlined, because its variables would push those of the kernels'
 * loops out of their registers. */
void OM_PER_ISA(om_look_ahead)(om_lookahead *ahead, int64_t bytes);

INLINE void look_ahead(om_lookahead *ahead, int64_t bytes) {
    if (__builtin_expect(ahead != NULL, 0))
        OM_PER_ISA(om_look_ahead)(ahead, bytes);
}

#endif
