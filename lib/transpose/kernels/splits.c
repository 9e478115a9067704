/* Deinterleaves pixels into one row per channel:  RGB RGB RGB RGB  ->  RRRR GGGG BBBB */
#include "narrow.h"

/* Loads as many pixels as a vector has lanes, as one vector per channel. */
INLINE void load_channels(vu8 *v, const char *pixels, int channels, int size) {
    if (channels * size != SEGMENT_BYTES) {
        UNROLL
        for (int k = 0; k < channels; k++)
            v[k] = vec_load(pixels + k * VEC_BYTES);
        regroup(v, channels, false);
        deinterleave(v, channels, size);
        return;
    }
    /* Each segment holds a square. Interleaving transposes that too, and needs fewer registers. */
    UNROLL
    for (int k = 0; k < channels; k++) {
        segment parts[SEGMENTS];
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            parts[part] = seg_load(pixels + (part * channels + k) * SEGMENT_BYTES);
        v[k] = seg_join(parts);
        weave_in(v, k, channels, size);
    }
    finish_interleave(v, channels, size);
}

INLINE void split_matrix(om_block block, int channels, int size) {
    const int step = VEC_BYTES / size;
    const int64_t last = block.height - step;
    const char *in = block.in + block.in_rows[0];
    char *rows[MAX_WEAVE];
    UNROLL
    for (int k = 0; k < channels; k++)
        rows[k] = block.out + block.out_rows[k];
    const int64_t aligned =
        gains_by_aligning(last, step) ? om_steps_to_line(rows[0], size) % step : 0;
    for (int64_t y = 0;; y = next_stretch(y, aligned, last, step)) {
        const int64_t end = begin_stretch(&block, y, aligned, last, channels, size);
        do {
            vu8 v[MAX_WEAVE];
            load_channels(v, in + y * channels * size, channels, size);
            UNROLL
            for (int k = 0; k < channels; k++)
                vec_store(rows[k] + y * size, v[k]);
        } while ((y += step) < end);
        if (y == block.height)
            return;
    }
}

INLINE void split_block(const om_block *block, int channels, int size) {
    OM_ASSERT(has_dense_rows(block, size) && block->width == channels);
    if (block->height * size < VEC_BYTES)
        move_singly(block);
    else
        for (int64_t copy = 0; copy < block->copies; copy++)
            split_matrix(copy_of(block, copy), channels, size);
}

#define DEFINE_SPLIT(log, channels)                               \
    static void split_##log##_##channels(const om_block *block) { \
        split_block(block, channels, 1 << (log));                 \
    }
EACH_PIXEL(DEFINE_SPLIT)

/* Tiles do better with many channels that fill whole vectors. */
#define IS_NARROW(log, channels) ((channels) <= 8 || ((channels) << (log)) % VEC_BYTES)
#define ENTRY(log, channels) \
    [log][channels] =        \
        IS_NARROW(log, channels) ? IF_FAST(log, channels, split_##log##_##channels) : NULL,
const om_narrow_kernels OM_PER_ISA(om_transpose_splits) = {.by_size = {EACH_PIXEL(ENTRY)}};
