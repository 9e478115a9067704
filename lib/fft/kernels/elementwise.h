/* Elementwise operations on interleaved complex numbers: conjugate and copy. */
#ifndef OM_FFT_KERNELS_ELEMENTWISE_H
#define OM_FFT_KERNELS_ELEMENTWISE_H

#include "fft/kernels/streaming.h"

/* A shorter run is not worth the scalar head and tail that align it for streaming. */
enum { MIN_STREAMED_COUNT = 4 * CACHE_LINE_REALS };

INLINE void conjugate_each(real *to, int64_t out_step, const real *from, int64_t in_step,
                           int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; i++) {
        to[i * out_step] = from[i * in_step];
        to[i * out_step + 1] = -from[i * in_step + 1];
    }
}

/* Vectors are used if the output is contiguous, and the input is contiguous or reversed. */
static void conjugate(void *out, int64_t out_step, const void *in, int64_t in_step, int64_t count,
                      bool streams) {
    OM_ASSERT(count >= 0);
#define IMAG_SIGN(lane) ((lane) % 2 ? -(real)0 : 0)
    const vreal signs = {EACH_LANE(IMAG_SIGN)};
    real *to = out;
    const real *from = in;
    int64_t begin = 0, end = 0; /* the elements that are done as whole vectors */
    if (out_step == 2 && om_abs(in_step) == 2) {
        streams &= count >= MIN_STREAMED_COUNT && misalignment(to) % 2 == 0;
        begin = streams ? (-misalignment(to) & (CACHE_LINE_REALS - 1)) / 2 : 0;
        end = begin + ((count - begin) & -(streams ? CACHE_LINE_REALS / 2 : LANES / 2));
    }
    conjugate_each(to, out_step, from, in_step, 0, begin);
    for (int64_t i = begin; i < end; i += LANES / 2) {
        const vreal value =
            in_step > 0 ? load(from + 2 * i) : reversed(load(from - 2 * i + 2 - LANES));
        write_vector(streams, to + 2 * i, flip_sign(value, signs));
    }
    conjugate_each(to, out_step, from, in_step, end, count);
}

static void copy(void *out, int64_t out_step, int64_t out_imag, const void *in, int64_t in_step,
                 int64_t in_imag, int64_t reals) {
    OM_ASSERT(reals >= 0);
    real *to = out;
    const real *from = in;
    const int64_t count = reals / 2;
    if (out_imag != 1 || in_imag != 1) {
        for (int64_t i = 0; i < count; i++) {
            to[i * out_step] = from[i * in_step];
            to[i * out_step + out_imag] = from[i * in_step + in_imag];
        }
    } else if (out_step != 2 || in_step != 2) {
        for (int64_t i = 0; i < count; i++)
            memcpy(to + i * out_step, from + i * in_step, 2 * sizeof(real));
    } else {
        memcpy(to, from, (size_t)count * 2 * sizeof(real));
    }
    if (reals % 2)
        to[count * out_step] = from[count * in_step];
}

#endif
