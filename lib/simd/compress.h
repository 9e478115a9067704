/* Moving the lanes that a mask selects to the front of a vector, and back. */
#ifndef OM_SIMD_COMPRESS_H
#define OM_SIMD_COMPRESS_H

#include "simd/either_float.h"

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

/* Byte j of an entry is the place of its index's j-th set bit. */
#define PLACE(bits, k) BIT_OF(bits, k) * (k) << 8 * RANK(bits, k)
#define PLACES(bits) EACH_BIT(PLACE, bits)
static const uint64_t places_of_bits[256] = {EACH_BYTE(PLACES)};

#if defined(OM_TARGET_AVX512)

INLINE vreal compress(vreal values, unsigned bits) {
    return FOR_REAL(_mm512_maskz_compress)((vmask)bits, values);
}

INLINE vreal expand(vreal values, unsigned bits) {
    return FOR_REAL(_mm512_maskz_expand)((vmask)bits, values);
}

#elif defined(OM_TARGET_AVX2)

/* Byte k of an entry counts the set bits below bit k, or is negative if that is clear. */
#define SOURCE(bits, k) (BIT_OF(bits, k) ? RANK(bits, k) : 0x80) << 8 * (k)
#define SOURCES(bits) EACH_BIT(SOURCE, bits)
static const uint64_t ranks_of_bits[256] = {EACH_BYTE(SOURCES)};

/* A lane of doubles is two words, and so takes two bits. pdep is microcoded before Zen 3. */
#define TWICE(bits, k) BIT_OF(bits, k) * 3 << 2 * (k)
#define DOUBLED(bits) EACH_BIT(TWICE, bits)
static const uint8_t doubled_bits[16] = {SIXTEEN_FROM(DOUBLED, 0)};

INLINE __m256i word_indices(const uint64_t table[256], unsigned bits) {
    const unsigned words = REAL_BYTES == 4 ? bits : doubled_bits[bits];
    return _mm256_cvtepi8_epi32(_mm_loadu_si64(table + words));
}

INLINE vreal compress(vreal values, unsigned bits) {
    return (vreal)_mm256_permutevar8x32_ps((__m256)values, word_indices(places_of_bits, bits));
}

INLINE vreal expand(vreal values, unsigned bits) {
    const __m256i ranks = word_indices(ranks_of_bits, bits);
    return unless_signed((vreal)_mm256_permutevar8x32_ps((__m256)values, ranks), (vreal)ranks);
}

#else

/* The lanes after the selected ones are unspecified. */
INLINE vreal compress(vreal values, unsigned bits) {
#define SELECTED(lane) values[places_of_bits[bits] >> 8 * (lane)&0xff]
    return (vreal){EACH_LANE(SELECTED)};
}

/* The other lanes are +0. */
INLINE vreal expand(vreal values, unsigned bits) {
#define EXPANDED(lane) BIT_OF(bits, lane) ? values[RANK(bits, lane)] : 0
    return (vreal){EACH_LANE(EXPANDED)};
}

#endif
#endif
