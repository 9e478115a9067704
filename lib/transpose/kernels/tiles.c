/* Transposes a block in register tiles. The block is crossed from left to right in sweeps. A sweep
 * is a row of strips, and a strip is a column of squares that are one cache line wide and high:
 *
 *     +---+---+---+-+        Each square uses up its lines of input and output at once. In a long
 *     | 1 | 3 | 5 |7|        sweep, every load and store moves by the same distance each time,
 *     | 2 | 4 | 6 | |        which the hardware's prefetchers can follow.
 *     +---+---+---+-+
 *     | 8 |10 |12 | |        The edges get thin tiles. They are moved in their turn, while the
 *     | 9 |11 |13 | |        lines that they share with the squares are still in L1.
 *     +---+---+---+-+ */
#include "core/arith.h"
#include "tile_shapes.h"

/* Between edges, squares are moved in parts that outweigh a call and that stay in L1. */
enum { STRIPS_PER_PART = 4, PART_BYTES = 8 << 10 };

typedef struct span {
    int64_t begin, end;
} span;

/* Covers any part of a block with thin tiles. One that would stick out of the block moves back, and
 * overlaps its neighbour. */
INLINE void move_thin_tiles(const om_block block, span xs, span ys, int size) {
    const int length = SEGMENT_BYTES / size, lanes = VEC_BYTES / size;
    const bool takes_wide = SEGMENTS > 1 && block.prefers_wide && xs.end - xs.begin > lanes / 2;
    const bool takes_tall = block.height >= lanes && !takes_wide;
    const int line = OM_CACHE_LINE / size;
    for (; size >= 4 && takes_tall && ys.end - ys.begin >= line; ys.begin += line) {
        look_ahead(block.ahead, (xs.end - xs.begin) * OM_CACHE_LINE);
        for (int64_t x = xs.begin; x < xs.end; x += length) {
            UNROLL /* one such tile is too little work for an iteration */
            for (int k = 0; k < LINE_VECTORS; k++)
                tall_tile(&block, om_min(x, block.width - length), ys.begin + k * lanes, size, 0);
        }
    }
    for (; ys.end - ys.begin > (SEGMENTS > 1 ? lanes / 2 : 0) && takes_tall; ys.begin += lanes) {
        const int64_t y = om_min(ys.begin, block.height - lanes);
        look_ahead(block.ahead, (xs.end - xs.begin) * VEC_BYTES);
        for (int64_t x = xs.begin; x < xs.end; x += length) {
            if (size <= 2 && block.width - x <= length / 2)
                tall_tile(&block, block.width - length, y, size, length / 2);
            else
                tall_tile(&block, om_min(x, block.width - length), y, size, 0);
        }
    }
    for (; SEGMENTS > 1 && ys.begin < ys.end; ys.begin += length) {
        const int64_t y = om_min(ys.begin, block.height - length);
        int64_t x = xs.begin;
        look_ahead(block.ahead, (xs.end - xs.begin) * SEGMENT_BYTES);
        for (; xs.end - x > lanes / 2 && block.width >= lanes; x += lanes)
            flat_tile(&block, om_min(x, block.width - lanes), y, size, SEGMENTS);
        for (; x < xs.end; x += length)
            flat_tile(&block, om_min(x, block.width - length), y, size, 1);
    }
}

INLINE void move_square(const om_block *block, int64_t x, int64_t end, int64_t y, int size,
                        manner how) {
    const int lanes = VEC_BYTES / size;
    if (size >= 4 && SEGMENTS > 1) { /* one such tile is too little work for an iteration */
        UNROLL
        for (int k = 0; k < LINE_VECTORS; k++)
            if (k == 0 || x + k * lanes < end)
                full_tile(block, x + k * lanes, y, size, how);
    } else {
        for (; x < end; x += lanes)
            full_tile(block, x, y, size, how);
    }
}

/* `ys` is whole cache lines, and `xs` whole vectors, so the last strip may be narrower. */
INLINE void move_squares(om_block block, span xs, span ys, int size, manner how) {
    const int line = OM_CACHE_LINE / size;
    const int strip = block.thin_strips ? om_max(line / 2, VEC_BYTES / size) : line;
    if (how == EVEN) {
        block.in += block.in_rows[0];
        block.out += block.out_rows[0];
    }
    for (int64_t top = ys.begin; top < ys.end; top += block.sweep) {
        const int64_t bottom = om_min(top + block.sweep, ys.end);
        for (int64_t x = xs.begin; x < xs.end; x += strip)
            for (int64_t y = top; y < bottom; y += line)
                move_square(&block, x, om_min(x + strip, xs.end), y, size, how);
    }
}

/* Moves the same part of each of the block's matrices. If there are several, they all fit in L1. */
typedef void part_fn(const om_block *block, span xs, span ys);

typedef struct matrix {
    const om_block *block;
    part_fn *squares, *thin;
} matrix;

/* Moves the rows `all` of some columns: those of `body` in squares, and the others in thin tiles.
 */
INLINE void move_columns(const matrix *of, span xs, span all, span body) {
    if (all.begin < body.begin)
        of->thin(of->block, xs, (span){all.begin, body.begin});
    of->squares(of->block, xs, body);
    if (all.end > body.end)
        of->thin(of->block, xs, (span){body.end, all.end});
}

/* The left or right edge. Ordinary stores that miss the cache would hold up a stream, so that
 * widens the edge to whole vectors, which can be streamed. */
INLINE void move_side(const matrix *of, span xs, span all, span body, int64_t lanes) {
    if (xs.begin == xs.end)
        return;
    const int64_t width = (xs.end - xs.begin + lanes - 1) & -lanes;
    const int64_t begin = om_min(xs.begin, of->block->width - width);
    if (of->block->stream)
        move_columns(of, (span){begin, begin + width}, all, body);
    else
        of->thin(of->block, xs, all);
}

/* The squares cover `xs` by `ys`. */
static void sweep_matrix(const matrix *of, span xs, span ys) {
    const om_block *block = of->block;
    const int shift = __builtin_ctzll(block->size);
    int64_t height = block->sweep;
    while (2 * height * block->width << shift <= PART_BYTES)
        height *= 2;
    for (int64_t top = ys.begin; top < ys.end; top += height) {
        const span body = {top, om_min(top + height, ys.end)};
        const span all = {top == ys.begin ? 0 : top, body.end == ys.end ? block->height : body.end};
        const bool has_edge = all.begin < body.begin || all.end > body.end;
        const int64_t step = has_edge ? STRIPS_PER_PART * OM_CACHE_LINE >> shift : xs.end;
        move_side(of, (span){0, xs.begin}, all, body, VEC_BYTES >> shift);
        for (int64_t x = xs.begin; x < xs.end; x += step)
            move_columns(of, (span){x, om_min(x + step, xs.end)}, all, body);
        move_side(of, (span){xs.end, block->width}, all, body, VEC_BYTES >> shift);
    }
}

/* The part of a side that full tiles cover. It starts on a cache line of `row`, if there is one. */
INLINE span body_of(int64_t length, const char *row, int size, int tile_bytes) {
    const int64_t begin = row ? om_min(om_steps_to_line(row, size), length) : 0;
    return (span){begin, begin + ((length - begin) & -(tile_bytes / size))};
}

INLINE void transpose_block(const om_block *block, int size, part_fn *const *squares,
                            part_fn *thin) {
    const int64_t width = block->width, height = block->height;
    if (om_min(width, height) * size < SEGMENT_BYTES) {
        move_singly(block);
        return;
    }
    OM_ASSERT(has_dense_rows(block, size) && block->sweep * size >= SEGMENT_BYTES);
    const bool align_y = block->stream || block->align_y;
    const span xs =
        body_of(width, block->align_x ? block->in + block->in_rows[0] : NULL, size, VEC_BYTES);
    const span ys =
        body_of(height, align_y ? block->out + block->out_rows[0] : NULL, size, OM_CACHE_LINE);
    const bool has_squares =
        xs.begin < xs.end && ys.begin < ys.end && block->sweep * size >= OM_CACHE_LINE;
    const bool is_even = block->in_pitch && block->out_pitch && !block->ahead;
    const manner how = block->stream ? STREAMED : is_even ? EVEN : LISTED;
    if (has_squares)
        sweep_matrix(&(matrix){block, squares[how], thin}, xs, ys);
    else
        thin(block, (span){0, width}, (span){0, height});
}

#define DEFINE_PART(name, function, ...)                                                  \
    __attribute__((noinline)) static void name(const om_block *block, span xs, span ys) { \
        for (int64_t copy = 0; copy < block->copies; copy++)                              \
            function(copy_of(block, copy), xs, ys, __VA_ARGS__);                          \
    }
#define DEFINE_TRANSPOSE(size)                                                             \
    DEFINE_PART(thin_##size, move_thin_tiles, size)                                        \
    DEFINE_PART(even_##size, move_squares, size, EVEN)                                     \
    DEFINE_PART(listed_##size, move_squares, size, LISTED)                                 \
    DEFINE_PART(streamed_##size, move_squares, size, STREAMED)                             \
    static void transpose_##size(const om_block *block) {                                  \
        static part_fn *const squares[] = {                                                \
            [EVEN] = even_##size, [LISTED] = listed_##size, [STREAMED] = streamed_##size}; \
        transpose_block(block, size, squares, thin_##size);                                \
    }
DEFINE_TRANSPOSE(1)
DEFINE_TRANSPOSE(2)
DEFINE_TRANSPOSE(4)
DEFINE_TRANSPOSE(8)
DEFINE_TRANSPOSE(16)

const om_tile_kernels OM_PER_ISA(om_transpose_tiles) = {
    .vector_bytes = VEC_BYTES,
    .transpose = {transpose_1, transpose_2, transpose_4, transpose_8, transpose_16}};
