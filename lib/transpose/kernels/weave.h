/* Interleaves and deinterleaves `count` channels in registers. For three channels and four elements
 * per segment:
 *
 *     v[0] = [a0 a1 a2 a3]      interleave ->     v[0] = [a0 b0 c0 a1]
 *     v[1] = [b0 b1 b2 b3]                        v[1] = [b1 c1 a2 b2]
 *     v[2] = [c0 c1 c2 c3]    <- deinterleave     v[2] = [c2 a3 b3 c3]
 *
 * The diagrams show one segment. Each segment of a wider vector does the same to its own data.
 * Factors of two in `count` are handled by zips, and what remains by the method for odd counts.
 * `count` and the element size `size` are constants, so all the loops unroll. */
#ifndef OM_TRANSPOSE_WEAVE_H
#define OM_TRANSPOSE_WEAVE_H

#include "simd/segments.h"

enum { MAX_WEAVE = 32 };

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

/* Within each segment, result[k] = value[(k * scale + offset) mod n], where n = 16 / size. */
INLINE vu8 permute_affine(vu8 value, int size, int scale, int offset) {
    const vu8 within = byte_positions() & (uint8_t)(size - 1), start = byte_positions() - within;
    return seg_shuffle(value, (start * (uint8_t)scale + (uint8_t)(offset * size) + within) & 15);
}

/* Rotates each column of the vectors by its own distance: within each segment,
 *
 *     new v[j][k] = old v[(j + k * direction) mod count][k].
 *
 * Like a barrel shifter, it takes one round of blends per bit of the distance. */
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

/* Element i of channel c belongs at position k = (i * count + c) mod n of some vector, where n is
 * the number of elements per segment. An odd count shares no factor with n, so the elements of a
 * channel all go to different positions, and i = (k - c) * count^-1 mod n. One shuffle per channel
 * puts them there, and a skew then moves each into the right vector:
 *
 *     channels         shuffled         skewed
 *     [a0 a1 a2 a3]    [a0 a3 a2 a1]    [a0 b0 c0 a1]
 *     [b0 b1 b2 b3]    [b1 b0 b3 b2]    [b1 c1 a2 b2]
 *     [c0 c1 c2 c3]    [c2 c1 c0 c3]    [c2 a3 b3 c3]
 *
 * Output vector m starts with channel (m * n) mod count, so that is where the skew leaves it. */
INLINE void interleave_odd(vu8 *v, int count, int size) {
    /* x^4 = 1 mod 16 for every odd x, so x^3 is its inverse mod 16, and mod n, which divides 16. */
    const int inverse = count * count * count;
    vu8 placed[MAX_WEAVE];
    UNROLL
    for (int channel = 0; channel < count; channel++)
        placed[channel] = permute_affine(v[channel], size, inverse, -channel * inverse);
    skew(placed, count, size, 1);
    UNROLL
    for (int k = 0; k < count; k++)
        v[k] = placed[k * (SEGMENT_BYTES / size) % count];
}

/* The same steps backwards. */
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

/* How many neighbouring channels zips can interleave: the largest power of two that divides
 * `count`, but no more than a segment has elements. */
INLINE int zipped_parts(int count, int size) {
    const int even = count & -count, length = SEGMENT_BYTES / size;
    return even < length ? even : length;
}

INLINE void zip_pair(vu8 *low, vu8 *high, int size) {
    const vu8 a = *low, b = *high;
    *low = seg_zip(a, b, size, 0);
    *high = seg_zip(a, b, size, 1);
}

/* Call this after loading each channel, and finish_interleave after the last. Round r zips channels
 * that are 2^r apart, in elements of size * 2^r:
 *
 *     loaded           round 0          round 1
 *     [a0 a1 a2 a3]    [a0 b0 a1 b1]    [a0 b0 c0 d0]
 *     [b0 b1 b2 b3]    [a2 b2 a3 b3]    [a2 b2 c2 d2]
 *     [c0 c1 c2 c3]    [c0 d0 c1 d1]    [a1 b1 c1 d1]
 *     [d0 d1 d2 d3]    [c2 d2 c3 d3]    [a3 b3 c3 d3]
 *
 * Each zip is done in place as soon as both its inputs exist. Finishing one round before starting
 * the next would need more than 16 registers for 16 channels. */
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

/* Zipping in place stores the results in bit-reversed order, as above: 0, 2, 1, 3. */
INLINE int place_of_part(int part, int parts) {
    return ((part & 1) * 8 + (part & 2) * 2 + (part & 4) / 2 + (part & 8) / 8) * parts / 16;
}

/* Afterwards the vectors hold a0 b0 c0 a1 b1 c1 ... in order. The channels that were zipped count
 * as one wider channel, and an odd number of those remains to be interleaved. With as many channels
 * as a segment has elements, the whole is a transpose. */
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

/* Take the vectors as one array of N = count * n elements. Zipping its two halves, a perfect
 * shuffle, moves element i to 2 * i mod (N - 1). Deinterleaving must move it to n * i mod (N - 1),
 * and n is a power of two, so log2(n) perfect shuffles do it. */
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
