/* What the planner hands to the kernels.
 *
 * All arithmetic is done on bundles: a vector of real parts and one of imaginary parts, whose lanes
 * belong to different lines, so that no butterfly shuffles. A group is as many lines as a vector
 * has lanes. Tables hold the plan's precision; offsets and steps in the caller's memory count
 * reals. */
#ifndef OM_FFT_KERNELS_H
#define OM_FFT_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fft/ahead.h"

/* The radices with a butterfly of their own: for any stage, and for the last alone. */
#define FFT_RADICES(X) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(12)
#define FFT_LEAF_RADICES(X) FFT_RADICES(X) X(15) X(16)
/* The radices by which a real line can be folded. */
#define FFT_ODD_FOLDS(X) X(1) X(3) X(5) X(7) X(9)
#define FFT_FOLDS(X) X(2) FFT_ODD_FOLDS(X)

enum {
    FFT_MAX_RADIX = 16,
    FFT_MAX_FOLD = 9,
    FFT_MAX_DIRECT = 83,  /* the largest prime that may be summed term by term */
    FFT_DIRECT_ROWS = 3,  /* how many pairs of its outputs are summed at once */
    FFT_MAX_SUMMED = 320, /* the longest line that may be summed alone */
    FFT_MAX_STAGES = 16,
    FFT_MAX_LANES = 16,
    FFT_MAX_GROUPS = 32, /* in a tile */
};

/* Which line of a group a lane holds: the order in which shuffles within 16 bytes part a run of
 * complex numbers into real and imaginary parts. */
#define FFT_LINE_OF(lane, lanes, real_bytes)                                           \
    ((lane) / (16 / (real_bytes)) * (8 / (real_bytes)) + (lane) % (8 / (real_bytes)) + \
     (lane) / (8 / (real_bytes)) % 2 * ((lanes) / 2))

static inline bool om_fft_has_butterfly(int64_t radix) {
    return radix <= FFT_MAX_RADIX && radix != 11 && radix != 13;
}

/* Butterflies in place, over blocks of radix * span bundles. */
typedef struct fft_stage {
    int64_t radix, span;
    int64_t batch;                 /* blocks to take through the later stages at a time */
    const void *twiddles;          /* [span][radix - 1] complex; null if span is 1 */
    const void *matrix;            /* cosines and sines, for a prime summed term by term */
    const struct fft_rader *rader; /* for a larger prime */
} fft_stage;

/* A complex forward transform. Its stages, first to last, take input in order to scrambled output;
 * last to first, they take scrambled input to output in order. */
typedef struct fft_chain {
    int64_t length;
    int64_t spare; /* bundles of scratch that its Rader stages need */
    int stage_count;
    fft_stage stages[FFT_MAX_STAGES];
    const uint32_t *places; /* where the scrambled order keeps each index, and `length` itself */
} fft_chain;

/* A prime transform as a cyclic convolution of length p - 1, or else zero-padded. */
typedef struct fft_rader {
    const fft_chain *chain;
    const uint32_t *powers; /* of a generator modulo p */
    const void *weights;    /* the spectrum of the roots of unity, scrambled */
} fft_rader;

typedef enum fft_form { FFT_COMPLEX, FFT_FROM_REAL, FFT_TO_REAL } fft_form;

/* What is done to a group. A real line of length fold * m is dealt into `fold` sequences, which are
 * transformed two at a time, as the parts of complex ones that lie m + 1 bundles apart. */
typedef struct fft_recipe {
    fft_form form;
    int fold;
    const fft_chain *chain;
    const void *twiddles; /* [m / 2 + 1][fold - 1] complex */
} fft_recipe;

/* The lines of a tile in the caller's memory. Real i of a line lies at i / 2 * step + i % 2 * imag
 * from its start, and in vector slots[i] of its group. A short group repeats its last line. */
typedef struct fft_port {
    void *data;
    const int64_t *starts;
    const uint32_t *even_groups; /* bit g is set if the lines of group g are evenly spaced */
    int64_t step, imag, reals;
    const uint32_t *slots;
    double scales[2]; /* for even and odd reals, on the way out */
    bool far;         /* probably not in cache */
    bool streams;     /* on the way out, past the caches; for lines that lie side by side */
} fft_port;

/* What the kernels need beside their data. */
typedef struct fft_aids {
    void *spare; /* for Rader stages */
    fft_ahead ahead;
} fft_aids;

/* Scratch for groups that are moved together. */
typedef struct fft_tile {
    void *bundles;
    fft_aids *aids;
    int64_t pitch; /* bundles from group to group */
    int groups;
} fft_tile;

/* One step of a split line: transforms down the columns of a row-major matrix. */
typedef struct fft_columns {
    const fft_chain *chain;
    int leaf;              /* the radix done while moving: the last stage's, or else 1 */
    int64_t leaves;        /* the chain's length over that */
    const uint32_t *first; /* the first row of each leaf */
    int64_t count, groups; /* of columns; the last group steps back to be full */
    int64_t pitch;         /* bundles from group to group */
} fft_columns;

/* One contiguous complex line as a matrix, by the four-step method. Between the steps it lies in
 * `middle`, as the groups of the second. */
typedef struct fft_split {
    fft_columns in, out;
    /* The twiddles: [group][row] complex for each group's first column, and [row] bundles for the
     * lanes relative to that. Or no coarse ones, and [group][row] bundles. */
    const void *coarse, *fine;
    bool inverse;
    double scale;
} fft_split;

/* Complex lines, `gap` apart: contiguous rows, or else columns that lie side by side. */
typedef struct fft_near {
    const struct fft_kernels *kernels;
    fft_columns matrix;     /* its count is the input's step, in complex numbers */
    const uint32_t *places; /* of a row's outputs; null for columns */
    int64_t in_gap, out_gap, out_step;
    bool inverse;
    double scale;
} fft_near;

/* One contiguous complex line, of at least two vectors, summed term by term. */
typedef struct fft_summed {
    int64_t length;
    const void *roots; /* [vector of outputs][term] bundles, both from 1 to length / 2 */
    double scale;
} fft_summed;

/* A recipe's fold, for one line whose lanes run over the bins. */
typedef struct fft_folding {
    fft_form form;
    int fold;
    bool inverse;
    int64_t m, pitch; /* complex numbers in a sequence, and from one to the next */
    /* [fold - 1][m / 2 + 1] complex. For a fold of 2, -i w^k on the way from reals and i w^k on the
     * way to them, where w turns as the transform does. */
    const void *twiddles;
} fft_folding;

typedef struct fft_kernels {
    int lanes, real_bytes;

    void (*gather)(const fft_tile *tile, const fft_port *port);
    void (*transform)(const fft_tile *tile, const fft_recipe *recipe);
    void (*scatter)(const fft_tile *tile, const fft_port *port);

    /* Ends a run of streaming scatters. */
    void (*fence)(void);

    /* The steps of a line that fits in cache, for groups [begin, end). `scratch` holds a group of
     * the first step, and then what either chain spares. */
    void (*split_in)(const fft_split *split, void *middle, const void *in, int64_t begin,
                     int64_t end, void *scratch);
    void (*split_out)(const fft_split *split, void *out, void *middle, int64_t begin, int64_t end,
                      void *scratch);
    /* The first step of a longer line, for a gathered tile of the groups from `first` on. */
    void (*twist)(const fft_split *split, const fft_tile *tile, int64_t first, void *middle,
                  bool streams);

    /* For a group of lines or more. `scratch` holds two groups, and then what the chain spares. */
    void (*near_lines)(const fft_near *near, void *out, const void *in, int64_t lines,
                       void *scratch);

    /* The rest work on complex numbers as the caller stores them. */

    /* `out` may be `in`. */
    void (*sum_line)(const fft_summed *line, void *out, const void *in);
    /* A fold of 2, for bins k and m - k with k in [begin, end). `out` may be `in`. */
    void (*untangle)(const fft_folding *folding, void *out, const void *in, int64_t begin,
                     int64_t end);
    /* An odd fold, for k in vectors [begin, end) of those that m / 2 + 1 fills. */
    void (*fold)(const fft_folding *folding, void *bins, void *sequences, int64_t begin,
                 int64_t end);
    void (*multiply)(void *out, const void *in, const void *factors, int64_t count);
    void (*conjugate)(void *out, int64_t out_step, const void *in, int64_t in_step, int64_t count,
                      bool streams);
    /* Steps and `imag` are as in a port. */
    void (*copy)(void *out, int64_t out_step, int64_t out_imag, const void *in, int64_t in_step,
                 int64_t in_imag, int64_t reals);
} fft_kernels;

#endif
