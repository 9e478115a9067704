/* Transposes a block in register tiles. The largest tiles that suit it cover its body, in sweeps or
 * along diagonals. Thinner ones cover an edge where those would waste much work. */
#include "diagonals.h"
#include "padded.h"
#include "rolls.h"
#include "sweeps.h"

enum {
    FEW_TILES = 8,        /* along a side, so that half of one is worth saving */
    PART_BYTES = 8 << 10, /* this much of a block stays in L1 while its edges are moved */
};

/* The largest tiles that fit in 16 registers. Streaming stores need whole cache lines. */
INLINE shape body_tile(int size, manner how) {
    if (size >= 4)
        return (shape){OM_CACHE_LINE, OM_CACHE_LINE};
    if (how & STREAMED)
        return (shape){VEC_BYTES, OM_CACHE_LINE};
    return (shape){size == 1 ? SEGMENT_BYTES : VEC_BYTES, VEC_BYTES};
}

/* Moves the same part of each of the block's matrices. */
typedef void part_fn(const om_block *block, span xs, span ys);

typedef struct parts {
    part_fn *cached[2][2]; /* [whether it prefetches][whether rows are looked up] */
    part_fn *streamed[2], *diagonals;
    part_fn *tall[2]; /* a vector high, and a cache line high */
    part_fn *wide, *small;
} parts;

/* Where the tiles of a side end, if thinner ones are to do the rest. */
INLINE int64_t end_of_tiles(span side, int tile) {
    const int64_t length = side.end - side.begin, rest = length & (tile - 1);
    return length < FEW_TILES * tile && 2 * rest <= tile ? side.end - rest : side.end;
}

/* A span that is shorter than a tile grows, if there is no room for the tile to move back. */
INLINE span with_room(span side, int tile) {
    return (span){side.begin, om_max(side.end, tile)};
}

/* Covers any part of a block with the thin tiles that waste least. */
static void move_edge(const om_block *block, span xs, span ys, const parts *by) {
    const int shift = __builtin_ctzll(block->size);
    const int length = SEGMENT_BYTES >> shift, lanes = VEC_BYTES >> shift;
    const bool is_wide = SEGMENTS > 1 && block->width >= lanes && xs.end - xs.begin > lanes / 2;
    if (block->height >= lanes && !(is_wide && block->prefers_wide && !block->diagonal)) {
        const int64_t end = SEGMENTS > 1 ? end_of_tiles(ys, lanes) : ys.end;
        const bool is_high = (shift >= 2 || block->diagonal) &&
                             block->height << shift >= OM_CACHE_LINE &&
                             (end - ys.begin) << shift > OM_CACHE_LINE / 2;
        if (ys.begin < end)
            by->tall[is_high](
                block, with_room(xs, length),
                with_room((span){ys.begin, end}, is_high ? OM_CACHE_LINE >> shift : lanes));
        ys.begin = end;
    }
    if (ys.begin < ys.end)
        (is_wide ? by->wide : by->small)(block, with_room(xs, is_wide ? lanes : length),
                                         with_room(ys, length));
}

/* For output rows that follow one another, and fill more than half of a vector. Tall tiles store
 * whole vectors, whose excess the next row overwrites. That leaves only the last row. */
static void move_short_rows(const om_block *block, const parts *by) {
    const int64_t lanes = VEC_BYTES / block->size, last = block->width - 1;
    int64_t in_rows[VEC_BYTES];
    for (int64_t y = 0; y < lanes; y++)
        in_rows[y] = block->in_rows[om_min(y, block->height - 1)];
    om_block filled = *block;
    filled.in_rows = in_rows;
    by->tall[false](&filled, (span){0, last}, (span){0, lanes});
    move_edge(block, (span){last, block->width}, (span){0, block->height}, by);
}

INLINE bool has_short_rows(const om_block *block, int size) {
    const int64_t bytes = block->height * size;
    return size <= 4 && bytes > VEC_BYTES / 2 && bytes < VEC_BYTES && block->out_pitch == bytes &&
           block->width * size >= FEW_TILES * SEGMENT_BYTES;
}

/* The elements before the first that starts a cache line of `row`. */
INLINE int64_t margin(bool aligns, const char *row, int size) {
    return aligns ? om_steps_to_line(row, size) : 0;
}

/* Moves the rows `ys` in sweeps, with tiles `tile` columns wide that are aligned to column `left`.
 * Ordinary stores that miss the cache would hold up a stream, so that has no thin tiles at its
 * sides. */
static void move_body(const om_block *block, int64_t left, span ys, int tile, const parts *by) {
    const bool prefetches = block->ahead || block->lead || block->prefetches_output;
    const bool is_listed = !block->in_pitch || !block->out_pitch;
    part_fn *const body = (block->stream ? by->streamed : by->cached[prefetches])[is_listed];
    span xs = {left & (tile - 1), block->width};
    if (!block->stream)
        xs.end = end_of_tiles(xs, tile);
    int64_t part = xs.begin > 0 || xs.end < block->width
                       ? OM_CACHE_LINE >> __builtin_ctzll(block->size)
                       : ys.end;
    while (part < ys.end &&
           (part < block->sweep || 2 * part * block->width * block->size <= PART_BYTES))
        part *= 2;
    for (int64_t top = ys.begin; top < ys.end; top += part) {
        const span band = {top, om_min(top + part, ys.end)};
        if (xs.begin > 0 && block->stream)
            body(block, (span){0, tile}, band);
        else if (xs.begin > 0)
            move_edge(block, (span){0, xs.begin}, band, by);
        if (xs.begin < xs.end)
            body(block, xs, band);
        if (xs.end < block->width)
            move_edge(block, (span){xs.end, block->width}, band, by);
    }
}

INLINE void transpose_block(const om_block *block, int size, const parts *by) {
    const int64_t width = block->width, height = block->height, line = OM_CACHE_LINE / size;
    if (om_min(width, height) * size < SEGMENT_BYTES) {
        move_singly(block);
        return;
    }
    OM_ASSERT(has_dense_rows(block, size) && block->sweep * size >= SEGMENT_BYTES);
    if (has_short_rows(block, size)) {
        move_short_rows(block, by);
        return;
    }
    const shape tile = body_tile(size, block->stream ? STREAMED : EVEN);
    const int64_t left = margin(block->align_x, block->in + block->in_rows[0], size);
    span ys = {margin(block->align_y || block->stream, block->out + block->out_rows[0], size),
               height};
    const int64_t room = (height - ys.begin) * size;
    const bool diagonal = block->diagonal && !block->stream && block->in_pitch &&
                          block->out_pitch && width >= line && room >= OM_CACHE_LINE;
    /* Crowded output needs tiles that write whole lines, and a low sweep needs low ones. */
    const bool wants_thin = block->diagonal ? size <= 2 : block->sweep * size < tile.height;
    if (width * size < tile.width || room < tile.height ||
        (wants_thin && !diagonal && !block->stream)) {
        move_edge(block, (span){0, width}, (span){0, height}, by);
        return;
    }
    if (block->stream || diagonal)
        ys.end -= (height - ys.begin) & (line - 1);
    else if (size <= 2)
        ys.end = end_of_tiles(ys, tile.height / size);
    if (ys.begin > 0)
        move_edge(block, (span){0, width}, (span){0, ys.begin}, by);
    if (diagonal)
        by->diagonals(block, (span){left ? left - line : 0, width}, ys);
    else
        move_body(block, left, ys, tile.width / size, by);
    if (ys.end < height)
        move_edge(block, (span){0, width}, (span){ys.end, height}, by);
}

#define DEFINE_PART(name, how, function, ...)                                               \
    __attribute__((noinline)) static void name(const om_block *block, span xs, span ys) {   \
        for (matrix one = first_matrix(block, how); one.left > 0; next_matrix(&one, block)) \
            function(block, &one, xs, ys, __VA_ARGS__, how);                                \
    }
#define DEFINE_BODY(name, size, how) \
    DEFINE_PART(name##_##size, how, move_sweeps, body_tile(size, how), size)
#define DEFINE_EDGE(name, size, width, height) \
    DEFINE_PART(name##_##size, LISTED | THIN, move_sweeps, (shape){width, height}, size)
/* To save compile time, each size does without the copies that would gain it little. */
#define DEFINE_TRANSPOSE(size)                                                                \
    DEFINE_BODY(even, size, EVEN)                                                             \
    DEFINE_BODY(listed, size, LISTED)                                                         \
    DEFINE_BODY(even_ahead, size, EVEN | PREFETCHING)                                         \
    DEFINE_BODY(listed_ahead, size, LISTED | PREFETCHING)                                     \
    DEFINE_BODY(streamed, size, LISTED | PREFETCHING | STREAMED)                              \
    DEFINE_BODY(even_streamed, size, EVEN | PREFETCHING | STREAMED)                           \
    DEFINE_PART(diagonals_##size, EVEN, move_diagonals, size)                                 \
    DEFINE_EDGE(tall, size, SEGMENT_BYTES, VEC_BYTES)                                         \
    DEFINE_EDGE(high, size, SEGMENT_BYTES, OM_CACHE_LINE)                                     \
    DEFINE_EDGE(wide, size, VEC_BYTES, SEGMENT_BYTES)                                         \
    DEFINE_EDGE(small, size, SEGMENT_BYTES, SEGMENT_BYTES)                                    \
    static void transpose_##size(const om_block *block) {                                     \
        static const parts by = {                                                             \
            .cached = {{even_##size, listed_##size},                                          \
                       {(size) < 16 ? even_ahead_##size : listed_ahead_##size,                \
                        listed_ahead_##size}},                                                \
            .streamed = {(size) == 4 || (size) == 8 ? even_streamed_##size : streamed_##size, \
                         streamed_##size},                                                    \
            .diagonals = diagonals_##size,                                                    \
            .tall = {tall_##size, high_##size},                                               \
            .wide = SEGMENTS > 1 ? wide_##size : NULL,                                        \
            .small = SEGMENTS > 1 ? small_##size : NULL};                                     \
        transpose_block(block, size, &by);                                                    \
    }
DEFINE_TRANSPOSE(1)
DEFINE_TRANSPOSE(2)
DEFINE_TRANSPOSE(4)
DEFINE_TRANSPOSE(8)
DEFINE_TRANSPOSE(16)

#define DEFINE_ROLL(size)                                          \
    static void roll_##size(const om_block *block, char *buffer) { \
        roll(block, buffer, size);                                 \
    }
DEFINE_ROLL(1)
DEFINE_ROLL(2)
DEFINE_ROLL(4)
DEFINE_ROLL(8)

static void padded_to_4(const om_block *block) {
    transpose_padded(block, 4);
}

static void padded_to_8(const om_block *block) {
    transpose_padded(block, 8);
}

const om_tile_kernels OM_PER_ISA(om_transpose_tiles) = {
    .vector_bytes = VEC_BYTES,
    .transpose = {transpose_1, transpose_2, transpose_4, transpose_8, transpose_16},
    .roll = {roll_1, roll_2, roll_4, roll_8},
    .padded = {[2] = VEC_HAS_BYTE_SHUFFLE ? padded_to_4 : NULL,
               [3] = VEC_HAS_BYTE_SHUFFLE ? padded_to_8 : NULL}};
