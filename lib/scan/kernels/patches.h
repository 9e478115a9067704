/* What the kernels for many short lines share: a batch of lines, and the transposes in registers.
 *
 * The unit of a transpose is a patch: one segment (simd/segments.h) from each of as many lines as a
 * vector has lanes. Loads and stores put the segments in place, so no shuffle crosses one. */
#ifndef OM_SCAN_KERNELS_PATCHES_H
#define OM_SCAN_KERNELS_PATCHES_H

#include "scan/kernels/common.h"
#include "simd/segments.h"
#include "simd/zip.h"

/* Some lines of a block. */
typedef struct batch {
    const char *in; /* the lowest address of the first line */
    char *out;
    int64_t in_pitch, out_pitch; /* bytes from one line to the next */
    int64_t lines, length, channels;
    /* This many lines that lie end to end share a lane, so that together they fill whole patches.
     */
    int64_t joined;
    const char *next_in, *next_out; /* as many bytes as the batch has are prefetched from these */
    bool prefetches;
    bool backward, exclusive;
} batch;

/* Hides a pointer's value from gcc, which would keep one for each line and run out of registers. */
#define HIDE(pointer) __asm__("" : "+r"(pointer))

/* Transposes each segment of the vectors as a square. */
INLINE void transpose_squares(vu8 *patch, int size) {
    const int side = SEGMENT_BYTES / size;
    seg_zip_rounds(patch, side, size, __builtin_ctz(side));
}

/* Vector k of the patch gets element k of each line. */
INLINE void load_patch(vu8 *patch, const char *from, int64_t pitch, int size) {
    const int side = SEGMENT_BYTES / size;
    UNROLL
    for (int k = 0; k < side; k++, from += pitch) {
        if (!__builtin_constant_p(pitch))
            HIDE(from);
        const char *lines[SEGMENTS];
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            lines[part] = from + part * side * pitch;
        patch[k] = seg_load_strided(lines);
    }
    transpose_squares(patch, size);
}

INLINE void store_patch(char *to, int64_t pitch, vu8 *patch, int size) {
    const int side = SEGMENT_BYTES / size;
    transpose_squares(patch, size);
    UNROLL
    for (int k = 0; k < side; k++, to += pitch) {
        HIDE(to);
        segment parts[SEGMENTS];
        seg_split(parts, patch[k]);
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            seg_store(to + part * side * pitch, parts[part]);
    }
}

#endif
