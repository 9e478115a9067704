/* Prefetches the next block while a kernel moves this one. */
#ifndef OM_TRANSPOSE_LOOKAHEAD_H
#define OM_TRANSPOSE_LOOKAHEAD_H

#include "simd/vec.h"
#include "transpose/kernels.h"

/* Moves on to the next row. */
INLINE bool next_row(om_lookahead *ahead, uintptr_t *line, uintptr_t *end) {
    if (ahead->row == ahead->height) {
        if (ahead->copies == 1)
            return false;
        ahead->copies--;
        ahead->in += ahead->in_copy;
        ahead->row = 0;
    }
    const uintptr_t row = (uintptr_t)(ahead->in + ahead->rows[ahead->row++]);
    *line = row & -(uintptr_t)OM_CACHE_LINE;
    *end = ahead->row_end = row + ahead->row_bytes;
    return true;
}

/* Prefetches the share of the next block that corresponds to `bytes` of this one. It goes row by
 * row, which memory serves much faster than the order of the tiles. It fetches into L2 only,
 * because L2 can have more misses outstanding than L1. */
INLINE void look_ahead(om_lookahead *ahead, int64_t bytes) {
    if (!ahead)
        return;
    int64_t credit = ahead->credit + bytes * ahead->pace;
    uintptr_t line = ahead->line, end = ahead->row_end;
    for (; credit > 0; credit -= OM_CACHE_LINE * OM_EVEN_PACE, line += OM_CACHE_LINE) {
        if (__builtin_expect(line >= end, 0) && !next_row(ahead, &line, &end))
            break;
        __builtin_prefetch((const void *)line, 0, 1);
    }
    ahead->credit = credit;
    ahead->line = line;
}

#endif
