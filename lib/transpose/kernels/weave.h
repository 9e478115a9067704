/* Interleaving and deinterleaving in registers. Each segment works alone: `count` vectors hold
 * SEGMENTS separate problems of `count` segments each. `count` and `size` are constants. */
#ifndef OM_TRANSPOSE_WEAVE_H
#define OM_TRANSPOSE_WEAVE_H

#include "simd/segments.h"

enum { MAX_WEAVE = 64 };

INLINE void copy_vectors(vu8 *to, const vu8 *from, int count) {
    UNROLL
    for (int k = 0; k < count; k++)
        to[k] = from[k];
}

/* Each byte's position in its segment. */
INLINE vu8 byte_positions(void) {
    vu64 words = {0};
    UNROLL
    for (int word = 0; word < LANES64; word++)
        words[word] = word % 2 ? 0x0f0e0d0c0b0a0908 : 0x0706050403020100;
    return (vu8)words;
}

/* Element k of each segment becomes its element (k * scale + offset), modulo the segment. */
INLINE vu8 permute_affine(vu8 value, int size, int scale, int offset) {
    const vu8 within = byte_positions() & (uint8_t)(size - 1), start = byte_positions() - within;
    return seg_shuffle(value, (start * (uint8_t)scale + (uint8_t)(offset * size) + within) & 15);
}

/* Moves element k of each segment from vector j + k * direction to vector j, modulo `count`. Like a
 * barrel shifter, it takes a round of blends for each bit of the distance. */
INLINE void skew(vu8 *v, int count, int size, int direction) {
    const vu8 distance = byte_positions() / (uint8_t)size % (uint8_t)count;
    UNROLL
    for (int round = 0; round < 4; round++) {
        const int step = 1 << round;
        if (step >= count || step * size >= SEGMENT_BYTES)
            continue;
        const vu8 moves = (vu8)((distance & (uint8_t)step) != 0);
        vu8 moved[MAX_WEAVE];
        UNROLL
        for (int j = 0; j < count; j++)
            moved[j] = seg_blend(moves, v[(j + count + direction * step) % count], v[j]);
        copy_vectors(v, moved, count);
    }
}

/* An odd count shares no factor with the length of a segment, so a channel's elements all fall on
 * different positions. One shuffle a channel puts them there, and a skew into the right vectors. */
INLINE void interleave_odd(vu8 *v, int count, int size) {
    const int inverse = count * count * count; /* modulo 16 */
    vu8 placed[MAX_WEAVE];
    UNROLL
    for (int channel = 0; channel < count; channel++)
        placed[channel] = permute_affine(v[channel], size, inverse, -channel * inverse);
    skew(placed, count, size, 1);
    UNROLL
    for (int k = 0; k < count; k++)
        v[k] = placed[k * (SEGMENT_BYTES / size) % count];
}

INLINE void deinterleave_odd(vu8 *v, int count, int size) {
    vu8 placed[MAX_WEAVE];
    UNROLL
    for (int k = 0; k < count; k++)
        placed[k * (SEGMENT_BYTES / size) % count] = v[k];
    skew(placed, count, size, -1);
    UNROLL
    for (int channel = 0; channel < count; channel++)
        v[channel] = permute_affine(placed[channel], size, count, channel);
}

/* Into how many parts zipping alone cuts `count` channels. */
INLINE int zipped_parts(int count, int size) {
    const int even = count & -count, length = SEGMENT_BYTES / size;
    return even < length ? even : length;
}

INLINE void zip_pair(vu8 *low, vu8 *high, int size) {
    const vu8 a = *low, b = *high;
    *low = seg_zip(a, b, size, 0);
    *high = seg_zip(a, b, size, 1);
}

/* Call this as each channel is loaded, then finish_interleave. It does at once, and in place, every
 * zip that the channel makes possible. Round by round, 16 registers would not do for 16 channels.
 */
INLINE void weave_in(vu8 *v, int channel, int count, int size) {
    UNROLL
    for (int round = 0; round < 4; round++) {
        const int half = 1 << round;
        if (half >= zipped_parts(count, size) || (channel + 1) % (2 * half))
            continue;
        UNROLL
        for (int k = 0; k < half; k++)
            zip_pair(&v[channel + 1 - 2 * half + k], &v[channel + 1 - half + k], size << round);
    }
}

/* Where zipping in place leaves a part: its index with the bits reversed. */
INLINE int place_of_part(int part, int parts) {
    return ((part & 1) * 8 + (part & 2) * 2 + (part & 4) / 2 + (part & 8) / 8) * parts / 16;
}

/* Leaves consecutive segments of a0 b0 c0 a1 b1 c1 ... With as many channels as a segment has
 * elements, that is a transpose. */
INLINE void finish_interleave(vu8 *v, int count, int size) {
    const int parts = zipped_parts(count, size), groups = count / parts;
    vu8 ordered[MAX_WEAVE];
    UNROLL
    for (int k = 0; k < count; k++)
        ordered[k] = v[k % groups * parts + place_of_part(k / groups, parts)];
    copy_vectors(v, ordered, count);
    if (parts * size == SEGMENT_BYTES || groups == 1)
        return;
    UNROLL
    for (int part = 0; part < parts; part++)
        interleave_odd(v + part * groups, groups, size * parts);
}

/* Zipping the two halves of N elements sends element i to 2i modulo N - 1. Deinterleaving sends it
 * to i times the length of a segment, which is a power of two. */
INLINE void deinterleave(vu8 *v, int count, int size) {
    if (count % 2 && size < SEGMENT_BYTES) {
        deinterleave_odd(v, count, size);
        return;
    }
    UNROLL
    for (int round = 0; round < 4; round++) {
        if (size << round >= SEGMENT_BYTES)
            continue;
        vu8 zipped[MAX_WEAVE];
        UNROLL
        for (int k = 0; k < count; k++)
            zipped[k] = seg_zip(v[k / 2], v[k / 2 + count / 2], size, k % 2);
        copy_vectors(v, zipped, count);
    }
}

#endif
