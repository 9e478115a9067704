/* The running maxima of a few vectors of windows, which both vector methods keep in registers. */
#ifndef OM_POOLING_KERNELS_MAXIMA_H
#define OM_POOLING_KERNELS_MAXIMA_H

#include "core/dispatch.h"
#include "pooling/elements.h"
#include "pooling/kernels.h"
#include "simd/fast_math.h"
#include "simd/float_rows.h"

typedef struct maxima {
    vf32 value[TILE];
    vi32 place[TILE];
    vf32 sum; /* of all taps, which finds a NaN at the cost of one addition each */
} maxima;

INLINE maxima start_maxima(int32_t place) {
    maxima best;
    UNROLL
    for (int k = 0; k < TILE; k++) {
        best.value[k] = f32_splat(-INFINITY);
        best.place[k] = VEC_SPLAT(vi32, place);
    }
    best.sum = (vf32){0};
    return best;
}

/* Takes in one tap of `count` vectors, which is 1 or TILE. Places must rise from tap to tap, and
 * must not be negative, so that a maximum can stand in for a blend. */
INLINE void take_tap(maxima *best, const vf32 *taps, int count, vi32 place, bool indexed) {
    UNROLL
    for (int k = 0; k < count; k++) {
        if (indexed)
            best->place[k] = i32_max(best->place[k], (taps[k] > best->value[k]) & place);
        best->value[k] = f32_max(taps[k], best->value[k]);
    }
    best->sum += count == 1 ? taps[0] : (taps[0] + taps[1]) + (taps[2] + taps[3]);
}

/* If so, the maxima are of no use. Infinities of both signs give a false alarm. */
INLINE bool may_have_nan(const maxima *best) {
    return mask32_bits(best->sum != best->sum) != 0;
}

/* Stores the first `count` lanes, at least one and perhaps all, as int64. None is negative. */
INLINE void store_indices(char *to, int64_t step, vi32 indices, int64_t count) {
    if (step == 8 && count >= LANES32) {
        const vi32 zero = {0};
#define WIDENED(lane, half) ((lane) % 2 * LANES32 + (lane) / 2 + (half)*LANES64)
        vec_store(to, (vu8)__builtin_shufflevector(indices, zero, EACH_LANE32(WIDENED, 0)));
        vec_store(to + VEC_BYTES,
                  (vu8)__builtin_shufflevector(indices, zero, EACH_LANE32(WIDENED, 1)));
        return;
    }
    int32_t lanes[LANES32];
    vec_store(lanes, (vu8)indices);
#pragma GCC unroll 1
    for (int64_t lane = 0; lane < LANES32 && lane < count; lane++)
        *(int64_t *)(to + lane * step) = lanes[lane];
}

#endif
