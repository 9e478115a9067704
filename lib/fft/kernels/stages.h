/* The mixed-radix Cooley-Tukey FFT of a group of lines, in place.
 *
 * A stage of radix r cuts each block of r * span elements into r blocks of `span` elements, which
 * the next stage takes as its blocks. For a length of 12 = 3 * 4, with a letter for each butterfly:
 *
 *     stage 0, radix 3, span 4      a  b  c  d  a  b  c  d  a  b  c  d   one block
 *     stage 1, radix 4, span 1      e  e  e  e  f  f  f  f  g  g  g  g   three blocks; the leaf
 *     the output that lies there    0  3  6  9  1  4  7 10  2  5  8 11   digit-reversed order
 *
 * The stages run depth first: a few blocks go through all later stages while they are in cache.
 * Nothing here sorts the output, because the scatter that follows reads it in any order for free.
 *
 * A radix without an unrolled butterfly is a prime, and is done as a direct DFT or by Rader's
 * algorithm. */
#ifndef OM_FFT_KERNELS_STAGES_H
#define OM_FFT_KERNELS_STAGES_H

#include "fft/kernels/butterfly.h"

/* Decimation in frequency (DIF) runs the stages first to last and applies the twiddle factors after
 * each butterfly. Decimation in time (DIT) runs them last to first and applies the factors before
 * it. Both compute the forward transform. */
typedef enum decimation { DIF, DIT } decimation;

INLINE void twiddled_stage(int radix, decimation order, const fft_stage *stage, vcomplex *x,
                           int64_t blocks, fft_context *context) {
    const int64_t span = stage->span;
    const real *const twiddles = stage->twiddles;
    for (; blocks > 0; blocks--, x += (radix - 1) * span) {
        const real *factors = twiddles;
        for (const vcomplex *end = x + span; x < end; x++, factors += 2 * (radix - 1)) {
            om_fft_count_work(&context->prefetcher, radix);
            vcomplex *at = opaque(x);
            butterfly(radix, (legs){order == DIT ? TWIDDLED : PLAIN, at, span, factors, NULL},
                      (legs){order == DIF ? TWIDDLED : PLAIN, at, span, factors, NULL});
        }
    }
}

/* A stage of span 1, which has no twiddle factors. */
INLINE void leaf_stage(int radix, vcomplex *x, int64_t blocks, fft_context *context) {
    for (; blocks > 0; blocks--, x += radix) {
        const legs all = {PLAIN, x, 1, NULL, NULL};
        om_fft_count_work(&context->prefetcher, radix);
        butterfly(radix, all, all);
    }
}

#define DEFINE_STAGES(radix)                                                 \
    static void dif_##radix(const fft_stage *stage, void *x, int64_t blocks, \
                            fft_context *context) {                          \
        twiddled_stage(radix, DIF, stage, x, blocks, context);               \
    }                                                                        \
    static void dit_##radix(const fft_stage *stage, void *x, int64_t blocks, \
                            fft_context *context) {                          \
        twiddled_stage(radix, DIT, stage, x, blocks, context);               \
    }
FFT_RADICES(DEFINE_STAGES)

#define DEFINE_LEAF(radix)                                                    \
    static void leaf_##radix(const fft_stage *stage, void *x, int64_t blocks, \
                             fft_context *context) {                          \
        (void)stage;                                                          \
        leaf_stage(radix, x, blocks, context);                                \
    }
FFT_LEAF_RADICES(DEFINE_LEAF)

#define LIST_STAGES(radix) [radix] = {dif_##radix, dit_##radix},
static fft_stage_fn *const stages_of[FFT_MAX_RADIX + 1][2] = {FFT_RADICES(LIST_STAGES)};

#define LIST_LEAF(radix) [radix] = leaf_##radix,
static fft_stage_fn *const leaves_of[FFT_MAX_RADIX + 1] = {FFT_LEAF_RADICES(LIST_LEAF)};

/* The legs of one butterfly of a prime radix, with the twiddle factors to apply before or after it.
 * Either may be null. */
typedef struct prime_legs {
    vcomplex *x;
    int64_t radix, span;
    const real *before, *after;
} prime_legs;

INLINE vcomplex load_prime_leg(prime_legs from, int64_t leg) {
    const vcomplex value = from.x[leg * from.span];
    return from.before ? times_scalar(value, from.before + 2 * (leg - 1)) : value;
}

INLINE void store_prime_leg(prime_legs to, int64_t leg, vcomplex value) {
    if (to.after)
        value = times_scalar(value, to.after + 2 * (leg - 1));
    to.x[leg * to.span].re = value.re;
    to.x[leg * to.span].im = value.im;
}

/* Computes `rows` outputs from k on, and their mirror images from radix - k down, by the formula of
 * transform_odd. `terms` alternates the sums and the differences of mirrored legs. */
INLINE void sum_rows(int rows, prime_legs to, int64_t k, const real *roots, const vcomplex *terms,
                     const vcomplex *first) {
    vcomplex even[FFT_DIRECT_ROWS], odd[FFT_DIRECT_ROWS];
    UNROLL
    for (int row = 0; row < rows; row++) {
        even[row] = plus_scaled(*first, roots[2 * row], terms[0]);
        odd[row] = (vcomplex){terms[1].re * roots[2 * row + 1], terms[1].im * roots[2 * row + 1]};
    }
    for (int64_t j = 2; j < to.radix - 1; j += 2) {
        roots += 2 * FFT_DIRECT_ROWS;
        UNROLL
        for (int row = 0; row < rows; row++)
            even[row] = plus_scaled(even[row], roots[2 * row], terms[j]);
        UNROLL
        for (int row = 0; row < rows; row++)
            odd[row] = plus_scaled(odd[row], roots[2 * row + 1], terms[j + 1]);
    }
    UNROLL
    for (int row = 0; row < rows; row++) {
        store_prime_leg(to, k + row, minus_i(even[row], odd[row]));
        store_prime_leg(to, to.radix - k - row, plus_i(even[row], odd[row]));
    }
}

/* A DFT of prime length by its definition. */
INLINE void direct_butterfly(prime_legs at, const real *roots, fft_context *context) {
    OM_ASSERT(at.radix % 2 == 1 && at.radix <= FFT_MAX_DIRECT_PRIME);
    const int64_t half = at.radix / 2;
    vcomplex terms[FFT_MAX_DIRECT_PRIME - 1];
    const vcomplex first = at.x[0];
    vcomplex total = first;
    int64_t j = 1;
    do {
        const vcomplex a = load_prime_leg(at, j), b = load_prime_leg(at, at.radix - j);
        terms[2 * j - 2] = plus(a, b);
        terms[2 * j - 1] = minus(a, b);
        total = plus(total, plus(a, b));
    } while (++j <= half);
    at.x[0] = total;
    int64_t k = 1;
    _Static_assert(FFT_DIRECT_ROWS == 3, "the remainders below are those of 3");
    for (; k + FFT_DIRECT_ROWS - 1 <= half;
         k += FFT_DIRECT_ROWS, roots += 2 * FFT_DIRECT_ROWS * half) {
        om_fft_count_work(&context->prefetcher, at.radix);
        sum_rows(FFT_DIRECT_ROWS, at, k, roots, terms, &first);
    }
    if (k < half)
        sum_rows(2, at, k, roots, terms, &first);
    else if (k == half)
        sum_rows(1, at, k, roots, terms, &first);
}

typedef struct convolution {
    const fft_stage *leaf;
    const real *weights;
    fft_context *context;
    vcomplex *start;
    vcomplex total; /* the sum of the inputs, which is bin 0 of their spectrum */
} convolution;

static void run_stage(const fft_stage *stage, decimation order, vcomplex *x, int64_t blocks,
                      fft_context *context);

/* Transforms, multiplies by the weights, and transforms again, a few blocks at a time while they
 * are in cache. DIF followed by DIT needs no reordering, as the weights are digit-reversed too. */
static void convolve(convolution *job, const fft_stage *stage, vcomplex *x, int64_t blocks) {
    for (; blocks > 0; blocks -= stage->blocks_at_once) {
        const int64_t count = om_min(blocks, stage->blocks_at_once);
        run_stage(stage, DIF, x, count, job->context);
        if (stage < job->leaf) {
            convolve(job, stage + 1, x, count * stage->radix);
        } else {
            const real *weights = job->weights + 2 * (x - job->start);
            if (x == job->start)
                job->total = x[0];
            for (int64_t i = 0; i < count * stage->radix; i++)
                x[i] = times_scalar(x[i], weights + 2 * i);
        }
        run_stage(stage, DIT, x, count, job->context);
        x += count * stage->radix * stage->span;
    }
}

/* Rader's algorithm, for a prime p with a generator g and w = exp(-2 pi i / p):
 *
 *     X[0]   = x[0] + sum of a[j]                              where a[j] = x[g^j]
 *     X[g^k] = x[0] + sum of a[j] w^(g^(j + k)) = x[0] + (a * b)[-k]      b[-t] = w^(g^t)
 *
 * The cyclic convolution a * b is done with two forward transforms instead of a forward and an
 * inverse one. That reverses it, so element k of the result is the (a * b)[-k] that is needed. */
INLINE void rader_butterfly(prime_legs at, const fft_rader *rader, fft_context *context) {
    OM_ASSERT(rader->stages->length >= at.radix - 1 && rader->stages->rader_scratch == 0);
    const fft_stages *stages = rader->stages;
    const uint32_t *powers = rader->powers;
    const int64_t count = at.radix - 1;
    vcomplex *rader_scratch = context->rader_scratch;
    for (int64_t j = 0; j < count; j++)
        rader_scratch[j] = load_prime_leg(at, powers[j]);
    memset(rader_scratch + count, 0, (size_t)(stages->length - count) * sizeof *rader_scratch);
    convolution job = {.leaf = &stages->list[stages->count - 1],
                       .weights = rader->weights,
                       .context = context,
                       .start = rader_scratch};
    convolve(&job, stages->list, rader_scratch, 1);
    const vcomplex first = at.x[0];
    at.x[0] = plus(first, job.total);
    for (int64_t k = 0; k < count; k++)
        store_prime_leg(at, powers[k], plus(first, rader_scratch[k]));
}

static __attribute__((noinline)) void prime_stage(const fft_stage *stage, decimation order,
                                                  vcomplex *x, int64_t blocks,
                                                  fft_context *context) {
    const int64_t radix = stage->radix, span = stage->span;
    for (int64_t block = 0; block < blocks; block++) {
        for (int64_t j = 0; j < span; j++) {
            const real *factors = j ? (const real *)stage->twiddles + 2 * (radix - 1) * j : NULL;
            const prime_legs at = {x + block * radix * span + j, radix, span,
                                   order == DIT ? factors : NULL, order == DIF ? factors : NULL};
            if (stage->direct_roots)
                direct_butterfly(at, stage->direct_roots, context);
            else
                rader_butterfly(at, stage->rader, context);
        }
    }
}

/* Hiding the order keeps the compiler from making a copy of prime_stage for each. */
INLINE decimation hidden(decimation order) {
    __asm__("" : "+r"(order));
    return order;
}

static inline void run_stage(const fft_stage *stage, decimation order, vcomplex *x, int64_t blocks,
                             fft_context *context) {
    if (stage->direct_roots || stage->rader)
        prime_stage(stage, hidden(order), x, blocks, context);
    else if (stage->span == 1)
        leaves_of[stage->radix](stage, x, blocks, context);
    else
        stages_of[stage->radix][order](stage, x, blocks, context);
}

static void prime_dif(const fft_stage *stage, void *x, int64_t blocks, fft_context *context) {
    prime_stage(stage, hidden(DIF), x, blocks, context);
}

static fft_stage_fn *function_of(const fft_stage *stage) {
    return stage->direct_roots || stage->rader ? prime_dif
           : stage->span == 1                  ? leaves_of[stage->radix]
                                               : stages_of[stage->radix][DIF];
}

/* Runs the stages [stage, end), of which there is at least one, depth first. */
static void run_stage_range(const fft_stage *stage, const fft_stage *end, vcomplex *x,
                            int64_t blocks, fft_context *context) {
    if (stage + 1 == end) {
        run_stage(stage, DIF, x, blocks, context);
        return;
    }
    for (; blocks > 0; blocks -= stage->blocks_at_once) {
        const int64_t count = om_min(blocks, stage->blocks_at_once);
        run_stage(stage, DIF, x, count, context);
        run_stage_range(stage + 1, end, x, count * stage->radix, context);
        x += count * stage->radix * stage->span;
    }
}

/* Transforms one group. */
INLINE void run_stages(const fft_stages *stages, vcomplex *x, fft_context *context) {
    OM_ASSERT_ALIGNED(x, VEC_BYTES);
    if (stages->count)
        run_stage_range(stages->list, stages->list + stages->count, x, 1, context);
}

#endif
