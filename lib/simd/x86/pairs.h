/* The operations of simd/pairs.h for AVX2 and AVX-512. Include that header, not this. */
#ifndef OM_SIMD_X86_PAIRS_H
#define OM_SIMD_X86_PAIRS_H

/* Recent Intel cores run this shuffle of integers on two ports, and that of floats on one. */
#define swap_parts swap_parts
INLINE vreal swap_parts(vreal a) {
#if VEC_BYTES == 32
    return (vreal)_mm256_shuffle_epi32((__m256i)a, REAL_BYTES == 4 ? 0xb1 : 0x4e);
#else
    return (vreal)_mm512_shuffle_epi32((__m512i)a, REAL_BYTES == 4 ? _MM_PERM_CDAB : _MM_PERM_BADC);
#endif
}

#if REAL_BYTES == 4
#define real_parts real_parts
#if VEC_BYTES == 32
#define DUPLICATE(name) _mm256_##name##_ps
#else
#define DUPLICATE(name) _mm512_##name##_ps
#endif
INLINE vreal real_parts(vreal a) {
    return DUPLICATE(moveldup)(a);
}

INLINE vreal imaginary_parts(vreal a) {
    return DUPLICATE(movehdup)(a);
}
#endif

#define multiply_subtract_add multiply_subtract_add
INLINE vreal multiply_subtract_add(vreal a, vreal b, vreal c) {
#if VEC_BYTES == 32 && REAL_BYTES == 4
    return _mm256_fmaddsub_ps(a, b, c);
#elif VEC_BYTES == 32
    return _mm256_fmaddsub_pd(a, b, c);
#elif REAL_BYTES == 4
    return _mm512_fmaddsub_ps(a, b, c);
#else
    return _mm512_fmaddsub_pd(a, b, c);
#endif
}

#endif
