/* The numbers that choose how a transform is computed. Every one of them can change the last bits
 * of a result. So they are the same on every machine, and nothing here is timed or read from the
 * CPU. Numbers that only affect speed, such as when to stream or to use a thread, are in lib/cpu.
 *
 * The costs are a fitted model. Their unit is roughly one CPU cycle on one group of lines, whatever
 * the width of the vectors, and only their ratios matter. They were fitted to timings of these
 * kernels, and serve all instruction sets alike. No script refits them: to check a choice, force
 * each method in turn and time it. cost.c and the passes combine them into the cost of each
 * method. */
#ifndef OM_FFT_SUPPORT_MODEL_H
#define OM_FFT_SUPPORT_MODEL_H

#include <math.h>

#include "fft/kernels/kernels.h"

/* Per element, by radix: a stage with twiddle factors, and a leaf stage, which has none. */
static const float FFT_STAGE_COST[FFT_MAX_RADIX + 1] = {
    [2] = 3.2f, [3] = 3.7f, [4] = 3.6f,  [5] = 5.2f,  [6] = 4.4f,      [7] = 7.2f,
    [8] = 5.0f, [9] = 7.0f, [10] = 6.6f, [12] = 5.8f, [15] = INFINITY, [16] = INFINITY};
static const float FFT_LEAF_COST[FFT_MAX_RADIX + 1] = {
    [2] = 3.0f, [3] = 3.0f,  [4] = 2.8f,  [5] = 3.8f,  [6] = 3.2f, [8] = 3.5f,
    [9] = 5.0f, [10] = 5.2f, [12] = 4.3f, [15] = 6.3f, [16] = 5.0f};
/* The same for the head of a line. */
static const float FFT_HEAD_COST[FFT_MAX_HEAD_RADIX + 1] = {
    [4] = 7.1f, [8] = 9.1f, [10] = 12.4f, [12] = 10.3f, [15] = 12.9f, [16] = 10.3f, [20] = 12.6f};

/* Per vector of interleaved numbers, by radix: the first stage of Stockham's algorithm, and a later
 * one. */
static const float FFT_FIRST_COST[FFT_MAX_HEAD_RADIX + 1] = {
    [4] = 2.2f,  [5] = 2.6f,  [6] = 2.3f,  [7] = 3.2f,  [8] = 2.9f, [9] = 3.5f,
    [10] = 3.5f, [12] = 3.0f, [14] = 4.2f, [15] = 3.8f, [20] = 4.4f};
static const float FFT_JOINING_COST[FFT_MAX_HEAD_RADIX + 1] = {
    [2] = 2.9f, [3] = 2.9f, [4] = 2.7f,  [5] = 3.4f,  [6] = 3.0f,  [7] = 4.3f,
    [8] = 3.4f, [9] = 4.5f, [10] = 4.1f, [12] = 3.6f, [16] = 4.5f, [20] = 4.8f};

/* Per element: the penalty for a group that outgrows each level of a typical cache. */
static const struct {
    int64_t longest;
    double cost;
} FFT_CACHE_COST[] = {{512, 0}, {6144, 1.5}, {131072, 5}, {INT64_MAX, 25}};

/* A cost of the form each * count + fixed. */
typedef struct fft_linear_cost {
    double each, fixed;
} fft_linear_cost;

static inline double om_fft_cost_of(fft_linear_cost cost, int64_t count) {
    return cost.each * (double)count + cost.fixed;
}

static const struct {
    /* Within the stages. */
    double call;                     /* starting the stages of one group */
    fft_linear_cost direct_prime;    /* per element of a direct butterfly, by its radix */
    fft_linear_cost convolution;     /* Rader's, beside its two transforms, by its length */
    double rader_reordering;         /* per element of Rader's butterfly */
    fft_linear_cost real_direct_row; /* one output of a real direct DFT, by the number of terms */
    float untangling;                /* per bin of a real line, beside its butterfly */

    /* The copies of a group in and out. */
    fft_linear_cost tiled;   /* by the reals read and written per line */
    fft_linear_cost strips;  /* by the length */
    fft_linear_cost incache; /* by the length */

    /* A single complex line. */
    double first_step, exit;          /* per element of a group: the moves of the two steps */
    fft_linear_cost short_line;       /* by its vectors times the logarithm of its length */
    double head;                      /* starting a line with a head */
    double stockham_stage;            /* starting one */
    fft_linear_cost batched_stockham; /* a line that shares its calls, by its cost alone */
    double outgrown;                  /* per stage from the third, for each 8 bytes of a line beyond
                                         FFT_EASY_STOCKHAM_BYTES */
    double unaligned;                 /* per vector of such a stage, if its vectors overlap */
    double oblong;                    /* the share added per doubling of columns over rows */
    fft_linear_cost direct_vector;    /* one vector of outputs, by the number of terms */
    fft_linear_cost real_direct_vector;
    double direct_line;
    double convolved_columns;  /* per element of a group: its moves and its twiddle factors */
    fft_linear_cost bluestein; /* beside its two transforms, by the vectors of its length */

    /* A pass that takes one line at a time. */
    double line;                            /* per complex transform */
    double batched_real_line;               /* what such a line pays if it is real */
    double even_real_step, odd_real_step;   /* per vector */
    double mirrored_bins;                   /* per vector, if the even step writes those too */
    double odd_packing;                     /* per element */
    double short_step_copy, long_step_copy; /* per element of a strided line */
    double uncached_line;                   /* per vector of a line that is not in cache */
} FFT_COST = {
    .call = 20,
    .direct_prime = {.each = 0.68, .fixed = 1.5},
    .convolution = {.each = 1.5, .fixed = 60},
    .rader_reordering = 5,
    .real_direct_row = {.each = 1.5, .fixed = 6},
    .untangling = 1,
    .tiled = {.each = 2.7, .fixed = 200},
    .strips = {.each = 2.5, .fixed = 40},
    .incache = {.each = 8.4, .fixed = 40},
    .first_step = 10,
    .exit = 1,
    .short_line = {.each = 1.9, .fixed = 27},
    .head = 20,
    .stockham_stage = 18,
    .batched_stockham = {.each = 1.09, .fixed = -33},
    .outgrown = 0.5,
    .unaligned = 0.5,
    .oblong = 0.005,
    .direct_vector = {.each = 4, .fixed = 15},
    .real_direct_vector = {.each = 2.4, .fixed = 12},
    .direct_line = 40,
    .convolved_columns = 8,
    .bluestein = {.each = 10, .fixed = 100},
    .line = 80,
    .batched_real_line = 35,
    .even_real_step = 5,
    .odd_real_step = 8,
    .mirrored_bins = 4,
    .odd_packing = 1.5,
    .short_step_copy = 1.5,
    .long_step_copy = 6,
    .uncached_line = 24,
};

enum {
    /* Up to this prime, Rader's algorithm would save little time and have 1.5 times the error. */
    FFT_MAX_ALWAYS_DIRECT = 59,
    /* For smaller primes, Bluestein's algorithm has about twice the error of the other methods. */
    FFT_MIN_BLUESTEIN_PRIME = 200,
    /* Up to this length of convolution, Rader's weights are corrected for the gain of the stages,
     * and are computed in long double for a double-precision plan. Otherwise a short prime would
     * be much less accurate than its direct DFT. */
    FFT_MAX_REFINED_RADER = 1280,

    FFT_MAX_STAGED_LENGTH = 1 << 22,     /* the longest side of a four-step matrix */
    FFT_MAX_TILE_BYTES = 8 << 20,        /* a longer group is not tiled */
    FFT_MAX_CACHED_LINE_BYTES = 1 << 20, /* a line up to this size is taken to be in cache */
    FFT_MAX_INCACHE_BYTES = 8 << 20,     /* and so is a pass over rows up to this size */
    FFT_MAX_HEADED_BYTES = 256 << 10,    /* the longest line that may have a head */
    FFT_MAX_STOCKHAM_BYTES = 12000,      /* the longest line for Stockham's algorithm */
    FFT_EASY_STOCKHAM_BYTES = 3200,      /* its tables and buffers then fit in the L1 cache */
    FFT_MAX_CONVOLVED_ROW_BYTES = 32 << 10,
    FFT_MAX_CACHED_ELEMENTS = 1 << 18,     /* a batch of more pays `uncached_line` */
    FFT_LONG_STEP = 16,                    /* in reals; from here on, `long_step_copy` applies */
    FFT_MAX_FULL_TWIDDLE_BYTES = 64 << 10, /* a longer line has coarse and fine twiddle factors */
};

#endif
