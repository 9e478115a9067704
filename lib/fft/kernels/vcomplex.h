/* Vectors of complex numbers: their arithmetic, and the shuffles that convert them from and to the
 * interleaved form in which the caller stores them. */
#ifndef OM_FFT_KERNELS_VCOMPLEX_H
#define OM_FFT_KERNELS_VCOMPLEX_H

#include "fft/kernels/vreal.h"

/* One complex number per lane. */
typedef struct vcomplex {
    vreal re, im;
} vcomplex;

/* A segment is 16 bytes of a vector. Shuffles that stay within segments are the cheapest. */
#define SEGMENT_LANES (16 / REAL_BYTES)
#define LINE_IN_LANE(lane) FFT_LINE_IN_LANE(lane, LANES, REAL_BYTES)
INLINE vcomplex plus(vcomplex a, vcomplex b) {
    return (vcomplex){a.re + b.re, a.im + b.im};
}

INLINE vcomplex minus(vcomplex a, vcomplex b) {
    return (vcomplex){a.re - b.re, a.im - b.im};
}

/* a + i b */
INLINE vcomplex plus_i(vcomplex a, vcomplex b) {
    return (vcomplex){a.re - b.im, a.im + b.re};
}

INLINE vcomplex minus_i(vcomplex a, vcomplex b) {
    return (vcomplex){a.re + b.im, a.im - b.re};
}

INLINE vcomplex conjugated(vcomplex a) {
    return (vcomplex){a.re, -a.im};
}

/* a + factor * b */
INLINE vcomplex plus_scaled(vcomplex a, real factor, vcomplex b) {
    return (vcomplex){multiply_add(splat(factor), b.re, a.re),
                      multiply_add(splat(factor), b.im, a.im)};
}

INLINE vcomplex minus_scaled(vcomplex a, real factor, vcomplex b) {
    return (vcomplex){multiply_add(splat(factor), -b.re, a.re),
                      multiply_add(splat(factor), -b.im, a.im)};
}

/* -i a */
INLINE vcomplex turned(vcomplex a) {
    return (vcomplex){a.im, -a.re};
}

INLINE vcomplex negated(vcomplex a) {
    return (vcomplex){-a.re, -a.im};
}

/* a + i factor b */
INLINE vcomplex plus_scaled_i(vcomplex a, real factor, vcomplex b) {
    return minus_scaled(a, factor, turned(b));
}

INLINE vcomplex minus_scaled_i(vcomplex a, real factor, vcomplex b) {
    return plus_scaled(a, factor, turned(b));
}

INLINE vcomplex times(vcomplex a, vcomplex b) {
    return (vcomplex){multiply_add(a.re, b.re, -(a.im * b.im)),
                      multiply_add(a.re, b.im, a.im * b.re)};
}

INLINE vcomplex scaled(vcomplex a, real factor) {
    return (vcomplex){a.re * factor, a.im * factor};
}

INLINE vcomplex times_scalar(vcomplex a, const real factor[2]) {
    return times(a, (vcomplex){splat(factor[0]), splat(factor[1])});
}

/* Splits two vectors of interleaved complex numbers into real and imaginary parts. Staying within
 * segments gives the order of LINE_IN_LANE. With 8 lanes:
 *
 *     low    r0 i0 r1 i1 | r2 i2 r3 i3        re    r0 r1 r4 r5 | r2 r3 r6 r7
 *     high   r4 i4 r5 i5 | r6 i6 r7 i7   ->   im    i0 i1 i4 i5 | i2 i3 i6 i7
 */
INLINE vcomplex deinterleave(vreal low, vreal high) {
#define REAL_PART(lane) (2 * LINE_IN_LANE(lane))
#define IMAG_PART(lane) (2 * LINE_IN_LANE(lane) + 1)
    return (vcomplex){SHUFFLE(low, high, REAL_PART), SHUFFLE(low, high, IMAG_PART)};
}

/* Interleaves the low or the high halves of each segment of two vectors. Applied to `re` and `im`
 * above, these give back `low` and `high`. */
#define ZIP_SEGMENT_LOW(lane) \
    ((lane) / SEGMENT_LANES * SEGMENT_LANES + (lane) % SEGMENT_LANES / 2 + (lane) % 2 * LANES)
#define ZIP_SEGMENT_HIGH(lane) (ZIP_SEGMENT_LOW(lane) + SEGMENT_LANES / 2)

INLINE vcomplex load_complex(const real *from) {
    return deinterleave(load(from), load(from + LANES));
}

INLINE void store_complex(real *to, vcomplex value) {
    store(to, SHUFFLE(value.re, value.im, ZIP_SEGMENT_LOW));
    store(to + LANES, SHUFFLE(value.re, value.im, ZIP_SEGMENT_HIGH));
}

/* From values in the order of their lines to the order of LINE_IN_LANE, and (below) back. */
INLINE vreal to_lane_order(vreal a) {
#if REAL_BYTES == 4 && VEC_BYTES == 32
    /* As in `reversed`. */
    return (vreal)__builtin_shufflevector((vf64)a, (vf64)a, 0, 2, 1, 3);
#else
    return SHUFFLE(a, a, LINE_IN_LANE);
#endif
}

INLINE vreal to_line_order(vreal a) {
#define LANE_OF_LINE(line)                                                                       \
    ((line) % (LANES / 2) / (SEGMENT_LANES / 2) * SEGMENT_LANES + (line) % (SEGMENT_LANES / 2) + \
     (line) / (LANES / 2) * (SEGMENT_LANES / 2))
    return SEGMENTS == 2 ? to_lane_order(a) : SHUFFLE(a, a, LANE_OF_LINE);
}

/* Loads the LANES complex numbers that end with the one at `last`, in reverse order. */
INLINE vcomplex load_backwards(const real *last) {
    return deinterleave(reversed(load(last + 2 - LANES)), reversed(load(last + 2 - 2 * LANES)));
}

INLINE void store_backwards(real *last, vcomplex value) {
    store(last + 2 - LANES, reversed(SHUFFLE(value.re, value.im, ZIP_SEGMENT_LOW)));
    store(last + 2 - 2 * LANES, reversed(SHUFFLE(value.re, value.im, ZIP_SEGMENT_HIGH)));
}

/* One complex number in every lane. */
INLINE vcomplex splat_complex(const real *from) {
    return (vcomplex){splat(from[0]), splat(from[1])};
}

INLINE void store_first(real *to, vcomplex value) {
    to[0] = value.re[0];
    to[1] = value.im[0];
}

/* Transposes a square of LANES by LANES reals. It first transposes within segments and then moves
 * whole segments, so that no round needs a general shuffle. */
INLINE void transpose(vreal rows[LANES]) {
    vreal mixed[LANES];
    UNROLL
    for (int k = 0; k < LANES; k += 2) {
        mixed[k] = SHUFFLE(rows[k], rows[k + 1], ZIP_SEGMENT_LOW);
        mixed[k + 1] = SHUFFLE(rows[k], rows[k + 1], ZIP_SEGMENT_HIGH);
    }
    UNROLL
    for (int k = 0; k < LANES; k += 2) {
#if REAL_BYTES == 4
#define PAIRS_LOW(lane) ((lane) / 4 * 4 + (lane) % 2 + (lane) / 2 % 2 * LANES)
#define PAIRS_HIGH(lane) (PAIRS_LOW(lane) + 2)
        const int from = k / 4 * 4 + k / 2 % 2;
        rows[k] = SHUFFLE(mixed[from], mixed[from + 2], PAIRS_LOW);
        rows[k + 1] = SHUFFLE(mixed[from], mixed[from + 2], PAIRS_HIGH);
#else
        rows[k] = mixed[k];
        rows[k + 1] = mixed[k + 1];
#endif
    }
#define EVEN_SEGMENTS(lane) ((lane) / SEGMENT_LANES * 2 * SEGMENT_LANES + (lane) % SEGMENT_LANES)
#define ODD_SEGMENTS(lane) (EVEN_SEGMENTS(lane) + SEGMENT_LANES)
    UNROLL
    for (int round = 0; round < __builtin_ctz(SEGMENTS); round++) {
        UNROLL
        for (int k = 0; k < LANES / 2; k++) {
            const int from = EVEN_SEGMENTS(k);
            mixed[k] = SHUFFLE(rows[from], rows[(from + SEGMENT_LANES) % LANES], EVEN_SEGMENTS);
            mixed[k + LANES / 2] =
                SHUFFLE(rows[from], rows[(from + SEGMENT_LANES) % LANES], ODD_SEGMENTS);
        }
        UNROLL
        for (int k = 0; k < LANES; k++)
            rows[k] = mixed[k];
    }
}

#endif
