/* Interleaves one row per channel into pixels:  RRRR GGGG BBBB  ->  RGB RGB RGB RGB */
#include "narrow.h"

INLINE void merge_matrix(om_block block, int channels, int size) {
    const int step = VEC_BYTES / size;
    const int64_t last = block.width - step;
    char *out = block.out + block.out_rows[0];
    const char *rows[MAX_WEAVE];
    UNROLL
    for (int k = 0; k < channels; k++)
        rows[k] = block.in + block.in_rows[k];
    const int64_t aligned =
        gains_by_aligning(last, step) ? om_steps_to_line(out, channels * size) % step : 0;
    for (int64_t x = 0;; x = next_stretch(x, aligned, last, step)) {
        const int64_t end = begin_stretch(&block, x, aligned, last, channels, size);
        do {
            vu8 v[MAX_WEAVE];
            UNROLL
            for (int k = 0; k < channels; k++) {
                v[k] = vec_load(rows[k] + x * size);
                weave_in(v, k, channels, size);
            }
            finish_interleave(v, channels, size);
            regroup(v, channels, true);
            char *to = out + x * channels * size;
            if (block.stream && (uintptr_t)to % VEC_BYTES == 0) {
                UNROLL
                for (int k = 0; k < channels; k++)
                    vec_stream(to + k * VEC_BYTES, v[k]);
            } else {
                UNROLL
                for (int k = 0; k < channels; k++)
                    vec_store(to + k * VEC_BYTES, v[k]);
            }
        } while ((x += step) < end);
        if (x == block.width)
            return;
    }
}

INLINE void merge_block(const om_block *block, int channels, int size) {
    OM_ASSERT(has_dense_rows(block, size) && block->height == channels);
    if (block->width * size < VEC_BYTES)
        move_singly(block);
    else
        for (int64_t copy = 0; copy < block->copies; copy++)
            merge_matrix(copy_of(block, copy), channels, size);
}

/* Tiles write a row that is shorter than a cache line in overlapping parts, which is slow, so
 * merges also take those that need few shuffles. They take the common longer pixels too, because a
 * merge writes those in order, while tiles write to several at a time. */
// clang-format off
#define EACH_MERGED_PIXEL(X)                                                                  \
    EACH_PIXEL(X)                                                                             \
    X(0, 24) X(1, 20) X(1, 24) X(2, 9) X(2, 10) X(2, 11) X(2, 13) X(2, 14) X(2, 15) X(2, 16)  \
    X(3, 8) X(4, 4) X(4, 8) X(4, 16)
// clang-format on

#define DEFINE_MERGE(log, channels)                               \
    static void merge_##log##_##channels(const om_block *block) { \
        merge_block(block, channels, 1 << (log));                 \
    }
EACH_MERGED_PIXEL(DEFINE_MERGE)

/* Where a vector is a whole cache line, tiles are better for the longer pixels. They also are for
 * so many channels that they fill a vector and do not fit in the registers. */
#define IS_NARROW(log, channels) \
    (VEC_BYTES < OM_CACHE_LINE ? (channels) < 32 : (channels) << (log) < OM_CACHE_LINE)
#define ENTRY(log, channels) \
    [log][channels] =        \
        IS_NARROW(log, channels) ? IF_FAST(log, channels, merge_##log##_##channels) : NULL,
const om_narrow_kernels OM_PER_ISA(om_transpose_merges) = {.by_size = {EACH_MERGED_PIXEL(ENTRY)}};
