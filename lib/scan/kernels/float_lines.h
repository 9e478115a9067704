/* The loop for short float32 lines of one channel. It takes a vector from each of eight lines, and
 * transposes, adds and transposes back in one pass.
 *
 * The transposed terms wait for one iteration in memory, since a conversion to float64 costs half
 * as much from there as from a register. If a line is no whole number of vectors, the first
 * overlaps the second. The terms that they share count as zeros in the first, and the second then
 * replaces their results:
 *
 *     element    0 1 2 3 4 5 6 7 8 9 . . . . . . . . .
 *                [x x x 0 0 0 0 0]
 *                      [x x x x x x x x][x x x x x x x x]
 */
#ifndef OM_SCAN_KERNELS_FLOAT_LINES_H
#define OM_SCAN_KERNELS_FLOAT_LINES_H

#include "scan/kernels/patches.h"

enum {
    SQUARE = SEGMENT_BYTES / sizeof(float), /* lines, and elements, in a transposed square */
    SQUARES = SCAN_FLOAT_LINES / SQUARE,
    SQUARE_PARTS = SQUARE / LANES64, /* the registers for one float64 from each line of a square */
};

/* Segment s of vector k has element SQUARE * s + k of each line. */
typedef struct float_squares {
    vu8 of[SQUARES][SQUARE];
} float_squares;

INLINE void load_squares(float_squares *to, const char *from, int64_t pitch, vu8 keep) {
    UNROLL
    for (int square = 0; square < SQUARES; square++) {
        vu8 patch[SQUARE];
        UNROLL
        for (int k = 0; k < SQUARE; k++, from += pitch) {
            HIDE(from);
            patch[k] = vec_load_once(from) & keep;
        }
        transpose_squares(patch, sizeof(float));
        UNROLL
        for (int k = 0; k < SQUARE; k++)
            to->of[square][k] = patch[k];
    }
}

/* Adds one term of each line of a square. */
INLINE segment add_segment(vf64 *sums, const char *terms, bool exclusive) {
    vf32_half results[SQUARE_PARTS];
    UNROLL
    for (int part = 0; part < SQUARE_PARTS; part++) {
        vf32_half floats;
        memcpy(&floats, terms + part * sizeof floats, sizeof floats);
        const vf64 before = sums[part];
        sums[part] += f64_from_f32(floats);
        results[part] = f32_from_f64(exclusive ? before : sums[part]);
    }
    return (segment)__builtin_shufflevector(results[0], results[SQUARE_PARTS - 1], 0, 1, 2, 3);
}

INLINE void scan_squares(char *to, int64_t pitch, const float_squares *terms, octet *sums,
                         bool backward, bool exclusive) {
    segment results[SQUARES][SQUARE][SEGMENTS];
    vu8 patch[SQUARES][SQUARE];
    UNROLL
    for (int done = 0; done < LANES32; done++) {
        const int element = backward ? LANES32 - 1 - done : done;
        const int k = element % SQUARE, part = element / SQUARE;
        UNROLL
        for (int square = 0; square < SQUARES; square++) {
            results[square][k][part] =
                add_segment(sums->part + square * SQUARE_PARTS,
                            (const char *)&terms->of[square][k] + part * SEGMENT_BYTES, exclusive);
            if (done >= LANES32 - SQUARE)
                patch[square][k] = seg_join(results[square][k]);
        }
    }
    UNROLL
    for (int square = 0; square < SQUARES; square++) {
        transpose_squares(patch[square], sizeof(float));
        UNROLL
        for (int k = 0; k < SQUARE; k++, to += pitch) {
            HIDE(to);
            vec_store(to, patch[square][k]);
        }
    }
}

INLINE void scan_float_lines(batch b, bool backward, bool exclusive) {
    const int size = sizeof(float), way = backward ? -1 : 1;
    const int head = (int)((b.length - 1) % LANES32) + 1;
    const int64_t first = backward ? (b.length - LANES32) * size : 0;
    const int64_t last = (b.length - LANES32) * size - first;
    vi32 in_head = {0};
    UNROLL
    for (int lane = 0; lane < LANES32; lane++)
        in_head[lane] = backward ? LANES32 - 1 - lane : lane;
    in_head = in_head < head;

    float_squares slots[2], *now = slots, *next = slots + 1;
    load_squares(now, b.in + first, b.in_pitch, (vu8)in_head);
    for (; b.lines > 0; b.lines -= SCAN_FLOAT_LINES) {
        octet sums = {0};
        for (int64_t at = first, step = head * size;; at += way * step, step = VEC_BYTES) {
            UNROLL
            for (int k = 0; k < (int)sizeof *now; k += OM_CACHE_LINE) {
                __builtin_prefetch(b.next_in + k, 0, 2);
                __builtin_prefetch(b.next_out + k, 0, 2);
            }
            b.next_in += step * SCAN_FLOAT_LINES;
            b.next_out += step * SCAN_FLOAT_LINES;
            if (at != last)
                load_squares(next, b.in + at + way * step, b.in_pitch, ~(vu8){0});
            else if (b.lines > SCAN_FLOAT_LINES)
                load_squares(next, b.in + SCAN_FLOAT_LINES * b.in_pitch + first, b.in_pitch,
                             (vu8)in_head);
            scan_squares(b.out + at, b.out_pitch, now, &sums, backward, exclusive);
            float_squares *const free = now;
            now = next;
            next = free;
            if (at == last)
                break;
        }
        b.in += SCAN_FLOAT_LINES * b.in_pitch;
        b.out += SCAN_FLOAT_LINES * b.out_pitch;
    }
}

#endif
