/* Transposes in register tiles. A side of a tile is one vector long or one segment long: squares
 * fill the body of a block, and the thinner shapes its edges. */
#include "core/arith.h"
#include "scalar.h"
#include "weave.h"

typedef enum tile_shape { SQUARE, STREAMED_SQUARE, TALL, WIDE, SMALL } tile_shape;

typedef struct tile {
    const char *in;
    char *out;
    const int64_t *in_rows, *out_rows;
    int64_t in_ahead, out_ahead;
} tile;

INLINE void prefetch(const char *address, int64_t ahead) {
    __builtin_prefetch((const void *)((uintptr_t)address + (uintptr_t)ahead));
}

/* Loads one vector from each of a segment's length of rows, and transposes within segments. */
INLINE void load_band(vu8 *band, tile at, int first_row, int size) {
    const int length = SEGMENT_BYTES / size;
    UNROLL
    for (int row = 0; row < length; row++) {
        const char *from = at.in + at.in_rows[first_row + row];
        band[row] = vec_load(from);
        prefetch(from, at.in_ahead);
    }
    interleave(band, length, size);
}

INLINE void square_tile(tile at, int size, bool stream) {
    const int length = SEGMENT_BYTES / size;
    vu8 bands[SEGMENTS][SEGMENT_BYTES];
    UNROLL
    for (int band = 0; band < SEGMENTS; band++)
        load_band(bands[band], at, band * length, size);
    UNROLL
    for (int row = 0; row < length; row++) {
        vu8 square[SEGMENTS];
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            square[part] = bands[part][row];
        seg_transpose(square);
        UNROLL
        for (int part = 0; part < SEGMENTS; part++) {
            char *to = at.out + at.out_rows[part * length + row];
            if (stream) {
                vec_stream(to, square[part]);
            } else {
                vec_store(to, square[part]);
                prefetch(to, at.out_ahead);
            }
        }
    }
}

INLINE void wide_tile(tile at, int size) {
    const int length = SEGMENT_BYTES / size;
    vu8 band[SEGMENT_BYTES];
    load_band(band, at, 0, size);
    UNROLL
    for (int row = 0; row < length; row++) {
        segment parts[SEGMENTS];
        seg_split(parts, band[row]);
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            seg_store(at.out + at.out_rows[part * length + row], parts[part]);
    }
}

/* One segment wide, and `tall` or else one segment high. */
INLINE void narrow_tile(tile at, int size, bool tall) {
    const int length = SEGMENT_BYTES / size;
    vu8 band[SEGMENT_BYTES];
    segment parts[SEGMENTS];
    UNROLL
    for (int row = 0; row < length; row++) {
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            parts[part] = seg_load(at.in + at.in_rows[(tall ? part * length : 0) + row]);
        band[row] = seg_join(parts);
    }
    interleave(band, length, size);
    UNROLL
    for (int row = 0; row < length; row++) {
        char *to = at.out + at.out_rows[row];
        seg_split(parts, band[row]);
        if (tall) {
            vec_store(to, band[row]);
            prefetch(to, at.out_ahead);
        } else {
            seg_store(to, parts[0]);
        }
    }
}

typedef struct span {
    int64_t begin, end;
} span;

/* Covers a part of the block with tiles. One that would stick out moves back over its neighbour. */
INLINE void sweep(const om_block *given, span xs, span ys, int size, tile_shape shape) {
    const om_block block = *given; /* or each store, which might alias it, would force reloads */
    const int width = (shape == TALL || shape == SMALL ? SEGMENT_BYTES : VEC_BYTES) / size;
    const int height = (shape == WIDE || shape == SMALL ? SEGMENT_BYTES : VEC_BYTES) / size;
    for (int64_t next_x = xs.begin; next_x < xs.end; next_x += width) {
        const int64_t x = om_min(next_x, block.width - width);
        for (int64_t next_y = ys.begin; next_y < ys.end; next_y += height) {
            const int64_t y = om_min(next_y, block.height - height);
            const tile at = {block.in + x * size, block.out + y * size, block.in_rows + y,
                             block.out_rows + x,  block.in_ahead,       block.out_ahead};
            if (shape == SQUARE || shape == STREAMED_SQUARE)
                square_tile(at, size, shape == STREAMED_SQUARE);
            else if (shape == WIDE)
                wide_tile(at, size);
            else
                narrow_tile(at, size, shape == TALL);
        }
    }
}

/* The part of a side that whole vectors cover. On a long side they start at a vector boundary. */
INLINE span body_of(const char *row, int64_t length, int size, bool always_align) {
    const int vector = VEC_BYTES / size;
    const bool align = always_align || length >= 8 * vector;
    const int64_t begin = align ? om_min(om_steps_to_line(row, size) % vector, length) : 0;
    return (span){begin, begin + (length - begin) / vector * vector};
}

INLINE void transpose_block(const om_block *block, int size) {
    const span all_x = {0, block->width}, all_y = {0, block->height};
    if (om_min(block->width, block->height) * size < SEGMENT_BYTES) {
        move_singly(block);
        return;
    }
    const span xs = body_of(block->in + block->in_rows[0], block->width, size, false);
    const span ys = body_of(block->out + block->out_rows[0], block->height, size, block->stream);
    if (VEC_BYTES == OM_CACHE_LINE && block->stream)
        sweep(block, xs, ys, size, STREAMED_SQUARE);
    else
        sweep(block, xs, ys, size, SQUARE);
    _Pragma("GCC unroll 1") for (int after = 0; after < 2; after++) {
        const span edge_x = after ? (span){xs.end, all_x.end} : (span){0, xs.begin};
        const span edge_y = after ? (span){ys.end, all_y.end} : (span){0, ys.begin};
        if (edge_y.begin < edge_y.end)
            sweep(block, xs, edge_y, size, WIDE);
        if (block->height * size >= VEC_BYTES)
            sweep(block, edge_x, all_y, size, TALL);
        else
            sweep(block, edge_x, all_y, size, SMALL);
    }
}

#define DEFINE_TRANSPOSE(size)                            \
    static void transpose_##size(const om_block *block) { \
        transpose_block(block, size);                     \
    }
DEFINE_TRANSPOSE(1)
DEFINE_TRANSPOSE(2)
DEFINE_TRANSPOSE(4)
DEFINE_TRANSPOSE(8)
DEFINE_TRANSPOSE(16)

const om_tile_kernels OM_PER_ISA(om_transpose_tiles) = {
    VEC_BYTES, {transpose_1, transpose_2, transpose_4, transpose_8, transpose_16}};
