/* Moves the lanes that a mask selects to the front of a vector, and back. With bits 1 and 3 set:
 *
 *     compress  [a b c d]  ->  [b d ? ?]
 *     expand    [b d ? ?]  ->  [0 b 0 d] */
#ifndef OM_SIMD_COMPRESS_H
#define OM_SIMD_COMPRESS_H

#include "simd/either_float.h"

/* These macros build tables with one entry per mask, at compile time. */
#define BIT_OF(bits, k) ((uint64_t)(bits) >> (k)&1)
#define FOUR_FROM(f, first) f(first), f((first) + 1), f((first) + 2), f((first) + 3)
#define SIXTEEN_FROM(f, first)                                                 \
    FOUR_FROM(f, first), FOUR_FROM(f, (first) + 4), FOUR_FROM(f, (first) + 8), \
        FOUR_FROM(f, (first) + 12)
#define SIXTY_FOUR_FROM(f, first)                                                         \
    SIXTEEN_FROM(f, first), SIXTEEN_FROM(f, (first) + 16), SIXTEEN_FROM(f, (first) + 32), \
        SIXTEEN_FROM(f, (first) + 48)
#define EACH_BYTE(f) \
    SIXTY_FOUR_FROM(f, 0), SIXTY_FOUR_FROM(f, 64), SIXTY_FOUR_FROM(f, 128), SIXTY_FOUR_FROM(f, 192)
#define EACH_BIT(f, bits)                                                                       \
    (f(bits, 0) | f(bits, 1) | f(bits, 2) | f(bits, 3) | f(bits, 4) | f(bits, 5) | f(bits, 6) | \
     f(bits, 7))
#define RANK(bits, k) (uint64_t) __builtin_popcount((bits) & ((1 << (k)) - 1))

/* Byte j of entry m is the position of the j-th set bit of m. */
#define PLACE(bits, k) BIT_OF(bits, k) * (k) << 8 * RANK(bits, k)
#define PLACES(bits) EACH_BIT(PLACE, bits)
static const uint64_t places_of_bits[256] = {EACH_BYTE(PLACES)};

#if VEC_BYTES > 16
#include "simd/x86/compress.h"
#endif

/* The lanes after the selected ones are unspecified. */
#ifndef compress
INLINE vreal compress(vreal values, unsigned bits) {
#define SELECTED(lane) values[places_of_bits[bits] >> 8 * (lane)&0xff]
    return (vreal){EACH_LANE(SELECTED)};
}
#endif

/* The other lanes are +0. */
#ifndef expand
INLINE vreal expand(vreal values, unsigned bits) {
#define EXPANDED(lane) BIT_OF(bits, lane) ? values[RANK(bits, lane)] : 0
    return (vreal){EACH_LANE(EXPANDED)};
}
#endif

#endif
