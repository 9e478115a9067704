/* Transposes elements of 3, 5, 6 or 7 bytes, such as RGB pixels. A byte shuffle pads them to a
 * power of two, they go through an ordinary tile, and another shuffle takes the padding out:
 *
 *     [RGB RGB RGB RGB ....]  ->  [RGB. RGB. RGB. RGB.]  ->  tile  ->  [RGB RGB RGB RGB ....]
 *
 * Each load and store is a whole segment, and so passes its last element. The next tile of the
 * strip overwrites the excess. The block's last columns and rows are moved singly. */
#ifndef OM_TRANSPOSE_PADDED_H
#define OM_TRANSPOSE_PADDED_H

#include "core/arith.h"
#include "tile_shapes.h"

enum { SWEEP_ROWS = 32, OUTPUT_LEAD = 16 /* columns */ };

typedef struct padding {
    vu8 add, remove;
} padding;

INLINE padding padding_of(int size, int padded) {
    const vu8 at = byte_positions();
    vu8 elements = {0}; /* at / size, without a division */
    for (int start = size; start < SEGMENT_BYTES; start += size)
        elements -= (vu8)(at >= (uint8_t)start);
    const uint8_t added = (uint8_t)(padded - size);
    return (padding){at - at / (uint8_t)padded * added,
                     (at + elements * added) & (SEGMENT_BYTES - 1)};
}

/* A tall tile. */
INLINE void padded_tile(const char *in, const int64_t *in_rows, char *const *out, int64_t offset,
                        int64_t size, padding by, int padded) {
    const int length = SEGMENT_BYTES / padded;
    vu8 v[SEGMENT_BYTES];
    UNROLL
    for (int row = 0; row < length; row++) {
        const char *parts[SEGMENTS];
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            parts[part] = in + in_rows[part * length + row];
        v[row] = seg_shuffle(seg_load_strided(parts), by.add);
        weave_in(v, row, length, padded);
    }
    finish_interleave(v, length, padded);
    UNROLL
    for (int row = 0; row < length; row++) {
        segment parts[SEGMENTS];
        seg_split(parts, seg_shuffle(v[row], by.remove));
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            seg_store(out[row] + offset + part * length * size, parts[part]);
    }
}

/* The line in which the bytes start came with the sweep before. */
INLINE void prefetch_output(const om_block *block, const matrix *of, int64_t x, span bytes,
                            int count) {
    for (int64_t done = bytes.begin; done < bytes.end; done += OM_CACHE_LINE)
        prefetch_rows(output_at(block, of, x, 0, 1, LISTED), done + OM_CACHE_LINE - 1, count,
                      LISTED);
}

INLINE void move_padded(const om_block *block, const matrix *of, int64_t width, int64_t height,
                        padding by, int padded) {
    const int length = SEGMENT_BYTES / padded, lanes = VEC_BYTES / padded;
    const int64_t size = block->size, *in_rows = block->in_rows;
    for (int64_t top = 0; top < height; top += SWEEP_ROWS) {
        const int64_t bottom = om_min(top + SWEEP_ROWS, height);
        for (int64_t x = 0; x < width; x += length) {
            const char *in = of->in + x * size;
            char *out[SEGMENT_BYTES];
            look_ahead(block->ahead, (bottom - top) * length * size);
            if (block->prefetches_output && x + OUTPUT_LEAD < width)
                prefetch_output(block, of, x + OUTPUT_LEAD, (span){top * size, bottom * size},
                                length);
            UNROLL
            for (int row = 0; row < length; row++)
                out[row] = of->out + block->out_rows[x + row];
            for (int64_t y = top; y < bottom; y += lanes)
                padded_tile(in, in_rows + y, out, y * size, size, by, padded);
        }
    }
}

INLINE void transpose_padded(const om_block *block, int padded) {
    OM_ASSERT(has_dense_rows(block, block->size) && 2 * block->size > padded);
    const int length = SEGMENT_BYTES / padded, lanes = VEC_BYTES / padded;
    const int64_t size = block->size, excess = om_ceil_div(SEGMENT_BYTES, size) - length;
    const int64_t width = om_max(block->width - excess, 0) & -length;
    const int64_t height = om_max(block->height - excess, 0) & -lanes;
    const padding by = padding_of((int)size, padded);
    for (matrix one = first_matrix(block, LISTED); one.left > 0; next_matrix(&one, block))
        move_padded(block, &one, width, height, by, padded);
    om_block right = *block, bottom = *block;
    right.in += width * size;
    right.out_rows += width;
    right.width -= width;
    move_singly(&right);
    bottom.in_rows += height;
    bottom.out += height * size;
    bottom.width = width;
    bottom.height -= height;
    move_singly(&bottom);
}

#endif
