/* Standard exponential and normal draws, in the working precision of real.h. */
#ifndef OM_RANDOM_KERNELS_VARIATES_H
#define OM_RANDOM_KERNELS_VARIATES_H

#include "random/kernels/real.h"

#define TAIL_START ((real)(TAIL_BITS * 0.6931471805599453)) /* -log(2^-TAIL_BITS) */

/* The exponential distribution is memoryless, so a draw beyond TAIL_START can be replaced by
 * TAIL_START plus a fresh draw, which has all its bits. */
__attribute__((cold)) static void redraw_tail(const om_philox *philox, uint32_t plane,
                                              int64_t first, int count, real *logs) {
    enum { PIECE = OM_BATCH / 4 }; /* this is the deepest frame on the stack */
    ALIGNED word fresh[PIECE + OM_BATCH_ALIGN];
    for (int i = 0; i < count; i += LANES) {
        if (i % PIECE == 0)
            draw_words(philox, plane, first + i, count - i < PIECE ? count - i : PIECE, fresh);
        const vreal old = load_real(logs + i);
        const vreal tail = log_of_fraction(load_word(fresh + i % PIECE)) - TAIL_START;
        store_real(logs + i, VEC_SELECT(old < -TAIL_START, tail, old));
    }
}

/* Logarithms of uniforms, which are minus standard exponentials. None is 0. The tail uses the
 * plane after `plane`. */
static inline void draw_logs(const om_philox *philox, uint32_t plane, int64_t first, int count,
                             real *logs) {
    draw_words(philox, plane, first, count, (word *)logs);
    vreal least = {0};
    for (int i = 0; i < count; i += LANES) {
        const vreal value = log_of_fraction((vword)load_real(logs + i));
        least = real_min(least, value);
        store_real(logs + i, value);
    }
    if (mask_bits(least < -TAIL_START))
        redraw_tail(philox, plane + 1, first, count, logs);
}

typedef struct normal_pair {
    vreal x, y;
} normal_pair;

/* The Box-Muller transform: (x, y) = sqrt(-2 log(u)) (cos a, sin a). The angle a is drawn within
 * 45 degrees of 0, where short polynomials suffice. Bit 0 of its word negates both results and
 * bit 1 swaps them, which gives the other three quarters of the circle. */
INLINE normal_pair box_muller(vreal log, vword bits) {
    const vreal angle = centred_fraction(bits) * (real)0.5;
    const vreal sine = REAL(sinpi)(angle), cosine = REAL(cospi)(angle);
    const vreal radius = (vreal)((vword)REAL(sqrt)(log * -2) ^ bits << (REAL_BITS - 1));
    const vmask swap = (vmask)(bits << (REAL_BITS - 2)) < 0;
    return (normal_pair){radius * VEC_SELECT(swap, sine, cosine),
                         radius * VEC_SELECT(swap, cosine, sine)};
}

_Static_assert(2 * PAIR_RUN == OM_BATCH_ALIGN, "a batch starts with a whole run of pairs");

INLINE int pairs_for(int count) {
    return (count + OM_BATCH_ALIGN - 1) / OM_BATCH_ALIGN * PAIR_RUN;
}

/* Pair i gives the elements i + (i & -PAIR_RUN) and PAIR_RUN after that:
 *
 *     elements   x0 ... x15 | y0 ... y15 | x16 ... x31 | y16 ... y31
 */
INLINE void pair_up(const real *logs, const word *angles, int pairs, real *normals) {
    for (int i = 0; i < pairs; i += LANES) {
        const normal_pair pair = box_muller(load_real(logs + i), load_word(angles + i));
        store_real(normals + i + (i & -PAIR_RUN), pair.x);
        store_real(normals + i + (i & -PAIR_RUN) + PAIR_RUN, pair.y);
    }
}

/* `logs` and `angles` are scratch for OM_BATCH / 2 values each. */
static inline void draw_normals(const om_batch *batch, real *logs, word *angles, real *normals) {
    const int pairs = pairs_for(batch->count);
    draw_words(&batch->philox, PLANE_ANGLE, batch->first / 2, pairs, angles);
    draw_logs(&batch->philox, PLANE_RADIUS, batch->first / 2, pairs, logs);
    pair_up(logs, angles, pairs, normals);
}

#endif
