/* The interface of the kernels for Stockham's algorithm, which serves short contiguous lines.
 *
 * Before each stage, a line is a series of blocks. Block b is the spectrum, of length L, of the
 * subsequence that starts at element b. A stage of radix r joins r blocks into one:
 *
 *     out[b][k + t L] = sum over q of w_r^(q t) w_(r L)^(q k) in[b + q B][k]
 *
 * B is the number of blocks that it writes. The lanes hold consecutive k, so no stage but the first
 * moves a number to another lane, and the last one leaves the spectrum in its natural order. The
 * first has L = 1. Its lanes hold consecutive b instead, and it transposes its result.
 *
 * A stage may run only one or two butterflies, so it must start quickly. The plan therefore lists
 * every butterfly with its addresses. All offsets and steps count bytes. */
#ifndef OM_FFT_KERNELS_STOCKHAM_H
#define OM_FFT_KERNELS_STOCKHAM_H

#include "fft/kernels/kernels.h"

#define FFT_FIRST_RADICES(X) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(12) X(14) X(15) X(20)
#define FFT_JOINING_RADICES(X) FFT_RADICES(X) X(16) X(20)

enum { FFT_MAX_STOCKHAM_STAGES = 4 };

/* One vector of butterflies. Leg q lies q steps from `in` and from `out`, except that leg 0 of the
 * side with a variable direction lies at `zero`. That is the input of the first stage, and the
 * output of the others. An inverse transform steps backwards there, which conjugates w_r at no
 * cost. */
typedef struct fft_stockham_butterfly {
    int64_t in, out, zero;
    const void *twiddles; /* [q - 1], as times_by_lane takes them */
} fft_stockham_butterfly;

typedef struct fft_stockham_stage fft_stockham_stage;

/* `next` is 0, or the start of as much memory to prefetch as the lines take. */
typedef void fft_stockham_fn(const fft_stockham_stage *stage, char *out, const char *in,
                             int64_t lines, uintptr_t next);

struct fft_stockham_stage {
    fft_stockham_fn *run;
    const fft_stockham_butterfly *list; /* line after line */
    int64_t count;                      /* per line */
    int64_t in_step, out_step;
};

typedef struct fft_stockham {
    int64_t reals, gap; /* of a line, and from one line of the output to the next */
    const fft_stockham_stage *last;
    fft_stockham_stage stages[FFT_MAX_STOCKHAM_STAGES]; /* at least two */
    int64_t lines_at_once, scratch_bytes;
} fft_stockham;

typedef struct fft_stockham_kernels {
    fft_line_fn *run; /* its plan is an fft_stockham */
    /* By radix; null where there is none. */
    fft_stockham_fn *first[FFT_MAX_HEAD_RADIX + 1], *joining[FFT_MAX_HEAD_RADIX + 1];
} fft_stockham_kernels;

#endif
