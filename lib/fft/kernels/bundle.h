/* Complex arithmetic on bundles, and the shuffles that make and unmake them. */
#ifndef OM_FFT_BUNDLE_H
#define OM_FFT_BUNDLE_H

#include "core/arith.h"
#include "fft/kernels.h"
#include "simd/either_float.h"

typedef struct bundle {
    vreal re, im;
} bundle;

#define PIECE (16 / REAL_BYTES) /* lanes in 16 bytes, within which shuffles are cheapest */
#define LINE_OF(lane) FFT_LINE_OF(lane, LANES, REAL_BYTES)
#define SHUFFLE(a, b, f) __builtin_shufflevector(a, b, EACH_LANE(f))

/* a * b + c. Unfused where fusing would take a library call. */
INLINE vreal mad(vreal a, vreal b, vreal c) {
#if !defined(__FMA__) && !defined(__ARM_FEATURE_FMA)
    return a * b + c;
#elif REAL_BYTES == 4
    return f32_fma(a, b, c);
#else
    return f64_fma(a, b, c);
#endif
}

INLINE bundle plus(bundle a, bundle b) {
    return (bundle){a.re + b.re, a.im + b.im};
}

INLINE bundle minus(bundle a, bundle b) {
    return (bundle){a.re - b.re, a.im - b.im};
}

/* a + i b */
INLINE bundle plus_i(bundle a, bundle b) {
    return (bundle){a.re - b.im, a.im + b.re};
}

INLINE bundle minus_i(bundle a, bundle b) {
    return (bundle){a.re + b.im, a.im - b.re};
}

INLINE bundle conjugated(bundle a) {
    return (bundle){a.re, -a.im};
}

/* a + factor * b */
INLINE bundle plus_scaled(bundle a, real factor, bundle b) {
    return (bundle){mad(splat(factor), b.re, a.re), mad(splat(factor), b.im, a.im)};
}

INLINE bundle minus_scaled(bundle a, real factor, bundle b) {
    return (bundle){mad(splat(factor), -b.re, a.re), mad(splat(factor), -b.im, a.im)};
}

INLINE bundle times(bundle a, bundle b) {
    return (bundle){mad(a.re, b.re, -(a.im * b.im)), mad(a.re, b.im, a.im * b.re)};
}

INLINE bundle times_scalar(bundle a, const real factor[2]) {
    return times(a, (bundle){splat(factor[0]), splat(factor[1])});
}

/* Twice the transforms at k of two real sequences, from that of a + i b at k and at -k. */
INLINE void part_pair(bundle pair[2], bundle low, bundle high) {
    pair[0] = (bundle){low.re + high.re, low.im - high.im};
    pair[1] = (bundle){low.im + high.im, high.re - low.re};
}

INLINE vreal load(const real *from) {
    return (vreal)vec_load(from);
}

INLINE void store(real *to, vreal value) {
    vec_store(to, (vu8)value);
}

/* From two vectors of complex numbers, in the order of LINE_OF. */
INLINE bundle part(vreal low, vreal high) {
#define REAL_PART(lane) (2 * LINE_OF(lane))
#define IMAG_PART(lane) (2 * LINE_OF(lane) + 1)
    return (bundle){SHUFFLE(low, high, REAL_PART), SHUFFLE(low, high, IMAG_PART)};
}

/* Interleaves the low or the high halves of each piece. */
#define MIX_LOW(lane) ((lane) / PIECE * PIECE + (lane) % PIECE / 2 + (lane) % 2 * LANES)
#define MIX_HIGH(lane) (MIX_LOW(lane) + PIECE / 2)

INLINE bundle load_complex(const real *from) {
    return part(load(from), load(from + LANES));
}

INLINE void store_complex(real *to, bundle value) {
    store(to, SHUFFLE(value.re, value.im, MIX_LOW));
    store(to + LANES, SHUFFLE(value.re, value.im, MIX_HIGH));
}

/* Reverses the order of a vector's complex numbers. */
INLINE vreal reversed(vreal a) {
#define REVERSED(lane) (LANES - 2 - (lane) / 2 * 2 + (lane) % 2)
    return SHUFFLE(a, a, REVERSED);
}

/* Between lanes in the order of their lines and lanes in the order of LINE_OF. */
INLINE vreal to_lane_order(vreal a) {
    return SHUFFLE(a, a, LINE_OF);
}

INLINE vreal to_line_order(vreal a) {
#define LANE_OF(line)                                                    \
    ((line) % (LANES / 2) / (PIECE / 2) * PIECE + (line) % (PIECE / 2) + \
     (line) / (LANES / 2) * (PIECE / 2))
    return SHUFFLE(a, a, LANE_OF);
}

/* Transposes within pieces, and then the pieces: no round needs a general shuffle. */
INLINE void transpose(vreal rows[LANES]) {
    vreal mixed[LANES];
    UNROLL
    for (int k = 0; k < LANES; k += 2) {
        mixed[k] = SHUFFLE(rows[k], rows[k + 1], MIX_LOW);
        mixed[k + 1] = SHUFFLE(rows[k], rows[k + 1], MIX_HIGH);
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
#define EVEN_PIECES(lane) ((lane) / PIECE * 2 * PIECE + (lane) % PIECE)
#define ODD_PIECES(lane) (EVEN_PIECES(lane) + PIECE)
    UNROLL
    for (int round = 0; round < __builtin_ctz(LANES / PIECE); round++) {
        UNROLL
        for (int k = 0; k < LANES / 2; k++) {
            const int from = EVEN_PIECES(k);
            mixed[k] = SHUFFLE(rows[from], rows[(from + PIECE) % LANES], EVEN_PIECES);
            mixed[k + LANES / 2] = SHUFFLE(rows[from], rows[(from + PIECE) % LANES], ODD_PIECES);
        }
        UNROLL
        for (int k = 0; k < LANES; k++)
            rows[k] = mixed[k];
    }
}

#endif
