/* The interface of the kernels for strips. A strip is a few groups of adjacent columns of a complex
 * matrix. Its first stage reads the caller's memory and its last stage writes it, so the copies
 * into and out of the tile cost no pass of their own:
 *
 *     source --entry--> tile --other stages, in place--> tile --exit--> target
 *
 * If the width is not a whole number of groups, the last group overlaps the one before it. An
 * inverse transform conjugates on entry and on exit. */
#ifndef OM_FFT_KERNELS_STRIPS_H
#define OM_FFT_KERNELS_STRIPS_H

#include "fft/kernels/kernels.h"

/* The radices of the head of a single line; see head.h. */
#define FFT_HEAD_RADICES(X) X(4) X(8) X(10) X(12) X(15) X(16) X(20)

/* The rows and columns of the lines that have a kernel of their own; see short_line.h. */
#define FFT_SHORT_MATRICES(X) X(4, 4) X(4, 8) X(8, 8) X(8, 16) X(16, 16)
enum { FFT_MAX_SHORT_POWER = 8 }; /* of two */

typedef struct fft_short_line {
    const void *twiddles;    /* those of a head */
    int64_t in_gap, out_gap; /* from one line to the next, in reals */
    bool inverse;
} fft_short_line;

/* One call of an entry, a head or an exit. Steps in the caller's memory count reals. */
typedef struct fft_strip {
    void *tile;
    int64_t pitch; /* from one group to the next, in vcomplex */
    int64_t width; /* in columns; at least a group */
    fft_scales scales;
    bool conjugates;
    uintptr_t next_in, next_out; /* that a head and an exit prefetch; see fft_line_call */
    fft_context *context;
} fft_strip;

typedef struct fft_entry fft_entry;
typedef struct fft_exit fft_exit;
/* Only a head takes several `lines`. */
typedef void fft_entry_fn(const fft_entry *entry, const fft_strip *strip, const void *in,
                          int64_t lines);
/* For `count` butterflies, from number `first` on. */
typedef void fft_exit_fn(const fft_exit *exit, const fft_strip *strip, void *out, int64_t first,
                         int64_t count);

/* The first stage. A radix of 1 only copies. */
struct fft_entry {
    fft_entry_fn *run;
    int64_t span;
    int64_t step; /* from row to row; for a head, from line to line */
    const void *twiddles;
    bool prefetches;
};

/* The leaf stage. A radix of 1 only copies. */
struct fft_exit {
    fft_exit_fn *run;
    int64_t radix;
    const int64_t *targets; /* where leg 0 of each butterfly goes, and then FFT_EXITS_AHEAD more */
    int64_t step;           /* from leg to leg */
    bool prefetches;
};

enum { FFT_EXITS_AHEAD = 2 }; /* the prefetch distance, in butterflies */

/* The step in the middle of the four-step method: element (k, c) of the first step's result is
 * multiplied by w_n^(k c), and becomes element (c, k) of the second step's input. */
typedef struct fft_transposition {
    const uint32_t *positions; /* of each row k in a group of the first step */
    int64_t rows, columns;
    int64_t pitch; /* of the second step's groups */
    /* For a short line `coarse` is null, and `fine` is [group][row] vcomplex. For a long line the
     * factors are the product of coarse[group][row], for the group's first column, and the vcomplex
     * fine[row], for each lane's distance from that column. */
    const void *coarse, *fine;
    bool streams;
} fft_transposition;

typedef struct fft_range {
    int64_t first, count;
} fft_range;

/* The step between the spectrum of a real line of length 2 m and that of the same line read as m
 * complex numbers; see untangle.h. Gaps count reals, from one line to the next. */
typedef struct fft_untangling {
    bool to_real;
    bool mirrors; /* all 2 m bins are written */
    int64_t m, in_gap, out_gap, last_gap;
    const void *twiddles; /* T[k], from k = 1 */
} fft_untangling;

/* What is done to each number, in that order. */
typedef enum fft_product {
    FFT_MULTIPLY,
    FFT_SCALE_AND_MULTIPLY,
    FFT_MULTIPLY_AND_CONJUGATE,
    FFT_CONJUGATE_MULTIPLY_AND_SCALE,
} fft_product;

typedef struct fft_strip_kernels {
    /* By radix; null where there is none. */
    fft_entry_fn *entries[FFT_MAX_RADIX + 1], *heads[FFT_MAX_HEAD_RADIX + 1];
    fft_exit_fn *exits[FFT_MAX_RADIX + 1];

    /* By the logarithm of the length. The rows are 2 to the power of half of that, rounded down.
     * The plan is an fft_short_line. */
    fft_line_fn *short_lines[FFT_MAX_SHORT_POWER + 1];

    /* For one group of the first step, at `x`. */
    void (*transpose)(const fft_transposition *step, void *middle, const void *x, int64_t group);
    /* Copies `rows` rows of `reals` reals each, which follow one another, with streaming stores. It
     * prefetches the partial cache lines at the ends of the rows that lie `ahead` reals on. */
    void (*stream_rows)(void *out, int64_t out_step, const void *in, int64_t rows, int64_t reals,
                        int64_t ahead);
    /* For `lines` lines, and bins k and m - k with k - 1 in `range`. A range that starts at 0 also
     * does bins 0 and m. Only the step to reals reads `last`, the bins m. `out` may be `in`. */
    void (*untangle)(const fft_untangling *step, void *out, const void *in, const void *last,
                     int64_t lines, fft_range range);
    /* Elementwise. `out` may be `in`. */
    void (*multiply)(fft_product kind, void *out, const void *in, const void *factors,
                     int64_t count, double scale);
    /* Whether `count` adjacent reals, each multiplied by `factor`, are all finite. */
    bool (*are_finite)(const void *reals, int64_t count, double factor);
} fft_strip_kernels;

#endif
