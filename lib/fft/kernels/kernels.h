/* The interface between the planner and the kernels: the tables that the planner builds, and the
 * functions that each instruction set provides. ../README.md has the overview.
 *
 * A line is one sequence to be transformed. Most kernels work on a group of lines at once, one line
 * per SIMD lane, so a butterfly needs no shuffles. Element j of all lines of a group is one
 * vcomplex: a vector of real parts followed by a vector of imaginary parts.
 *
 * Tables hold numbers of the plan's precision. Offsets and steps in the caller's memory count
 * reals. Below, w_n stands for exp(-2 pi i / n). */
#ifndef OM_FFT_KERNELS_KERNELS_H
#define OM_FFT_KERNELS_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fft/kernels/prefetcher.h"

/* The radices that have an unrolled butterfly: for any stage, and for the leaf (the last stage). */
#define FFT_RADICES(X) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(12)
#define FFT_LEAF_RADICES(X) FFT_RADICES(X) X(15) X(16)
/* The numbers of subsequences into which a real line can be divided; see real.h. */
#define FFT_ODD_REAL_RADICES(X) X(1) X(3) X(5) X(7) X(9)
#define FFT_REAL_RADICES(X) X(2) FFT_ODD_REAL_RADICES(X)

enum {
    FFT_MAX_RADIX = 16,
    FFT_MAX_HEAD_RADIX = 20, /* see head.h */
    FFT_MAX_REAL_RADIX = 9,
    FFT_MAX_DIRECT_PRIME = 83, /* the largest prime radix that may be done as a direct DFT */
    FFT_DIRECT_ROWS = 3,       /* pairs of outputs that such a butterfly sums at once */
    FFT_MAX_DIRECT_LINE = 320, /* the longest single line that may be done as a direct DFT */
    FFT_MAX_REAL_DIRECT = 199, /* the same for a group of real lines */
    FFT_REAL_DIRECT_ROWS = 4,  /* outputs that it sums at once */
    FFT_MAX_STAGES = 16,
    FFT_MAX_LANES = 16,
    FFT_MAX_GROUPS = 32, /* per tile */
};

/* Which line of a group a lane holds. Shuffles are cheapest within 16 bytes, and this is the order
 * in which such shuffles deinterleave adjacent complex numbers. For 8 lanes of float32:
 *
 *     lane   0 1 2 3 | 4 5 6 7
 *     line   0 1 4 5 | 2 3 6 7
 */
#define FFT_LINE_IN_LANE(lane, lanes, real_bytes)                                      \
    ((lane) / (16 / (real_bytes)) * (8 / (real_bytes)) + (lane) % (8 / (real_bytes)) + \
     (lane) / (8 / (real_bytes)) % 2 * ((lanes) / 2))

/* For a radix that om_fft_factor can give, which 14 is not. */
static inline bool om_fft_has_butterfly(int64_t radix) {
    return radix <= FFT_MAX_RADIX && radix != 11 && radix != 13;
}

/* One Cooley-Tukey stage, in place. The data is a series of blocks of radix * span elements, and
 * butterfly j of a block works on its elements j, j + span, j + 2 span, ... */
typedef struct fft_stage {
    int64_t radix, span;
    int64_t blocks_at_once;   /* that go through the later stages together, while they are cached */
    const void *twiddles;     /* [j][leg - 1]: w_(radix * span)^(j * leg); null if span is 1 */
    const void *direct_roots; /* cosines and sines, if the radix is a prime done as a direct DFT */
    const struct fft_rader *rader; /* if it is a prime done by Rader's algorithm */
} fft_stage;

/* A forward complex FFT as a list of stages. Run first to last, they take input in natural order to
 * output in digit-reversed order. Run last to first, they do the opposite. */
typedef struct fft_stages {
    int64_t length;
    int64_t rader_scratch; /* how many vcomplex its Rader stages need as scratch */
    int count;
    fft_stage list[FFT_MAX_STAGES];
    /* Index k lies at positions[k] in digit-reversed order. positions[length] is `length`. */
    const uint32_t *positions;
} fft_stages;

/* Rader's algorithm: a DFT of prime length p as a cyclic convolution, whose length is p - 1 or is
 * zero-padded to at least 2 p - 3. */
typedef struct fft_rader {
    const fft_stages *stages; /* of the convolution's length */
    const uint32_t *powers;   /* g^j modulo p, for a generator g */
    const void *weights;      /* the spectrum of the convolution's filter, digit-reversed */
} fft_rader;

/* What a transform multiplies by as it reads and as it writes. `in` is a power of two, and is 1
 * except for a complex transform in place; see ../headroom.h. */
typedef struct fft_scales {
    double in, out;
} fft_scales;

typedef enum fft_form { FFT_COMPLEX, FFT_FROM_REAL, FFT_TO_REAL } fft_form;

/* A transform by the DFT's definition; see direct.h and real_direct.h. */
typedef struct fft_direct {
    fft_form form;
    int64_t length;
    /* For a single line, vcomplex [vector of outputs][term], both from 1 to length / 2. For a
     * group, [block of outputs from 0][term from 1][output in the block]. */
    const void *roots;
} fft_direct;

/* The transform that is applied to each group of a tile. A real line has the length
 * n = real_radix * m, and is done by complex transforms of length m; see real.h. */
typedef struct fft_group_plan {
    fft_form form;
    int real_radix;
    const fft_stages *stages;
    const void *twiddles; /* [k][q - 1]: w_n^(q * k), for k up to m / 2; only for real lines */
    fft_direct direct;    /* serves real lines instead of all the above, if their radix is 0 */
} fft_group_plan;

/* Where the lines of a tile lie in the caller's memory, and where their values lie in the tile.
 * Real i of line l is at
 *
 *     data + starts[l] + i / 2 * step + i % 2 * imag
 *
 * and belongs in vector slots[i] of its group. A group with too few lines repeats its last one. */
typedef struct fft_line_map {
    void *data;
    const int64_t *starts;
    const uint32_t *evenly_spaced; /* bit g is set if the lines of group g are evenly spaced */
    int64_t step, imag, reals;
    const uint32_t *slots;
    double scales[2]; /* the even and the odd reals are multiplied by these */
    bool uncached;    /* the memory is probably not in cache, so it is prefetched */
    bool streams;     /* a scatter uses streaming stores; only for lines that lie side by side */
} fft_line_map;

/* The state of one thread's kernels. */
typedef struct fft_context {
    void *rader_scratch;
    fft_prefetcher prefetcher;
} fft_context;

/* At first it prefetches nothing. */
static inline void om_fft_start_context(fft_context *context, void *rader_scratch) {
    context->rader_scratch = rader_scratch;
    om_fft_prefetch_nothing(&context->prefetcher);
}

/* Runs a stage on `blocks` blocks of one group, from `x` on. */
typedef void fft_stage_fn(const fft_stage *stage, void *x, int64_t blocks, fft_context *context);

/* One call of a method for single contiguous lines. */
typedef struct fft_line_call {
    void *out; /* may be `in` */
    const void *in;
    int64_t lines; /* at most as many as the method takes at once */
    fft_scales scales;
    char *scratch;
    /* What the next call will read and write, or 0. A method may prefetch as much of each as this
     * call's lines take. */
    uintptr_t next_in, next_out;
} fft_line_call;

/* Returns false if a thread found no memory for its own scratch. */
typedef bool fft_line_fn(const void *plan, const fft_line_call *call);

/* Scratch memory that holds several groups, which are gathered and scattered together. */
typedef struct fft_tile {
    void *data;
    fft_context *context;
    int64_t pitch; /* from one group to the next, in vcomplex */
    int groups;
} fft_tile;

/* Evenly spaced complex rows in cache. */
typedef struct fft_incache {
    const struct fft_kernels *kernels;
    const fft_stages *stages;
    const uint32_t *positions; /* of each output in its group */
    int64_t in_gap, out_gap;   /* from one line to the next */
    bool prefetches;
} fft_incache;

/* The step between the spectrum of one real line, of odd length n = radix * m, and the spectra of
 * its packed subsequences; see real_line.h. */
typedef struct fft_real_step {
    fft_form form;
    int radix;
    bool inverse;
    int64_t m, pitch;     /* complex numbers per packed sequence, and from one to the next */
    const void *twiddles; /* [q - 1][k]: w_n^(q * k), for k up to m / 2 */
} fft_real_step;

typedef struct fft_kernels {
    int lanes, real_bytes;
    /* Of the same instruction set and precision. */
    const struct fft_strip_kernels *strips;
    const struct fft_stockham_kernels *stockham;

    /* The three steps of a tile. */
    void (*gather)(const fft_tile *tile, const fft_line_map *map);
    void (*transform)(const fft_tile *tile, const fft_group_plan *group_plan);
    void (*scatter)(const fft_tile *tile, const fft_line_map *map);
    /* Must follow a thread's streaming stores. */
    void (*fence)(void);

    /* The kernel of a stage of decimation in frequency. */
    fft_stage_fn *(*function_of)(const fft_stage *stage);

    /* For at least a group of lines. `scratch` holds two groups, and then the Rader scratch. */
    void (*incache_lines)(const fft_incache *incache, void *out, const void *in, int64_t lines,
                          fft_scales scales, void *scratch);

    /* The kernels below work on interleaved complex numbers, as the caller stores them. */

    fft_line_fn *direct_line, *real_direct_line; /* their plan is an fft_direct */
    /* The real step of an odd radix. [begin, end) counts whole vectors of k, from 0 to m / 2. */
    void (*odd_real_step)(const fft_real_step *real_step, void *bins, void *sequences,
                          int64_t begin, int64_t end);
    void (*conjugate)(void *out, int64_t out_step, const void *in, int64_t in_step, int64_t count,
                      bool streams);
    /* The steps and `imag` mean what they do in an fft_line_map. */
    void (*copy)(void *out, int64_t out_step, int64_t out_imag, const void *in, int64_t in_step,
                 int64_t in_imag, int64_t reals);
} fft_kernels;

static inline int64_t om_fft_vcomplex_bytes(const fft_kernels *kernels) {
    return 2 * kernels->lanes * kernels->real_bytes;
}

#endif
