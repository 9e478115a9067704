/* Lists the lanes that a comparison selected, without a branch. */
#ifndef OM_SIMD_LANE_LIST_H
#define OM_SIMD_LANE_LIST_H

#include "simd/vec.h"

/* Writes `first` + k to `list` for each set bit k of the low `lanes` bits, and returns how many
 * there were. May write up to LANES32 entries. */
INLINE int list_lanes(int32_t *list, unsigned bits, int lanes, int first) {
#if defined(OM_TARGET_AVX512)
    (void)lanes;
    const vi32 indices = (vi32){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first;
    vec_store(list, (vu8)_mm512_mask_compress_epi32((__m512i)indices, bits, (__m512i)indices));
    return __builtin_popcount(bits);
#else
    typedef VECTOR_OF(int32_t, 4) quad;
    static const quad set_bits[16] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                      {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                      {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};
    static const uint8_t counts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    int count = 0;
    UNROLL
    for (int lane = 0; lane < lanes; lane += 4) {
        const quad indices = set_bits[bits >> lane & 15] + (first + lane);
        memcpy(list + count, &indices, sizeof indices);
        count += counts[bits >> lane & 15];
    }
    return count;
#endif
}

/* Drops the entries of an ascending list that are `end` or more: those from a vector's padding. */
INLINE int list_trim(const int32_t *list, int count, int end) {
    while (count > 0 && list[count - 1] >= end)
        count--;
    return count;
}

#endif
