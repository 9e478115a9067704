/* Short cuts between 16-bit floats and float64 for AVX2. simd/octet_memory.h includes this.
 *
 * They move bits to and from the high word of each float64, which holds its sign, its exponent and
 * 20 bits of its mantissa. The CPU's conversion between float16 and float32 adds 112 to an exponent
 * of 5 bits, and 13 bits to the mantissa. Given a bfloat16 instead, it yields just that high word:
 *
 *     bfloat16                s |     e e e e e | e e e | m m m m m m m
 *     taken for a float16     s |     exponent  |      mantissa
 *     converted, a float32    s | exponent + 112|      mantissa         | 13 zeros
 *     taken for a high word   s |    exponent + 896     | m m m m m m m | 13 zeros
 *
 * That holds for zero, and for sizes from 2^-119 up to 2^121. A finite float16 is converted to
 * float32, and a shift by three bits makes room for the longer exponent. The exponent keeps the
 * bias of float32, so the float64 is 2^-896 times the value.
 *
 * On the way back, the low word is kept as one sticky bit, so that the CPU rounds only once.
 *
 * No shuffle crosses the halves of a register, so the lanes are in the order 0 1 4 5 | 2 3 6 7.
 * That order and that scale are the "quick form" of an octet. */
#ifndef OM_SIMD_X86_OCTET_HALVES_H
#define OM_SIMD_X86_OCTET_HALVES_H

#define OCTET_HAS_QUICK_FORM 1

INLINE octet octet_swap_quarters(octet x, double scale) {
    return (octet){{_mm256_permute2f128_pd(x.part[0], x.part[1], 0x20) * scale,
                    _mm256_permute2f128_pd(x.part[0], x.part[1], 0x31) * scale}};
}

INLINE octet octet_to_quick(octet x, om_dtype dtype) {
    return octet_swap_quarters(x, dtype == OM_FLOAT16 ? 0x1p-896 : 1);
}

INLINE octet octet_from_quick(octet x, om_dtype dtype) {
    return octet_swap_quarters(x, dtype == OM_FLOAT16 ? 0x1p896 : 1);
}

/* Each conversion has two stages, between which a lane is a 32-bit word. */
INLINE vu32 words_from_halves(u16x8 halves) {
    return (vu32)_mm256_cvtph_ps((__m128i)halves);
}

INLINE octet quick_from_words(vu32 high, om_dtype dtype) {
    if (dtype == OM_FLOAT16)
        high = (vu32)((vi32)high >> 3) & 0x8fffffff;
    return (octet){{(vf64)_mm256_unpacklo_epi32((__m256i){0}, (__m256i)high),
                    (vf64)_mm256_unpackhi_epi32((__m256i){0}, (__m256i)high)}};
}

INLINE octet octet_load_quick(const void *from, om_dtype dtype) {
    return quick_from_words(words_from_halves((u16x8)_mm_loadu_si128(from)), dtype);
}

INLINE vu32 quick_to_words(octet x, om_dtype dtype) {
    const __m256 a = (__m256)x.part[0], b = (__m256)x.part[1];
    const vu32 high = (vu32)_mm256_shuffle_ps(a, b, 0xdd);
    if (dtype == OM_BFLOAT16)
        return high |
               (vu32)_mm256_min_epu32((__m256i)_mm256_shuffle_ps(a, b, 0x88), _mm256_set1_epi32(1));
    /* Packing with saturation keeps the sign of the high word, and whether the low one is zero. */
    const __m256i both = _mm256_packs_epi32((__m256i)a, (__m256i)b);
    return high << 3 | ((vu32)_mm256_min_epu16(both, _mm256_set1_epi32(-0xffff)) & 0x80000001);
}

INLINE u16x8 halves_from_words(vu32 words) {
    __m128i halves = _mm256_cvtps_ph((__m256)words, _MM_FROUND_TO_NEAREST_INT);
    VEC_OPAQUE(halves); /* on Zen, the form that also stores takes twice as long */
    return (u16x8)halves;
}

/* The same, for words from an octet whose lanes were in their plain order. */
INLINE u16x8 halves_from_plain_words(vu32 words) {
    return (u16x8)_mm_shuffle_epi32((__m128i)halves_from_words(words), 0xd8);
}

#endif
