/* What splits and merges share. In one tensor a few channels are interleaved, as in RGBRGB...; the
 * channels of one position are called a pixel. That tensor is read or written as one run of whole
 * vectors, and its table of rows is not used. */
#ifndef OM_TRANSPOSE_NARROW_H
#define OM_TRANSPOSE_NARROW_H

#include "core/arith.h"
#include "lookahead.h"
#include "scalar.h"
#include "weave.h"

/* Transposes the segments of `count` vectors, which form a matrix of `columns` columns. */
INLINE vu8 transposed_segments(const vu8 *v, int count, int columns, int index) {
    const int rows = count * SEGMENTS / columns;
    int sources[SEGMENTS];
    UNROLL
    for (int part = 0; part < SEGMENTS; part++) {
        const int position = index * SEGMENTS + part;
        sources[part] = position % rows * columns + position / rows;
    }
    return seg_pick(v, sources);
}

/* weave.h works on each segment position separately, so each position must hold consecutive
 * segments of memory. This arranges that, or undoes it if `collect` is true. For three vectors on
 * AVX2, with the segments numbered in the order of memory:
 *
 *     [0 | 1] [2 | 3] [4 | 5]  ->  [0 | 3] [1 | 4] [2 | 5] */
INLINE void regroup(vu8 *v, int count, bool collect) {
    vu8 result[MAX_WEAVE];
    if (count % SEGMENTS) {
        UNROLL
        for (int k = 0; k < count; k++)
            result[k] = transposed_segments(v, count, collect ? SEGMENTS : count, k);
    } else {
        const int squares = count / SEGMENTS;
        UNROLL
        for (int k = 0; k < squares; k++) {
            vu8 square[SEGMENTS];
            UNROLL
            for (int part = 0; part < SEGMENTS; part++)
                square[part] = v[collect ? k * SEGMENTS + part : part * squares + k];
            seg_transpose(square);
            UNROLL
            for (int part = 0; part < SEGMENTS; part++)
                result[collect ? part * squares + k : k * SEGMENTS + part] = square[part];
        }
    }
    copy_vectors(v, result, count);
}

/* Whether a row whose last vector starts at `last` is long enough to pay for aligning its stores,
 * which takes one vector more. */
INLINE bool gains_by_aligning(int64_t last, int step) {
    return last >= 8 * step;
}

/* A row is moved in stretches of vectors that follow one another, so that the inner loop has
 * nothing else to do. The second vector starts at `aligned`, and the last one at `last`, so each of
 * those may overlap the one before it. This returns the bound for the starts of the stretch from
 * `at`, and does its share of the prefetching. */
INLINE int64_t begin_stretch(const om_block *block, int64_t at, int64_t aligned, int64_t last,
                             int channels, int size) {
    enum { PREFETCHED_STRETCH = 512 }; /* bytes */
    const int step = VEC_BYTES / size;
    int64_t end = at < aligned ? 1 : last + 1;
    if (__builtin_expect(block->ahead != NULL, 0)) {
        end = om_min(end, at + om_ceil_div(PREFETCHED_STRETCH, channels * VEC_BYTES) * step);
        look_ahead(block->ahead, om_round_up(end - at, step) * channels * size);
    }
    return end;
}

/* Where the next stretch starts, if the one before it covered the row up to `done`. */
INLINE int64_t next_stretch(int64_t done, int64_t aligned, int64_t last, int step) {
    return done - step < aligned ? aligned : om_min(done, last);
}

/* X(log2 of the element size, channels) for each kernel: all pixels shorter than a segment, which
 * tiles cannot move, and the common ones shorter than a cache line, on which tiles waste work. */
// clang-format off
#define EACH_PIXEL(X)                                                                         \
    X(0, 2) X(0, 3) X(0, 4) X(0, 5) X(0, 6) X(0, 7) X(0, 8) X(0, 9) X(0, 10) X(0, 11)         \
    X(0, 12) X(0, 13) X(0, 14) X(0, 15) X(0, 16) X(0, 32)                                     \
    X(1, 2) X(1, 3) X(1, 4) X(1, 5) X(1, 6) X(1, 7) X(1, 8) X(1, 10) X(1, 12) X(1, 16)        \
    X(2, 2) X(2, 3) X(2, 4) X(2, 5) X(2, 6) X(2, 7) X(2, 8) X(2, 12)                          \
    X(3, 2) X(3, 3) X(3, 4) X(3, 5) X(3, 6) X(3, 7)                                           \
    X(4, 2) X(4, 3)
// clang-format on

/* Odd counts of small elements need a byte shuffle to beat plain moves. */
#define IF_FAST(log, channels, kernel) \
    (VEC_HAS_BYTE_SHUFFLE || (log) > 1 || (channels) % 2 == 0 ? (kernel) : NULL)

#endif
