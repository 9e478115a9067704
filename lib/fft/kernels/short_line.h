/* The whole transform of a line that is just a head and an exit. At these lengths, setting up the
 * general kernels would take as long as a good part of the arithmetic; here every step is a
 * constant. */
#ifndef OM_FFT_KERNELS_SHORT_LINE_H
#define OM_FFT_KERNELS_SHORT_LINE_H

#include "fft/kernels/head.h"

INLINE void transform_short(int rows, int columns, const fft_short_line *line,
                            const fft_line_call *call) {
    const real *in = call->in;
    real *out = call->out;
    uintptr_t next_in = call->next_in, next_out = call->next_out;
    vcomplex tile[FFT_MAX_RADIX * FFT_MAX_RADIX / LANES], rooms[2];
    const vcomplex *in_scales = leg_scales(&rooms[0], call->scales.in, line->inverse);
    const vcomplex *out_scales = leg_scales(&rooms[1], call->scales.out, line->inverse);
    for (int64_t lines = call->lines; lines > 0;
         lines--, in += line->in_gap, out += line->out_gap) {
        const vcomplex *factors = line->twiddles;
        ROLLED
        for (int j = 0; j < columns; j += LANES, factors += rows - 1) {
            prefetch_next(&next_in, rows * 2 * VEC_BYTES);
            head_butterfly(rows, interleaved_legs(in + 2 * j, 2 * columns, in_scales), factors,
                           tile + j, columns);
        }
        ROLLED
        for (int k = 0; k < rows; k += LANES) {
            prefetch_next(&next_out, columns * 2 * VEC_BYTES);
            butterfly(columns, (legs){PLAIN, tile + k / LANES * columns, 1, NULL, NULL},
                      interleaved_legs(out + 2 * k, 2 * rows, out_scales));
        }
    }
}

#define DEFINE_SHORT_LINE(rows, columns)                                                \
    static bool short_##rows##_##columns(const void *plan, const fft_line_call *call) { \
        if (HAS_HEAD(rows) && HAS_HEAD(columns))                                        \
            transform_short(rows, columns, plan, call);                                 \
        return true;                                                                    \
    }
FFT_SHORT_MATRICES(DEFINE_SHORT_LINE)

#endif
