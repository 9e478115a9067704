/* Transposes of matrices that are narrower than a vector. */
#ifndef OM_QUANT_KERNELS_NARROW_TILES_H
#define OM_QUANT_KERNELS_NARROW_TILES_H

#include "core/arith.h"
#include "quant/kernels.h"
#include "simd/segments.h"

typedef VECTOR_OF(uint32_t, 4) segment_words;
typedef VECTOR_OF(uint64_t, 2) segment_halves;

/* seg_zip for a single segment. */
INLINE segment zip(segment a, segment b, int size, bool high) {
    const segment_words x = (segment_words)a, y = (segment_words)b;
    if (size == 4)
        return (segment)(high ? __builtin_shufflevector(x, y, 2, 6, 3, 7)
                              : __builtin_shufflevector(x, y, 0, 4, 1, 5));
    return high ? __builtin_shufflevector(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14,
                                          30, 15, 31)
                : __builtin_shufflevector(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7,
                                          23);
}

/* Transposes 8 x 8 bytes or 4 x 4 words, either of which fills four segments. */
INLINE void transpose_narrow(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                             int size) {
    segment rows[4];
    UNROLL
    for (int k = 0; k < 4; k++) {
        if (size == 4) {
            memcpy(&rows[k], from + k * from_pitch, sizeof(segment));
        } else {
            uint64_t upper, lower;
            memcpy(&upper, from + k * from_pitch, sizeof upper);
            memcpy(&lower, from + (k + 4) * from_pitch, sizeof lower);
            rows[k] =
                zip((segment)(segment_halves){upper}, (segment)(segment_halves){lower}, 1, false);
        }
    }
    UNROLL
    for (int round = 0; round < 2; round++) {
        const segment a = rows[0], b = rows[1], c = rows[2], d = rows[3];
        rows[0] = zip(a, c, size, false);
        rows[1] = zip(a, c, size, true);
        rows[2] = zip(b, d, size, false);
        rows[3] = zip(b, d, size, true);
    }
    /* The kernel loads this at once, and a load that spans two recent stores would stall. */
    if (size == 1 && to_pitch == 8) {
        UNROLL
        for (int k = 0; k < 4; k += SEGMENTS)
            vec_store(to + k * SEGMENT_BYTES, seg_join(rows + k));
        return;
    }
    UNROLL
    for (int k = 0; k < 4; k++) {
        if (size == 4) {
            memcpy(to + k * to_pitch, &rows[k], sizeof(segment));
        } else {
            const uint64_t even = ((segment_halves)rows[k])[0], odd = ((segment_halves)rows[k])[1];
            memcpy(to + 2 * k * to_pitch, &even, sizeof even);
            memcpy(to + (2 * k + 1) * to_pitch, &odd, sizeof odd);
        }
    }
}

/* At the edges, tiles overlap their neighbours. */
INLINE void transpose_narrow_tiles(quant_transpose_job job, int size) {
    OM_ASSERT(om_min(job.rows, job.columns) >= QUANT_MIN_TRANSPOSED_SIDE && job.step == 1);
    const int side = size == 1 ? 8 : 4;
    for (int64_t down = 0; down < job.rows; down += side) {
        const int64_t row = om_min(down, job.rows - side);
        for (int64_t across = 0; across < job.columns; across += side) {
            const int64_t column = om_min(across, job.columns - side);
            transpose_narrow(job.to + column * job.to_pitch + row * size, job.to_pitch,
                             job.from + row * job.from_pitch + column * size, job.from_pitch, size);
        }
    }
}

#endif
