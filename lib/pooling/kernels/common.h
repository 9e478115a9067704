/* What both vector methods do with taps and indices. */
#ifndef OM_POOLING_KERNELS_COMMON_H
#define OM_POOLING_KERNELS_COMMON_H

#include "core/dispatch.h"
#include "pooling/elements.h"
#include "pooling/kernels.h"
#include "simd/batch.h"
#include "simd/float_rows.h"

/* The greatest tap so far in each lane, and the place of its first occurrence. */
typedef struct maximum {
    vf32 value;
    vi32 place;
} maximum;

INLINE void take_tap(maximum *best, vf32 tap, vi32 place, bool indexed) {
    if (indexed)
        best->place = (vi32)seg_blend((vu8)(tap > best->value), (vu8)place, (vu8)best->place);
    best->value = f32_max(tap, best->value);
}

/* Loads `count` elements, or a whole vector if there are more. */
INLINE vf32 load_tap(const char *from, int64_t count, om_dtype dtype) {
    vf32 tap = count < LANES32 ? f32_load_first(from, count, dtype) : f32_load(from, dtype);
    VEC_OPAQUE(tap);
    return tap;
}

/* The kernels add up their taps, which finds a NaN at the cost of one addition each. They then
 * leave those windows to om_pool_elements. Infinities of both signs give a false alarm. */
INLINE bool may_have_nan(vf32 sum) {
    return mask32_bits(sum != sum) != 0; // NOLINT(misc-redundant-expression): true for NaN
}

/* As f32_store_strided. A maximum is one of the inputs, so bfloat16 needs no rounding. */
INLINE void store_maxima(char *to, int64_t step, vf32 value, int64_t count, om_dtype dtype) {
    if (dtype == OM_BFLOAT16 && step == 2 && count >= LANES32) {
        const vu16_half half = u16_from_upper_halves((vu32)value);
        memcpy(to, &half, sizeof half);
    } else {
        f32_store_strided(to, step, value, count, dtype);
    }
}

/* In paired order, each segment has two lanes of a vector's first half and then two of its second:
 * [0 1 4 5 | 2 3 6 7]. Shuffles within segments give that order at a stride of 2, and need it to
 * widen indices. */
#define FROM_PLAIN(lane, unused) ((lane) % 4 / 2 * LANES64 + (lane) / 4 * 2 + (lane) % 2)
#define FROM_PAIRED(lane, unused) ((lane) % LANES64 / 2 * 4 + (lane) % 2 + (lane) / LANES64 * 2)
#define TO_PAIRED(vector) __builtin_shufflevector(vector, vector, EACH_LANE32(FROM_PLAIN, 0))
#define TO_PLAIN(vector) __builtin_shufflevector(vector, vector, EACH_LANE32(FROM_PAIRED, 0))

/* Stores the first `count` indices, at least one and perhaps all, as int64. None is negative. */
INLINE void store_indices(char *to, int64_t step, vi32 paired, int64_t count) {
    if (step != 8) {
        int32_t lanes[LANES32];
        vec_store(lanes, (vu8)TO_PLAIN(paired));
#pragma GCC unroll 1
        for (int64_t lane = 0; lane < LANES32 && lane < count; lane++)
            *(int64_t *)(to + lane * step) = lanes[lane];
        return;
    }
    const vu8 low = seg_zip((vu8)paired, (vu8){0}, 4, 0),
              high = seg_zip((vu8)paired, (vu8){0}, 4, 1);
    if (count >= LANES32) {
        vec_store(to, low);
        vec_store(to + VEC_BYTES, high);
    } else if (count >= LANES64) {
        vec_store(to, low);
        floats_store_first(to + VEC_BYTES, high, (size_t)(count - LANES64) * 8);
    } else {
        floats_store_first(to, low, (size_t)count * 8);
    }
}

#endif
