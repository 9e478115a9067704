/* Lists the indices of the elements that comparisons selected. A first loop marks them, one bit
 * each, and a second lists them. In a single loop, each store's address would depend on a
 * comparison, and that would delay the loads after it. */
#ifndef OM_SIMD_LANE_LIST_H
#define OM_SIMD_LANE_LIST_H

#include "simd/vec.h"

/* Bytes of marks for `count` elements. */
#define MARK_BYTES(count) (((count) + 63) / 64 * 8)

/* Records the low `lanes` bits for the elements from `first`. Elements are marked in order. */
INLINE void mark_lanes(uint8_t *marks, int first, unsigned bits, int lanes) {
    uint8_t *at = marks + (unsigned)first / 8;
    const unsigned shift = (unsigned)first % 8;
    if (lanes == 16)
        memcpy(at, &(uint16_t){(uint16_t)bits}, 2);
    else
        *at = (uint8_t)(lanes == 8 || shift == 0 ? bits : *at | bits << shift);
}

/* Writes the marked elements below `count` to `list`, and returns how many there are. The vector of
 * entries after them is set to 0. */
static inline int list_marked(const uint8_t *marks, int count, int32_t *list) {
    int listed = 0;
    for (int first = 0; first < count; first += 64) {
        uint64_t bits;
        memcpy(&bits, marks + first / 8, sizeof bits);
        if (count - first < 64)
            bits &= ((uint64_t)1 << (count - first)) - 1;
#if defined(i32_compress)
        vi32 indices = (vi32){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15} + first;
        for (int part = 0; part < 64 / LANES32; part++, bits >>= LANES32, indices += LANES32) {
            vec_store(list + listed, (vu8)i32_compress(indices, (uint16_t)bits));
            listed += __builtin_popcount((uint16_t)bits);
        }
#else
        /* Always writes a multiple of RUN entries, so that the branch is mostly predicted. */
        enum { RUN = 4 };
        int32_t *next = list + listed;
        listed += __builtin_popcountll(bits);
        do {
            UNROLL
            for (int k = 0; k < RUN; k++, bits &= bits - 1)
                *next++ = first + __builtin_ctzll(bits | (uint64_t)1 << 63);
        } while (bits);
#endif
    }
    vec_store(list + listed, (vu8){0});
    return listed;
}

#endif
