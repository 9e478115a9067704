/* Transposes in register tiles. Width is measured along the input's rows (x), and height along the
 * output's (y). The body of a block is covered by full tiles, which read whole vectors and write
 * whole cache lines. Its edges get tiles that are only a segment (16 bytes) wide or high:
 *
 *                 segment       vector     vector     segment
 *               +---------+------------+------------+---------+
 *     segment   |  SMALL  |    WIDE    |    WIDE    |  SMALL  |
 *               +---------+------------+------------+---------+
 *     cache     |  TALL   |    FULL    |    FULL    |  TALL   |
 *     line      |         |            |            |         |
 *               +---------+------------+------------+---------+
 *     segment   |  SMALL  |    WIDE    |    WIDE    |  SMALL  |
 *               +---------+------------+------------+---------+
 *
 * A tile is transposed in two steps. First each band of rows is transposed within its segments, and
 * then whole segments change places. For 4-byte elements on AVX2, with input rows a to h:
 *
 *     loaded                     within segments            whole segments
 *     [a0 a1 a2 a3|a4 a5 a6 a7]  [a0 b0 c0 d0|a4 b4 c4 d4]  [a0 b0 c0 d0|e0 f0 g0 h0]  output row 0
 *     ... rows b, c, d           ...                        ...
 *     [e0 e1 e2 e3|e4 e5 e6 e7]  [e0 f0 g0 h0|e4 f4 g4 h4]  [a4 b4 c4 d4|e4 f4 g4 h4]  output row 4
 *     ... rows f, g, h           ...                        ... */
#include "core/arith.h"
#include "lookahead.h"
#include "scalar.h"
#include "weave.h"

/* A band is as many input rows as a segment has elements. */
enum { BANDS = OM_CACHE_LINE / SEGMENT_BYTES, LINE_VECTORS = OM_CACHE_LINE / VEC_BYTES };

typedef enum tile_shape { FULL, TALL, WIDE, SMALL } tile_shape;

typedef struct tile {
    const char *in;
    char *out;
    const int64_t *in_rows, *out_rows;
    om_lookahead *ahead;
} tile;

/* Loads a vector from each row of a band, and transposes within segments. */
INLINE void load_band(vu8 *v, tile at, int band, int size) {
    const int length = SEGMENT_BYTES / size;
    UNROLL
    for (int row = 0; row < length; row++) {
        v[row] = vec_load(at.in + at.in_rows[band * length + row]);
        weave_in(v, row, length, size);
    }
    finish_interleave(v, length, size);
}

/* The same with one segment from each row. Segment k of the vectors holds band first + k * spacing.
 */
INLINE void gather_bands(vu8 *v, tile at, int first, int spacing, int size) {
    const int length = SEGMENT_BYTES / size;
    UNROLL
    for (int row = 0; row < length; row++) {
        segment parts[SEGMENTS];
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            parts[part] = seg_load(at.in + at.in_rows[(first + part * spacing) * length + row]);
        v[row] = seg_join(parts);
        weave_in(v, row, length, size);
    }
    finish_interleave(v, length, size);
}

/* Stores vector `index` of each array, which together make a cache line. */
INLINE void store_line(char *to, vu8 (*v)[SEGMENT_BYTES], int index, bool stream) {
    OM_ASSERT(!stream || (uintptr_t)to % OM_CACHE_LINE == 0);
    UNROLL
    for (int k = 0; k < LINE_VECTORS; k++) {
        if (stream)
            vec_stream(to + k * VEC_BYTES, v[k][index]);
        else
            vec_store(to + k * VEC_BYTES, v[k][index]);
    }
}

INLINE void full_tile(tile at, int size, bool stream) {
    const int length = SEGMENT_BYTES / size;
    vu8 bands[BANDS][SEGMENT_BYTES];
    /* Tiles of small elements have many rows, and would stall if they prefetched all at once. */
    const int bands_per_step = size < BANDS ? size : BANDS;
    UNROLL
    for (int band = 0; band < BANDS; band++) {
        if (band % bands_per_step == 0)
            look_ahead(at.ahead, bands_per_step * length * VEC_BYTES);
        load_band(bands[band], at, band, size);
    }
    UNROLL
    for (int row = 0; row < length; row++) {
        vu8 squares[LINE_VECTORS][SEGMENT_BYTES];
        UNROLL
        for (int k = 0; k < LINE_VECTORS; k++) {
            UNROLL
            for (int part = 0; part < SEGMENTS; part++)
                squares[k][part] = bands[k * SEGMENTS + part][row];
            seg_transpose(squares[k]);
        }
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            store_line(at.out + at.out_rows[part * length + row], squares, part, stream);
    }
}

/* One tile of large elements is too little work for an iteration, so that takes a cache line's
 * width. */
INLINE int full_tiles_per_step(int size) {
    return size >= 8 ? LINE_VECTORS : 1;
}

INLINE void full_tiles(tile at, int64_t columns_left, int size, bool stream) {
    const int width = VEC_BYTES / size;
    UNROLL
    for (int k = 0; k < full_tiles_per_step(size); k++) {
        if (k == 0 || k * width < columns_left)
            full_tile((tile){at.in + k * VEC_BYTES, at.out, at.in_rows, at.out_rows + k * width,
                             at.ahead},
                      size, stream);
    }
}

/* Leaves out the columns before `first`, and with them the shuffles that only they need. */
INLINE void tall_tile(tile at, int size, int first, bool stream) {
    vu8 v[LINE_VECTORS][SEGMENT_BYTES];
    const int length = SEGMENT_BYTES / size;
    const bool by_lines = stream || size > 1; /* a whole line of bytes needs too many registers */
    look_ahead(at.ahead, OM_CACHE_LINE * (length - first));
    UNROLL
    for (int k = 0; k < LINE_VECTORS; k++) {
        gather_bands(v[k], at, k * SEGMENTS, 1, size);
        UNROLL
        for (int row = first; row < length; row++)
            if (!by_lines)
                vec_store(at.out + at.out_rows[row] + k * VEC_BYTES, v[k][row]);
    }
    if (!by_lines)
        return;
    UNROLL
    for (int row = first; row < length; row++)
        store_line(at.out + at.out_rows[row], v, row, stream);
}

/* A WIDE or SMALL tile: one band, `segments` wide. */
INLINE void flat_tile(tile at, int size, int segments) {
    const int length = SEGMENT_BYTES / size;
    vu8 v[SEGMENT_BYTES];
    look_ahead(at.ahead, segments * length * SEGMENT_BYTES);
    if (segments == SEGMENTS)
        load_band(v, at, 0, size);
    else
        gather_bands(v, at, 0, 0, size);
    UNROLL
    for (int row = 0; row < length; row++) {
        segment parts[SEGMENTS];
        seg_split(parts, v[row]);
        UNROLL
        for (int part = 0; part < segments; part++)
            seg_store(at.out + at.out_rows[part * length + row], parts[part]);
    }
}

typedef struct span {
    int64_t begin, end;
} span;

/* Steps through a span. At its end, goes back to the beginning and returns false. */
INLINE bool advance(int64_t *at, span over, int step) {
    *at += step;
    if (*at < over.end)
        return true;
    *at = over.begin;
    return false;
}

/* Covers a part of the block with tiles. A tile that would stick out of the block moves back and
 * overlaps its neighbour. Both loop orders share one loop, so that the tile's code exists once. */
INLINE void sweep_matrix(om_block block, span xs, span ys, int size, tile_shape shape,
                         bool stream) {
    const int width = (shape == FULL || shape == WIDE ? VEC_BYTES : SEGMENT_BYTES) / size;
    const int x_step = shape == FULL ? width * full_tiles_per_step(size) : width;
    const int height = (shape == FULL || shape == TALL ? OM_CACHE_LINE : SEGMENT_BYTES) / size;
    for (int64_t next_x = xs.begin, next_y = ys.begin;;) {
        const int64_t x =
            shape == FULL || shape == WIDE ? next_x : om_min(next_x, block.width - width);
        const int64_t y =
            shape == FULL || shape == TALL ? next_y : om_min(next_y, block.height - height);
        tile at = {block.in + x * size, block.out + y * size, block.in_rows + y, block.out_rows + x,
                   block.ahead};
        /* Hidden from the optimiser, which would hoist and spill an address for each row. */
        __asm__ volatile("" : "+r"(at.in), "+r"(at.out), "+r"(at.in_rows), "+r"(at.out_rows));
        if (shape == FULL)
            full_tiles(at, xs.end - x, size, stream);
        else if (shape == TALL && size <= 2 && next_x - x >= width / 2)
            tall_tile(at, size, width / 2, stream);
        else if (shape == TALL)
            tall_tile(at, size, 0, stream);
        else
            flat_tile(at, size, width * size / SEGMENT_BYTES);
        /* The inner loop advances. If it has wrapped round, the outer one does. */
        if (block.across) {
            if (!advance(&next_x, xs, x_step) && !advance(&next_y, ys, height))
                return;
        } else {
            if (!advance(&next_y, ys, height) && !advance(&next_x, xs, x_step))
                return;
        }
    }
}

INLINE void sweep(const om_block *block, span xs, span ys, int size, tile_shape shape,
                  bool stream) {
    if (xs.begin < xs.end && ys.begin < ys.end)
        for (int64_t copy = 0; copy < block->copies; copy++)
            sweep_matrix(copy_of(block, copy), xs, ys, size, shape, stream);
}

/* The part of a side that whole tiles cover. If the side is long, they start at an aligned address.
 */
INLINE span body_of(const char *row, int64_t length, int size, int tile_bytes, bool must_align) {
    const int step = tile_bytes / size;
    const bool align = must_align || length >= 8 * step;
    const int64_t begin = align ? om_min(om_steps_to_line(row, size) % step, length) : 0;
    return (span){begin, begin + (length - begin) / step * step};
}

INLINE span edge_of(span body, int64_t length, bool after) {
    return after ? (span){body.end, length} : (span){0, body.begin};
}

INLINE void transpose_block(const om_block *block, int size) {
    const int64_t width = block->width, height = block->height;
    if (om_min(width, height) * size < SEGMENT_BYTES) {
        move_singly(block);
        return;
    }
    OM_ASSERT(has_dense_rows(block, size));
    const bool stream = block->stream;
    const span xs = body_of(block->in + block->in_rows[0], width, size, VEC_BYTES, false);
    const span ys = body_of(block->out + block->out_rows[0], height, size, OM_CACHE_LINE, stream);
    if (stream)
        sweep(block, xs, ys, size, FULL, true);
    else
        sweep(block, xs, ys, size, FULL, false);
    _Pragma("GCC unroll 1") for (int side = 0; side < 2; side++) {
        const span edge_x = edge_of(xs, width, side), edge_y = edge_of(ys, height, side);
        sweep(block, xs, edge_y, size, WIDE, false);
        if (edge_x.begin == edge_x.end)
            continue;
        if (stream)
            sweep(block, edge_x, ys, size, TALL, true);
        else
            sweep(block, edge_x, ys, size, TALL, false);
        _Pragma("GCC unroll 1") for (int corner = 0; corner < 2; corner++)
            sweep(block, edge_x, edge_of(ys, height, corner), size, SMALL, false);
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
    .vector_bytes = VEC_BYTES,
    .transpose = {transpose_1, transpose_2, transpose_4, transpose_8, transpose_16}};
