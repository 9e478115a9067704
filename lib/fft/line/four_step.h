/* The four-step method, which fills the lanes from a single line. A line of length n = R * C is
 * read as a row-major matrix of R rows and C columns. With w = exp(-2 pi i / n):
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
 * Both steps are done by strips. `middle` holds B group by group, so it is the second step's tile.
 * A line that fits in the cache takes R from the radices of kernels/head.h if it can: the whole
 * first step is then one butterfly, in registers. */
#ifndef OM_FFT_LINE_FOUR_STEP_H
#define OM_FFT_LINE_FOUR_STEP_H

#include "fft/line/batch.h"
#include "fft/strip/strip.h"

/* A function, and the plan that it is given. */
typedef struct fft_line_runner {
    fft_line_fn *run;
    const void *plan;
} fft_line_runner;

typedef struct fft_four_step {
    fft_line_runner runner; /* it points into this struct, which must therefore not move */
    const fft_kernels *kernels;
    bool inverse, threaded;
    fft_short_line whole; /* if one kernel does both steps */
    fft_entry head; /* its function is null if the first step is `first` and `transposition` */
    fft_strip_plan first, second;
    fft_transposition transposition;   /* its rows, columns and pitch are always set */
    int64_t first_width, second_width; /* of a strip, in columns */
    int64_t middle_bytes;              /* of the matrix between the steps */
    int64_t thread_bytes;              /* of the scratch that each thread needs */
    int64_t lines_at_once;
    /* How much of the next call's output the middle stages prefetch, and at what interval of work.
     */
    int64_t paced_bursts, pace;
    int64_t flat_groups; /* of `middle`, if it follows a head and fits in the L1 cache; else 0 */
} fft_four_step;

/* The vectors of `kernels` may be narrower than the builder's. The length must give a matrix. */
bool om_fft_four_step_plan(fft_builder *builder, const fft_kernels *kernels, fft_four_step *plan,
                           int64_t length, bool inverse, const fft_line_batch *batch);
int64_t om_fft_four_step_scratch_bytes(const fft_four_step *plan);

#endif
