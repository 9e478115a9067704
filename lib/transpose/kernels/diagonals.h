/* Transposes a block whose rows are crowded. All the cache lines of a square then fall into one set
 * for each tensor, and the squares of a sweep or a strip would all share one of those. So squares
 * are taken along diagonals, which changes both sets at every step:
 *
 *     +---+---+---+---+
 *     | 1 | 3 | 5 | 7 |
 *     +---+---+---+---+
 *     | 6 | 8 | 2 | 4 |
 *     +---+---+---+---+
 *
 * A square of small elements has more rows than a set has ways. It is moved in two steps that each
 * touch whole lines of only a group of rows. Folding does a group's shuffles within segments, and
 * leaves it in a buffer. Unfolding does the rest, and writes a group of output rows. Two squares
 * are folded while the two before them are unfolded, so four sets are in use at any time. */
#ifndef OM_TRANSPOSE_DIAGONALS_H
#define OM_TRANSPOSE_DIAGONALS_H

#include "core/arith.h"
#include "tile_shapes.h"

enum { GROUP = 8, PAIR = 2, MOST_FOLDED_SIZE = 4 };

typedef struct corner {
    int64_t x, y;
} corner;

/* The walk over a block's squares. Those of the first and last columns may overlap the others. */
typedef struct diagonals {
    int64_t left, columns, last_x; /* `columns` counts squares */
    int64_t top, height, bottom;   /* the current sweep, and the end of the last one */
    int64_t lag;                   /* the columns from one square of a diagonal to the next */
    int64_t first, column, y;      /* where the diagonal started, and its next square */
} diagonals;

INLINE void start_sweep(diagonals *walk, int line) {
    const int64_t height = om_min(walk->height, walk->bottom - walk->top);
    /* An odd lag reaches every set of a pitch that is a power of two. */
    walk->lag = height > 0 ? om_min(walk->columns * line / height | 1, walk->columns) : 0;
    walk->first = walk->column = 0;
    walk->y = walk->top;
}

INLINE corner next_square(diagonals *walk, int line) {
    const corner at = {om_min(om_max(walk->left + walk->column * line, 0), walk->last_x), walk->y};
    walk->column += walk->lag - (walk->column + walk->lag >= walk->columns ? walk->columns : 0);
    walk->y += line;
    if (walk->y >= om_min(walk->top + walk->height, walk->bottom)) {
        walk->column = ++walk->first;
        if (walk->first == walk->columns) {
            walk->top = walk->y;
            start_sweep(walk, line);
        }
        walk->y = walk->top;
    }
    return at;
}

/* A folded square is an array [band][vector of the line][row of the band]. The vectors that differ
 * only in their band are a unit, and make whole lines of output. Bytes have bands of half the usual
 * height, so unfolding zips them once more. */
INLINE int band_rows(int size) {
    return SEGMENT_BYTES / size < GROUP ? SEGMENT_BYTES / size : GROUP;
}

INLINE void fold(vu8 *folded, rows first, int size) {
    const int length = band_rows(size);
    UNROLL
    for (int k = 0; k < LINE_VECTORS; k++) {
        rows in = first;
        in.base += k * VEC_BYTES;
        UNROLL
        for (int band = 0; band < GROUP / length; band++) {
            vu8 v[GROUP];
            load_rows(v, &in, length, size, EVEN);
            copy_vectors(folded + (band * LINE_VECTORS + k) * length, v, length);
        }
    }
}

INLINE void unfold(const vu8 *folded, rows square, uint64_t group, int size) {
    const int length = band_rows(size), per_band = length * LINE_VECTORS;
    const int halves = SEGMENT_BYTES / size / length, count = GROUP / SEGMENTS / halves;
    const int run = count < length ? count : length; /* units whose rows follow one another */
    UNROLL
    for (int done = 0; done < count; done += run) {
        const uint64_t first = group * count + done;
        const int64_t x = (int64_t)(first / length * (VEC_BYTES / size) + first % length * halves);
        rows out[SEGMENTS];
        spread_segments(out, rows_after(square, x, EVEN), size, EVEN);
        const vu8 *units = folded + first;
        __asm__("" : "+r"(units));
        UNROLL
        for (int row = 0; row < run * halves; row++) {
            const vu8 *unit = units + row / halves;
            vu8 bands[BANDS];
            UNROLL
            for (int band = 0; band < BANDS; band++)
                bands[band] = halves == 1
                                  ? unit[band * per_band]
                                  : seg_zip(unit[2 * band * per_band],
                                            unit[(2 * band + 1) * per_band], GROUP, row % halves);
            store_bands(out, bands, LINE_VECTORS, EVEN);
        }
    }
}

/* A square on its way through the buffer. */
typedef struct passage {
    _Alignas(OM_CACHE_LINE) vu8 folded[OM_CACHE_LINE * LINE_VECTORS];
    const char *in;
    char *out;
} passage;

/* Either pair may be null. */
INLINE void pass_pairs(const om_block *block, passage *coming, const passage *going, int size) {
    const int64_t groups = OM_CACHE_LINE / size / GROUP;
    _Pragma("GCC unroll 1") for (int64_t group = 0; group < groups; group++) {
        UNROLL
        for (int k = 0; k < PAIR; k++) {
            if (coming) {
                look_ahead(block->ahead, GROUP * OM_CACHE_LINE);
                const rows in = rows_from(coming[k].in, NULL, block->in_pitch, group * GROUP, EVEN);
                vu8 *folded = coming[k].folded + group * GROUP * LINE_VECTORS;
                __asm__("" : "+r"(folded));
                fold(folded, in, size);
                if (block->lead)
                    prefetch_rows(in, block->lead, GROUP, EVEN);
            }
            if (going)
                unfold(going[k].folded, rows_from(going[k].out, NULL, block->out_pitch, 0, EVEN),
                       group, size);
        }
    }
}

/* If the number of squares is odd, the last is moved twice. */
INLINE void fold_squares(const om_block *block, const matrix *of, diagonals *walk, int size) {
    passage pairs[2][PAIR];
    keep_in_memory(pairs, walk, NULL);
    passage *going = NULL;
    do {
        passage *coming = walk->top < walk->bottom ? pairs[going == pairs[0]] : NULL;
        corner at = {0};
        for (int k = 0; coming && k < PAIR; k++) {
            if (walk->top < walk->bottom)
                at = next_square(walk, OM_CACHE_LINE / size);
            coming[k].in = of->in + at.y * block->in_pitch + at.x * size;
            coming[k].out = of->out + at.x * block->out_pitch + at.y * size;
        }
        pass_pairs(block, coming, going, size);
        going = coming;
    } while (going);
}

/* `ys` is whole cache lines, and the block is at least one wide. The second column of squares
 * starts at `xs.begin` plus a line. */
INLINE void move_diagonals(const om_block *block, const matrix *of, span xs, span ys, int size,
                           manner how) {
    const int line = OM_CACHE_LINE / size;
    diagonals walk = {.left = xs.begin,
                      .columns = om_ceil_div(xs.end - xs.begin, line),
                      .last_x = block->width - line,
                      .top = ys.begin,
                      .bottom = ys.end,
                      .height = om_round_up(block->sweep, line)};
    start_sweep(&walk, line);
    if (size <= MOST_FOLDED_SIZE) {
        fold_squares(block, of, &walk, size);
        return;
    }
    while (walk.top < walk.bottom) {
        const corner at = next_square(&walk, line);
        full_tiles(input_at(block, of, at.x, at.y, size, how),
                   output_at(block, of, at.x, at.y, size, how), OM_CACHE_LINE, LINE_VECTORS, block,
                   size, how);
    }
}

#endif
