/* One line as a matrix, whose columns fill the lanes: transform the columns, twiddle and transpose,
 * and transform the columns again. The leaf stages read and write the caller's memory. An inverse
 * transform conjugates on the way in and out. */
#ifndef OM_FFT_SPLIT_KERNELS_H
#define OM_FFT_SPLIT_KERNELS_H

#include "fft/kernels/chain.h"
#include "fft/kernels/ports.h"

INLINE int64_t first_column(const fft_columns *matrix, int64_t group) {
    return om_min(group * LANES, matrix->count - LANES);
}

typedef struct leaf_move {
    bundle scales;
    const fft_columns *matrix;
    real *data;
    bundle *tile;
    int64_t begin, end; /* groups */
    bool far;
} leaf_move;

INLINE void move_leaves(int radix, traffic way, const leaf_move *shared) {
    const leaf_move job = *shared;
    const fft_columns matrix = *job.matrix;
    const int64_t row = 2 * matrix.count, step = matrix.leaves * row;
    for (int64_t leaf = 0; leaf < matrix.leaves; leaf++) {
        bundle *x = job.tile + leaf * radix;
        for (int64_t group = job.begin; group < job.end; group++, x += matrix.pitch) {
            real *column = job.data + 2 * first_column(&matrix, group);
            if (job.far && leaf + 1 < matrix.leaves) {
                for (int leg = 0; leg < radix; leg++)
                    prefetch_element(ADJACENT_COMPLEX, column, matrix.first[leaf + 1] * row, 1,
                                     &(int64_t){leg * step});
            }
            const legs outer = {CALLERS, column + matrix.first[leaf] * row, step, NULL,
                                &job.scales};
            const legs inner = {PLAIN, x, 1, NULL, NULL};
            butterfly(radix, way == GATHER ? outer : inner, way == GATHER ? inner : outer);
        }
    }
}

#define DEFINE_MOVES(radix)                                    \
    static void gather_leaves_##radix(const leaf_move *job) {  \
        move_leaves(radix, GATHER, job);                       \
    }                                                          \
    static void scatter_leaves_##radix(const leaf_move *job) { \
        move_leaves(radix, SCATTER, job);                      \
    }
DEFINE_MOVES(1)
FFT_RADICES(DEFINE_MOVES)

#define LIST_MOVES(radix) [radix] = {gather_leaves_##radix, scatter_leaves_##radix},
static void (*const moves_of[FFT_MAX_RADIX + 1][2])(const leaf_move *job) = {
    LIST_MOVES(1) FFT_RADICES(LIST_MOVES)};

/* Twiddles one transformed group, and deals it out to the groups of the second step. */
INLINE void twist(const fft_split *split, bundle *middle, const bundle *x, int64_t group) {
    const fft_columns out = split->out;
    const real *coarse = (const real *)split->coarse + 2 * group * out.count;
    const bundle *fine = split->fine;
    bundle *to = middle + first_column(&split->in, group);
    for (int64_t block = 0; block < out.groups; block++, to += out.pitch) {
        const int64_t first = first_column(&out, block);
        vreal re[LANES], im[LANES];
        UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            const int64_t row = first + LINE_OF(lane);
            const bundle value = times(x[row], times_scalar(fine[row], coarse + 2 * row));
            re[lane] = value.re;
            im[lane] = value.im;
        }
        transpose(re);
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            to[LINE_OF(lane)].re = re[lane];
        transpose(im);
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            to[LINE_OF(lane)].im = im[lane];
    }
}

static void split_in(const fft_split *split, void *middle, const void *in, int64_t begin,
                     int64_t end, void *scratch) {
    const fft_columns *matrix = &split->in;
    bundle *tile = scratch, *spare = tile + matrix->tile_groups * matrix->pitch;
    leaf_move job = {
        {splat(1), splat(split->inverse ? -1 : 1)}, matrix, (real *)in, tile, 0, 0, split->far};
    for (job.begin = begin; job.begin < end; job.begin = job.end) {
        job.end = om_min(job.begin + matrix->tile_groups, end);
        moves_of[matrix->leaf][GATHER](&job);
        for (int64_t group = job.begin; group < job.end; group++) {
            bundle *x = tile + (group - job.begin) * matrix->pitch;
            run_chain(matrix->chain, matrix->leaf > 1, UP, x, spare);
            twist(split, middle, x, group);
        }
    }
}

static void split_out(const fft_split *split, void *out, void *middle, int64_t begin, int64_t end,
                      void *scratch) {
    const fft_columns *matrix = &split->out;
    const real scale = (real)split->scale;
    leaf_move job = {{splat(scale), splat(split->inverse ? -scale : scale)},
                     matrix,
                     out,
                     NULL,
                     0,
                     0,
                     split->far};
    for (job.begin = begin; job.begin < end; job.begin = job.end) {
        job.end = om_min(job.begin + matrix->tile_groups, end);
        job.tile = (bundle *)middle + job.begin * matrix->pitch;
        for (int64_t group = job.begin; group < job.end; group++)
            run_chain(matrix->chain, matrix->leaf > 1, DOWN,
                      (bundle *)middle + group * matrix->pitch, scratch);
        moves_of[matrix->leaf][SCATTER](&job);
    }
}

#endif
