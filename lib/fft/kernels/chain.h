/* Runs the stages of a chain over a group, in place and depth first. */
#ifndef OM_FFT_CHAIN_KERNELS_H
#define OM_FFT_CHAIN_KERNELS_H

#include "fft/kernels/butterfly.h"

/* DOWN twiddles after each butterfly (decimation in frequency), UP before it (in time). */
typedef enum heading { DOWN, UP } heading;

INLINE void twiddled_stage(int radix, heading way, const fft_stage *stage, bundle *x,
                           int64_t blocks, fft_aids *aids) {
    const int64_t span = stage->span;
    const real *const twiddles = stage->twiddles;
    for (; blocks > 0; blocks--, x += (radix - 1) * span) {
        const real *factors = twiddles;
        for (const bundle *end = x + span; x < end; x++, factors += 2 * (radix - 1)) {
            om_fft_tick(&aids->ahead, radix);
            butterfly(radix, (legs){way == UP ? TWIDDLED : PLAIN, x, span, factors, NULL},
                      (legs){way == DOWN ? TWIDDLED : PLAIN, x, span, factors, NULL});
        }
    }
}

INLINE void leaf_stage(int radix, leg_kind kind, bundle *x, int64_t blocks, const real *weights,
                       fft_aids *aids) {
    for (int64_t at = 0; at < blocks * radix; at += radix) {
        om_fft_tick(&aids->ahead, radix);
        butterfly(radix, (legs){kind, x + at, 1, kind == WEIGHTED ? weights + 2 * at : NULL, NULL},
                  (legs){PLAIN, x + at, 1, NULL, NULL});
    }
}

#define DEFINE_STAGES(radix)                                                                      \
    static void down_##radix(const fft_stage *stage, bundle *x, int64_t blocks, fft_aids *aids) { \
        twiddled_stage(radix, DOWN, stage, x, blocks, aids);                                      \
    }                                                                                             \
    static void up_##radix(const fft_stage *stage, bundle *x, int64_t blocks, fft_aids *aids) {   \
        twiddled_stage(radix, UP, stage, x, blocks, aids);                                        \
    }
FFT_RADICES(DEFINE_STAGES)

#define DEFINE_LEAVES(radix)                                                                       \
    static void leaf_##radix(bundle *x, int64_t blocks, fft_aids *aids) {                          \
        leaf_stage(radix, PLAIN, x, blocks, NULL, aids);                                           \
    }                                                                                              \
    static void weighted_##radix(bundle *x, int64_t blocks, const real *weights, fft_aids *aids) { \
        leaf_stage(radix, WEIGHTED, x, blocks, weights, aids);                                     \
    }
FFT_LEAF_RADICES(DEFINE_LEAVES)

typedef void stage_fn(const fft_stage *stage, bundle *x, int64_t blocks, fft_aids *aids);
#define LIST_STAGES(radix) [radix] = {down_##radix, up_##radix},
static stage_fn *const stages_of[FFT_MAX_RADIX + 1][2] = {FFT_RADICES(LIST_STAGES)};

#define LIST_LEAVES(radix) [radix] = {leaf_##radix, weighted_##radix},
static const struct {
    void (*plain)(bundle *x, int64_t blocks, fft_aids *aids);
    void (*weighted)(bundle *x, int64_t blocks, const real *weights, fft_aids *aids);
} leaves_of[FFT_MAX_RADIX + 1] = {FFT_LEAF_RADICES(LIST_LEAVES)};

/* The legs of one butterfly of a prime radix; either table of factors may be null. */
typedef struct prime_legs {
    bundle *x;
    int64_t radix, span;
    const real *before, *after;
} prime_legs;

INLINE bundle take_prime(prime_legs from, int64_t leg) {
    const bundle value = from.x[leg * from.span];
    return from.before ? times_scalar(value, from.before + 2 * (leg - 1)) : value;
}

INLINE void put_prime(prime_legs to, int64_t leg, bundle value) {
    if (to.after)
        value = times_scalar(value, to.after + 2 * (leg - 1));
    to.x[leg * to.span].re = value.re;
    to.x[leg * to.span].im = value.im;
}

/* Outputs k, k + 1, ... and their mirror images, from the sums and differences of mirrored legs. */
INLINE void sum_rows(int rows, prime_legs to, int64_t k, const real *matrix, const bundle *terms,
                     const bundle *first) {
    bundle even[FFT_DIRECT_ROWS], odd[FFT_DIRECT_ROWS];
    UNROLL
    for (int row = 0; row < rows; row++) {
        even[row] = plus_scaled(*first, matrix[2 * row], terms[0]);
        odd[row] = (bundle){terms[1].re * matrix[2 * row + 1], terms[1].im * matrix[2 * row + 1]};
    }
    for (int64_t j = 2; j < to.radix - 1; j += 2) {
        matrix += 2 * FFT_DIRECT_ROWS;
        UNROLL
        for (int row = 0; row < rows; row++)
            even[row] = plus_scaled(even[row], matrix[2 * row], terms[j]);
        UNROLL
        for (int row = 0; row < rows; row++)
            odd[row] = plus_scaled(odd[row], matrix[2 * row + 1], terms[j + 1]);
    }
    UNROLL
    for (int row = 0; row < rows; row++) {
        put_prime(to, k + row, minus_i(even[row], odd[row]));
        put_prime(to, to.radix - k - row, plus_i(even[row], odd[row]));
    }
}

INLINE void direct_butterfly(prime_legs at, const real *matrix, fft_aids *aids) {
    const int64_t half = at.radix / 2;
    bundle terms[FFT_MAX_DIRECT - 1];
    const bundle first = at.x[0];
    bundle total = first;
    int64_t j = 1;
    do {
        const bundle a = take_prime(at, j), b = take_prime(at, at.radix - j);
        terms[2 * j - 2] = plus(a, b);
        terms[2 * j - 1] = minus(a, b);
        total = plus(total, plus(a, b));
    } while (++j <= half);
    at.x[0] = total;
    int64_t k = 1;
    for (; k + 2 <= half; k += FFT_DIRECT_ROWS, matrix += 2 * FFT_DIRECT_ROWS * half) {
        om_fft_tick(&aids->ahead, at.radix);
        sum_rows(3, at, k, matrix, terms, &first);
    }
    if (k < half)
        sum_rows(2, at, k, matrix, terms, &first);
    else if (k == half)
        sum_rows(1, at, k, matrix, terms, &first);
}

typedef struct convolution {
    const fft_stage *leaf;
    const real *weights;
    fft_aids *aids;
    bundle *start, total;
} convolution;

static void run_stage(const fft_stage *stage, heading way, bundle *x, int64_t blocks,
                      fft_aids *aids);

/* Down, times the weights, and up again, a block at a time while it is in cache. */
static void convolve(convolution *job, const fft_stage *stage, bundle *x, int64_t blocks) {
    for (; blocks > 0; blocks -= stage->batch) {
        const int64_t count = om_min(blocks, stage->batch);
        run_stage(stage, DOWN, x, count, job->aids);
        if (stage < job->leaf) {
            convolve(job, stage + 1, x, count * stage->radix);
            run_stage(stage, UP, x, count, job->aids);
        } else {
            const real *weights = job->weights + 2 * (x - job->start);
            if (x == job->start)
                job->total = x[0];
            if (stage->matrix) {
                for (int64_t i = 0; i < count * stage->radix; i++)
                    x[i] = times_scalar(x[i], weights + 2 * i);
                run_stage(stage, UP, x, count, job->aids);
            } else {
                leaves_of[stage->radix].weighted(x, count, weights, job->aids);
            }
        }
        x += count * stage->radix * stage->span;
    }
}

/* Both transforms of the convolution are forward ones, which reverses its result: so the outputs
 * come in the same order of powers as the inputs. */
INLINE void rader_butterfly(prime_legs at, const fft_rader *rader, fft_aids *aids) {
    const fft_chain *chain = rader->chain;
    const uint32_t *powers = rader->powers;
    const int64_t count = at.radix - 1;
    bundle *spare = aids->spare;
    for (int64_t j = 0; j < count; j++)
        spare[j] = take_prime(at, powers[j]);
    memset(spare + count, 0, (size_t)(chain->length - count) * sizeof *spare);
    convolution job = {.leaf = &chain->stages[chain->stage_count - 1],
                       .weights = rader->weights,
                       .aids = aids,
                       .start = spare};
    convolve(&job, chain->stages, spare, 1);
    const bundle first = at.x[0];
    at.x[0] = plus(first, job.total);
    for (int64_t k = 0; k < count; k++)
        put_prime(at, powers[k], plus(first, spare[k]));
}

static void prime_stage(const fft_stage *stage, heading way, bundle *x, int64_t blocks,
                        fft_aids *aids) {
    const int64_t radix = stage->radix, span = stage->span;
    for (int64_t block = 0; block < blocks; block++) {
        for (int64_t j = 0; j < span; j++) {
            const real *factors = j ? (const real *)stage->twiddles + 2 * (radix - 1) * j : NULL;
            const prime_legs at = {x + block * radix * span + j, radix, span,
                                   way == UP ? factors : NULL, way == DOWN ? factors : NULL};
            if (stage->matrix)
                direct_butterfly(at, stage->matrix, aids);
            else
                rader_butterfly(at, stage->rader, aids);
        }
    }
}

static inline void run_stage(const fft_stage *stage, heading way, bundle *x, int64_t blocks,
                             fft_aids *aids) {
    if (stage->matrix || stage->rader)
        prime_stage(stage, way, x, blocks, aids);
    else if (stage->span == 1)
        leaves_of[stage->radix].plain(x, blocks, aids);
    else
        stages_of[stage->radix][way](stage, x, blocks, aids);
}

/* Stages [stage, end), of which there is at least one. */
static void run_stages(const fft_stage *stage, const fft_stage *end, heading way, bundle *x,
                       int64_t blocks, fft_aids *aids) {
    if (stage + 1 == end) {
        run_stage(stage, way, x, blocks, aids);
        return;
    }
    for (; blocks > 0; blocks -= stage->batch) {
        const int64_t count = om_min(blocks, stage->batch);
        if (way == DOWN)
            run_stage(stage, DOWN, x, count, aids);
        run_stages(stage + 1, end, way, x, count * stage->radix, aids);
        if (way == UP)
            run_stage(stage, UP, x, count, aids);
        x += count * stage->radix * stage->span;
    }
}

/* All of a chain but its last `skipped` stages. */
INLINE void run_chain(const fft_chain *chain, int skipped, heading way, bundle *x, fft_aids *aids) {
    if (chain->stage_count > skipped)
        run_stages(chain->stages, chain->stages + chain->stage_count - skipped, way, x, 1, aids);
}

#endif
