/* A vector as a row of segments. A segment is 16 bytes: what Intel's manuals call a 128-bit lane.
 *
 *     SSE2, NEON   [ segment 0 ]
 *     AVX2         [ segment 0 | segment 1 ]
 *     AVX-512      [ segment 0 | segment 1 | segment 2 | segment 3 ]
 *
 * The cheapest shuffles stay within each segment, or move whole segments, so larger permutations
 * are built from those two kinds. All sizes and counts must be constants. */
#ifndef OM_SIMD_SEGMENTS_H
#define OM_SIMD_SEGMENTS_H

#include "simd/vec.h"

enum { SEGMENT_BYTES = 16, SEGMENTS = VEC_BYTES / SEGMENT_BYTES };

typedef VECTOR_OF(uint8_t, SEGMENT_BYTES) segment;
typedef segment __attribute__((aligned(1), may_alias)) segment_unaligned;

INLINE segment seg_load(const void *from) {
    return *(const segment_unaligned *)from;
}

INLINE void seg_store(void *to, segment value) {
    *(segment_unaligned *)to = value;
}

#if VEC_BYTES > 16
#include "simd/x86/segments.h"
#elif defined(OM_TARGET_NEON)
#include "simd/arm/segments.h"
#endif

/* The definitions below are for vectors of one segment. */

/* Interleaves the `size`-byte elements of the low (or high) half of each segment of a and b:
 *
 *     a = [a0 a1 a2 a3 | a4 a5 a6 a7]    low:  [a0 b0 a1 b1 | a4 b4 a5 b5]
 *     b = [b0 b1 b2 b3 | b4 b5 b6 b7]    high: [a2 b2 a3 b3 | a6 b6 a7 b7] */
#ifndef seg_zip
INLINE vu8 seg_zip(vu8 a, vu8 b, int size, int high) {
#define ZIP2(k, lanes) (k), (k) + (lanes)
#define ZIP4(k, lanes) ZIP2(k, lanes), ZIP2((k) + 1, lanes)
#define ZIP8(k, lanes) ZIP4(k, lanes), ZIP4((k) + 2, lanes)
#define ZIP16(k, lanes) ZIP8(k, lanes), ZIP8((k) + 4, lanes)
#define ZIP(type, lanes)                                                                   \
    (vu8)(high ? __builtin_shufflevector((type)a, (type)b, ZIP##lanes((lanes) / 2, lanes)) \
               : __builtin_shufflevector((type)a, (type)b, ZIP##lanes(0, lanes)))
    return size == 1   ? ZIP(vu8, 16)
           : size == 2 ? ZIP(vu16, 8)
           : size == 4 ? ZIP(vu32, 4)
                       : ZIP(vu64, 2);
}
#endif

/* Byte k of each segment becomes that segment's byte indices[k], or 0 if the index is 0x80. */
#ifndef seg_shuffle
INLINE vu8 seg_shuffle(vu8 value, vu8 indices) {
#if defined(__clang__)
    vu8 result = {0};
    for (int byte = 0; byte < SEGMENT_BYTES; byte++)
        result[byte] = value[indices[byte] % SEGMENT_BYTES];
    return result & (vu8)(indices < 0x80);
#else
    return __builtin_shuffle(value, indices) & (vu8)(indices < 0x80);
#endif
}
#endif

/* VEC_SELECT on bytes, which stays one instruction when the mask is a constant. */
#ifndef seg_blend
INLINE vu8 seg_blend(vu8 mask, vu8 yes, vu8 no) {
    return VEC_SELECT(mask, yes, no);
}
#endif

/* Loads one segment into every segment of a vector. */
#ifndef seg_broadcast
INLINE vu8 seg_broadcast(const void *from) {
    return seg_load(from);
}
#endif

/* One vector from SEGMENTS segments. */
#ifndef seg_join
INLINE vu8 seg_join(const segment *parts) {
    return parts[0];
}
#endif

#ifndef seg_split
INLINE void seg_split(segment *parts, vu8 value) {
    parts[0] = value;
}
#endif

/* Segment k of the result is segment number sources[k] of the array `vectors`, counting through it.
 */
#ifndef seg_pick
INLINE vu8 seg_pick(const vu8 *vectors, const int *sources) {
    return vectors[sources[0]];
}
#endif

/* Transposes SEGMENTS vectors as a square of segments:  [A | B] [C | D]  ->  [A | C] [B | D] */
#ifndef seg_transpose
INLINE void seg_transpose(vu8 *square) {
    (void)square;
}
#endif

/* Loads each segment from an address of its own. This definition serves any width. */
#ifndef seg_load_strided
INLINE vu8 seg_load_strided(const char *const from[SEGMENTS]) {
    segment parts[SEGMENTS];
    UNROLL
    for (int part = 0; part < SEGMENTS; part++)
        parts[part] = seg_load(from[part]);
    return seg_join(parts);
}
#endif

#endif
