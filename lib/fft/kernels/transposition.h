/* The twiddle factors and the transposition between the two steps of the four-step method.
 * line/four_step.h has the formulas. */
#ifndef OM_FFT_KERNELS_TRANSPOSITION_H
#define OM_FFT_KERNELS_TRANSPOSITION_H

#include "fft/kernels/stream_run.h"
#include "fft/kernels/strips.h"
#include "fft/kernels/vcomplex.h"

/* Stores a square of LANES elements of a group, with its elements and its lines exchanged.
 * Streaming stores must fill each cache line at once, so they wait for the imaginary parts. */
INLINE void store_transposed(bool streams, vcomplex *to, const vcomplex *square) {
    vreal re[LANES], im[LANES];
    UNROLL
    for (int lane = 0; lane < LANES; lane++) {
        re[lane] = square[LINE_IN_LANE(lane)].re;
        im[lane] = square[LINE_IN_LANE(lane)].im;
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

/* In both directions, the last square overlaps the one before it so as to be full. */
INLINE void twiddle_and_transpose(bool factored, bool streams, const fft_transposition *step,
                                  vcomplex *middle, const vcomplex *x, int64_t group) {
    const int64_t rows = step->rows, pitch = step->pitch;
    const uint32_t *positions = step->positions;
    const real *coarse = factored ? (const real *)step->coarse + 2 * group * rows : NULL;
    const vcomplex *fine = (const vcomplex *)step->fine + (factored ? 0 : group * rows);
    vcomplex *to = middle + om_min(group * LANES, step->columns - LANES);
    for (int64_t next = 0; next < rows; next += LANES, to += pitch) {
        const int64_t first = om_min(next, rows - LANES);
        vcomplex square[LANES];
        UNROLL
        for (int i = 0; i < LANES; i++) {
            const int64_t row = first + i;
            square[i] = times(x[positions[row]],
                              factored ? times_scalar(fine[row], coarse + 2 * row) : fine[row]);
        }
        store_transposed(streams, to, square);
    }
}

static void transpose_group(const fft_transposition *step, void *middle, const void *x,
                            int64_t group) {
    OM_ASSERT(step->rows >= LANES && step->columns >= LANES);
    OM_ASSERT_ALIGNED(middle, VEC_BYTES);
    if (!step->coarse)
        twiddle_and_transpose(false, false, step, middle, x, group);
    else if (!step->streams)
        twiddle_and_transpose(true, false, step, middle, x, group);
    else
        twiddle_and_transpose(true, true, step, middle, x, group);
}

#endif
