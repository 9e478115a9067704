/* The four-step method, which fills the lanes from a single line. A line of length n = R * C is
 * read as a row-major matrix of R rows and C columns, and adjacent columns form a group. With w =
 * exp(-2 pi i / n):
 *
 *     first step    A[k][c] = the DFT of length R down column c of x[r * C + c]
 *                   B[c][k] = A[k][c] w^(k c)                  twiddle and transpose, into `middle`
 *     second step   X[l * R + k] = element l of the DFT of length C down column k of B
 *
 *          x: R by C             B: C by R             X: C by R
 *         | | | | . . . .       | | | | . .           | | | | . .
 *         | | | | . . . .  ->   | | | | . .     ->    | | | | . .
 *         one group             ...                   ...
 *
 * `middle` holds B group by group, as vcomplex. The first step is decimation in time and the second
 * decimation in frequency, so the leaf butterflies are the ones that read the input and write the
 * output. They do so in digit-reversed order, and no other sorting is needed.
 *
 * An inverse transform conjugates its input and its output. */
#ifndef OM_FFT_KERNELS_FOUR_STEP_H
#define OM_FFT_KERNELS_FOUR_STEP_H

#include "fft/kernels/stages.h"
#include "fft/kernels/streaming.h"

/* The last group overlaps the one before it so as to be full. */
INLINE int64_t first_column(const fft_columns *matrix, int64_t group) {
    return om_min(group * LANES, matrix->count - LANES);
}

/* Runs the leaf stage while copying between the columns from `column` on and the group `x`. */
INLINE void move_leaves(int radix, transfer direction, const fft_columns *matrix, real *column,
                        vcomplex *x, vcomplex scales) {
    const int64_t leaves = matrix->leaves, row = 2 * matrix->count, step = leaves * row;
    const uint32_t *first = matrix->first_rows;
    for (int64_t leaf = 0; leaf < leaves; leaf++, x += radix) {
        const legs outer = {INTERLEAVED, column + first[leaf] * row, step, NULL, &scales};
        const legs inner = {PLAIN, x, 1, NULL, NULL};
        butterfly(radix, direction == GATHER ? outer : inner, direction == GATHER ? inner : outer);
    }
}

/* `re` and `im` scale the two parts. They are not vectors, because after a call with vector
 * arguments gcc omits vzeroupper, and the caller's next SSE instruction then stalls for about 100
 * ns. */
typedef void move_fn(const fft_columns *matrix, real *column, vcomplex *x, real re, real im);

#define DEFINE_MOVES(radix)                                                                  \
    static void gather_leaves_##radix(const fft_columns *matrix, real *column, vcomplex *x,  \
                                      real re, real im) {                                    \
        move_leaves(radix, GATHER, matrix, column, x, (vcomplex){splat(re), splat(im)});     \
    }                                                                                        \
    static void scatter_leaves_##radix(const fft_columns *matrix, real *column, vcomplex *x, \
                                       real re, real im) {                                   \
        move_leaves(radix, SCATTER, matrix, column, x, (vcomplex){splat(re), splat(im)});    \
    }
DEFINE_MOVES(1)
FFT_LEAF_RADICES(DEFINE_MOVES)

#define LIST_MOVES(radix) [radix] = {gather_leaves_##radix, scatter_leaves_##radix},
static move_fn *const moves_of[FFT_MAX_RADIX + 1][2] = {LIST_MOVES(1) FFT_LEAF_RADICES(LIST_MOVES)};

/* Multiplies one transformed group of the first step by the twiddle factors, and transposes it, a
 * square at a time, into the groups of the second step. `factored` says that the factors are the
 * product of a coarse and a fine table. */
INLINE void twiddle_and_transpose(bool factored, bool streams, const fft_four_step *four_step,
                                  vcomplex *middle, const vcomplex *x, int64_t group) {
    const int64_t rows = four_step->second.count, pitch = four_step->second.pitch;
    const real *coarse = factored ? (const real *)four_step->coarse + 2 * group * rows : NULL;
    const vcomplex *fine = (const vcomplex *)four_step->fine + (factored ? 0 : group * rows);
    vcomplex *to = middle + first_column(&four_step->first, group);
    for (int64_t next = 0; next < rows; next += LANES, to += pitch) {
        const int64_t first = om_min(next, rows - LANES);
        vreal re[LANES], im[LANES];
        UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            const int64_t row = first + LINE_IN_LANE(lane);
            const vcomplex value =
                times(x[row], factored ? times_scalar(fine[row], coarse + 2 * row) : fine[row]);
            re[lane] = value.re;
            im[lane] = value.im;
        }
        transpose(re);
        UNROLL
        for (int lane = 0; lane < LANES; lane++)
            if (!streams)
                to[LINE_IN_LANE(lane)].re = re[lane];
        transpose(im);
        UNROLL
        for (int lane = 0; lane < LANES; lane++) {
            if (streams)
                write_vector(true, (real *)&to[LINE_IN_LANE(lane)].re, re[lane]);
            write_vector(streams, (real *)&to[LINE_IN_LANE(lane)].im, im[lane]);
        }
    }
}

static void first_step(const fft_four_step *four_step, void *middle, const void *in, int64_t begin,
                       int64_t end, void *scratch) {
    OM_ASSERT(four_step->first.count >= LANES && four_step->second.count >= LANES);
    OM_ASSERT(0 <= begin && end <= four_step->first.groups);
    const fft_columns *matrix = &four_step->first;
    const real sign = four_step->inverse ? -1 : 1;
    vcomplex *x = scratch;
    fft_context context;
    context.rader_scratch = x + matrix->pitch;
    om_fft_prefetch_nothing(&context.prefetcher);
    for (int64_t group = begin; group < end; group++) {
        moves_of[matrix->leaf_radix][GATHER](matrix, (real *)in + 2 * first_column(matrix, group),
                                             x, sign, sign);
        run_stages(matrix->stages, matrix->leaf_radix > 1, DIT, x, &context);
        if (four_step->coarse)
            twiddle_and_transpose(true, false, four_step, middle, x, group);
        else
            twiddle_and_transpose(false, false, four_step, middle, x, group);
    }
}

static void second_step(const fft_four_step *four_step, void *out, void *middle, int64_t begin,
                        int64_t end, void *scratch) {
    OM_ASSERT(four_step->second.count >= LANES);
    OM_ASSERT(0 <= begin && end <= four_step->second.groups);
    const fft_columns *matrix = &four_step->second;
    const real scale = (real)four_step->scale;
    fft_context context;
    context.rader_scratch = scratch;
    om_fft_prefetch_nothing(&context.prefetcher);
    for (int64_t group = begin; group < end; group++) {
        vcomplex *x = (vcomplex *)middle + group * matrix->pitch;
        run_stages(matrix->stages, matrix->leaf_radix > 1, DIF, x, &context);
        moves_of[matrix->leaf_radix][SCATTER](matrix, (real *)out + 2 * first_column(matrix, group),
                                              x, scale, four_step->inverse ? -scale : scale);
    }
}

static void first_step_tile(const fft_four_step *four_step, const fft_tile *tile, int64_t first,
                            void *middle, bool streams) {
    OM_ASSERT(four_step->coarse && first + tile->groups <= four_step->first.groups);
    OM_ASSERT_ALIGNED(middle, VEC_BYTES);
    for (int group = 0; group < tile->groups; group++) {
        vcomplex *x = (vcomplex *)group_of(tile, group);
        run_stages(four_step->first.stages, 0, DIT, x, tile->context);
        if (streams)
            twiddle_and_transpose(true, true, four_step, middle, x, first + group);
        else
            twiddle_and_transpose(true, false, four_step, middle, x, first + group);
    }
}

#endif
