/* The operations of simd/compress.h for AVX2 and AVX-512. Include that header, not this. */
#ifndef OM_SIMD_X86_COMPRESS_H
#define OM_SIMD_X86_COMPRESS_H

#if VEC_BYTES == 64

#define compress compress
INLINE vreal compress(vreal values, unsigned bits) {
    return FOR_REAL(_mm512_maskz_compress)((vmask)bits, values);
}

#define expand expand
INLINE vreal expand(vreal values, unsigned bits) {
    return FOR_REAL(_mm512_maskz_expand)((vmask)bits, values);
}

#else

/* Byte k of an entry counts the set bits below bit k, or is negative if bit k is clear. */
#define SOURCE(bits, k) (BIT_OF(bits, k) ? RANK(bits, k) : 0x80) << 8 * (k)
#define SOURCES(bits) EACH_BIT(SOURCE, bits)
static const uint64_t ranks_of_bits[256] = {EACH_BYTE(SOURCES)};

/* A lane of doubles is two 32-bit words, so each bit of its mask is doubled. */
#define TWICE(bits, k) BIT_OF(bits, k) * 3 << 2 * (k)
#define DOUBLED(bits) EACH_BIT(TWICE, bits)
static const uint8_t doubled_bits[16] = {SIXTEEN_FROM(DOUBLED, 0)};

INLINE __m256i word_indices(const uint64_t table[256], unsigned bits) {
    const unsigned words = REAL_BYTES == 4 ? bits
                           : OM_AVOID_PDEP ? doubled_bits[bits]
                                           : 3 * _pdep_u32(bits, 0x55);
    return _mm256_cvtepi8_epi32(_mm_loadu_si64(table + words));
}

#define compress compress
INLINE vreal compress(vreal values, unsigned bits) {
    return (vreal)_mm256_permutevar8x32_ps((__m256)values, word_indices(places_of_bits, bits));
}

#define expand expand
INLINE vreal expand(vreal values, unsigned bits) {
    const __m256i ranks = word_indices(ranks_of_bits, bits);
    return unless_signed((vreal)_mm256_permutevar8x32_ps((__m256)values, ranks), (vreal)ranks);
}

#endif

#endif
