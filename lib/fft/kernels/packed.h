/* The other form of a vcomplex: one vector in which real and imaginary parts alternate, as they do
 * in the caller's memory. It holds half as many numbers as that of vcomplex.h, so short lines fill
 * it more often. In exchange, each multiplication by a complex number takes a shuffle.
 *
 * This header has all that butterfly.h needs of vcomplex.h and legs.h. A source file chooses it by
 * defining FFT_PACKED. */
#ifndef OM_FFT_KERNELS_PACKED_H
#define OM_FFT_KERNELS_PACKED_H

#include "fft/kernels/vreal.h"
#include "simd/pairs.h"

typedef vreal vcomplex;

INLINE vcomplex plus(vcomplex a, vcomplex b) {
    return a + b;
}

INLINE vcomplex minus(vcomplex a, vcomplex b) {
    return a - b;
}

INLINE vcomplex scaled(vcomplex a, real factor) {
    return a * factor;
}

INLINE vcomplex plus_scaled(vcomplex a, real factor, vcomplex b) {
    return multiply_add(splat(factor), b, a);
}

INLINE vcomplex minus_scaled(vcomplex a, real factor, vcomplex b) {
    return multiply_add(splat(factor), -b, a);
}

/* -i a */
INLINE vcomplex turned(vcomplex a) {
    return flip_sign(swap_parts(a), alternating(1, -1));
}

INLINE vcomplex negated(vcomplex a) {
    return -a;
}

/* a + i factor b */
INLINE vcomplex plus_scaled_i(vcomplex a, real factor, vcomplex b) {
    return multiply_add(alternating(factor, -factor), -swap_parts(b), a);
}

INLINE vcomplex minus_scaled_i(vcomplex a, real factor, vcomplex b) {
    return multiply_add(alternating(factor, -factor), swap_parts(b), a);
}

INLINE vcomplex plus_i(vcomplex a, vcomplex b) {
    /* On x86 this is one addition, which leaves the multipliers free. */
#define ODD_OF_SECOND(lane) ((lane) + (lane) % 2 * LANES)
    const vcomplex other = swap_parts(b);
    return SHUFFLE(a - other, a + other, ODD_OF_SECOND);
}

INLINE vcomplex minus_i(vcomplex a, vcomplex b) {
    return minus_scaled_i(a, 1, b);
}

INLINE vcomplex times_scalar(vcomplex a, const real factor[2]) {
    return multiply_add(a, splat(factor[0]), swap_parts(a) * alternating(-factor[1], factor[1]));
}

/* A factor c + i s takes two vectors, with (c, c) and with (-s, s) in its pair of lanes. */
INLINE vcomplex times_by_lane(vcomplex a, const real *factors) {
    return multiply_add(a, load(factors), swap_parts(a) * load(factors + LANES));
}

/* The inputs or the outputs of a butterfly, as in legs.h. Leg 0 lies at `zero`, and leg q lies q
 * times `step` bytes from `at`. Inputs from leg 1 on are multiplied by any `factors`. */
typedef struct legs {
    void *zero, *at;
    int64_t step;
    bool is_twiddled; /* a constant */
    const real *factors;
} legs;

INLINE legs plain_legs(const void *zero, const void *at, int64_t step) {
    return (legs){(void *)zero, opaque(at), step, false, NULL};
}

INLINE vcomplex load_leg(legs from, int leg, int period) {
    const vcomplex value = load(leg ? nth_leg(from.at, from.step, leg, period) : from.zero);
    return from.is_twiddled && leg ? times_by_lane(value, from.factors + 2 * LANES * (leg - 1))
                                   : value;
}

INLINE void store_leg(legs to, int leg, int period, vcomplex value) {
    store(leg ? nth_leg(to.at, to.step, leg, period) : to.zero, value);
}

/* These legs have no scales. */
#define scale_legs(of, count, x) ((void)0)

/* Transposes a square of PAIRS by PAIRS numbers. Each round exchanges blocks of `size` lanes
 * between two rows, and the next round blocks of twice that size. */
INLINE void transpose_numbers(vcomplex rows[PAIRS]) {
#define EVEN_BLOCKS(lane, size) ((lane) / (size) % 2 * (LANES - (size)) + (lane))
#define EXCHANGE(size)                                          \
    UNROLL                                                      \
    for (int k = 0; k < PAIRS / 2; k++) {                       \
        vcomplex *row = rows + k + k / (size / 2) * (size / 2); \
        const vcomplex a = row[0], b = row[size / 2];           \
        row[0] = SHUFFLE(a, b, EVEN_BLOCKS_##size);             \
        row[size / 2] = SHUFFLE(a, b, ODD_BLOCKS_##size);       \
    }
#define EVEN_BLOCKS_2(lane) EVEN_BLOCKS(lane, 2)
#define ODD_BLOCKS_2(lane) (EVEN_BLOCKS(lane, 2) + 2)
#define EVEN_BLOCKS_4(lane) EVEN_BLOCKS(lane, 4)
#define ODD_BLOCKS_4(lane) (EVEN_BLOCKS(lane, 4) + 4)
#define EVEN_BLOCKS_8(lane) EVEN_BLOCKS(lane, 8)
#define ODD_BLOCKS_8(lane) (EVEN_BLOCKS(lane, 8) + 8)
    (void)rows;
#if LANES > 2
    EXCHANGE(2)
#endif
#if LANES > 4
    EXCHANGE(4)
#endif
#if LANES > 8
    EXCHANGE(8)
#endif
}

#endif
