/* One line as a matrix, whose columns fill the lanes: transform the columns, twiddle and transpose,
 * and transform the columns again. The leaf stages read and write the caller's memory. An inverse
 * transform conjugates on the way in and out. */
#ifndef OM_FFT_SPLIT_KERNELS_H
#define OM_FFT_SPLIT_KERNELS_H

#include "fft/kernels/chain.h"
#include "fft/kernels/stream.h"

INLINE int64_t first_column(const fft_columns *matrix, int64_t group) {
    return om_min(group * LANES, matrix->count - LANES);
}

/* Between one group and its columns. */
INLINE void move_leaves(int radix, traffic way, const fft_columns *matrix, real *column, bundle *x,
                        bundle scales) {
    const int64_t leaves = matrix->leaves, row = 2 * matrix->count, step = leaves * row;
    const uint32_t *first = matrix->first;
    for (int64_t leaf = 0; leaf < leaves; leaf++, x += radix) {
        const legs outer = {CALLERS, column + first[leaf] * row, step, NULL, &scales};
        const legs inner = {PLAIN, x, 1, NULL, NULL};
        butterfly(radix, way == GATHER ? outer : inner, way == GATHER ? inner : outer);
    }
}

typedef void move_fn(const fft_columns *matrix, real *column, bundle *x, vreal re, vreal im);

#define DEFINE_MOVES(radix)                                                                \
    static void gather_leaves_##radix(const fft_columns *matrix, real *column, bundle *x,  \
                                      vreal re, vreal im) {                                \
        move_leaves(radix, GATHER, matrix, column, x, (bundle){re, im});                   \
    }                                                                                      \
    static void scatter_leaves_##radix(const fft_columns *matrix, real *column, bundle *x, \
                                       vreal re, vreal im) {                               \
        move_leaves(radix, SCATTER, matrix, column, x, (bundle){re, im});                  \
    }
DEFINE_MOVES(1)
FFT_LEAF_RADICES(DEFINE_MOVES)

#define LIST_MOVES(radix) [radix] = {gather_leaves_##radix, scatter_leaves_##radix},
static move_fn *const moves_of[FFT_MAX_RADIX + 1][2] = {LIST_MOVES(1) FFT_LEAF_RADICES(LIST_MOVES)};

/* Twiddles one transformed group, and deals it out to the groups of the second step. */
INLINE void twist(bool factored, bool streams, const fft_split *split, bundle *middle,
                  const bundle *x, int64_t group) {
    const int64_t rows = split->out.count, pitch = split->out.pitch;
    const real *coarse = factored ? (const real *)split->coarse + 2 * group * rows : NULL;
    const bundle *fine = (const bundle *)split->fine + (factored ? 0 : group * rows);
    bundle *to = middle + first_column(&split->in, group);
    for (int64_t next = 0; next < rows; next += LANES, to += pitch) {
        const int64_t first = om_min(next, rows - LANES);
        vreal re[LANES], im[LANES];
        UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            const int64_t row = first + LINE_OF(lane);
            const bundle value =
                times(x[row], factored ? times_scalar(fine[row], coarse + 2 * row) : fine[row]);
            re[lane] = value.re;
            im[lane] = value.im;
        }
        transpose(re);
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            if (!streams)
                to[LINE_OF(lane)].re = re[lane];
        transpose(im);
        UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            if (streams)
                write_vector(true, (real *)&to[LINE_OF(lane)].re, re[lane]);
            write_vector(streams, (real *)&to[LINE_OF(lane)].im, im[lane]);
        }
    }
}

static void split_in(const fft_split *split, void *middle, const void *in, int64_t begin,
                     int64_t end, void *scratch) {
    const fft_columns *matrix = &split->in;
    const vreal sign = splat(split->inverse ? -1 : 1);
    bundle *x = scratch;
    fft_aids aids;
    aids.spare = x + matrix->pitch;
    om_fft_ahead_idle(&aids.ahead);
    for (int64_t group = begin; group < end; group++) {
        moves_of[matrix->leaf][GATHER](matrix, (real *)in + 2 * first_column(matrix, group), x,
                                       sign, sign);
        run_chain(matrix->chain, matrix->leaf > 1, UP, x, &aids);
        if (split->coarse)
            twist(true, false, split, middle, x, group);
        else
            twist(false, false, split, middle, x, group);
    }
}

static void split_out(const fft_split *split, void *out, void *middle, int64_t begin, int64_t end,
                      void *scratch) {
    const fft_columns *matrix = &split->out;
    const vreal scale = splat((real)split->scale);
    fft_aids aids;
    aids.spare = scratch;
    om_fft_ahead_idle(&aids.ahead);
    for (int64_t group = begin; group < end; group++) {
        bundle *x = (bundle *)middle + group * matrix->pitch;
        run_chain(matrix->chain, matrix->leaf > 1, DOWN, x, &aids);
        moves_of[matrix->leaf][SCATTER](matrix, (real *)out + 2 * first_column(matrix, group), x,
                                        scale, split->inverse ? -scale : scale);
    }
}

static void twist_tile(const fft_split *split, const fft_tile *tile, int64_t first, void *middle,
                       bool streams) {
    for (int group = 0; group < tile->groups; group++) {
        bundle *x = (bundle *)group_of(tile, group);
        run_chain(split->in.chain, 0, UP, x, tile->aids);
        if (streams)
            twist(true, true, split, middle, x, first + group);
        else
            twist(true, false, split, middle, x, first + group);
    }
}

#endif
