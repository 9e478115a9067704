/* The operations of simd/either_float.h for x86. Include that header, not this. */
#ifndef OM_SIMD_X86_EITHER_FLOAT_H
#define OM_SIMD_X86_EITHER_FLOAT_H

#if REAL_BYTES == 4
#define FOR_REAL(intrinsic) intrinsic##_ps
#else
#define FOR_REAL(intrinsic) intrinsic##_pd
#endif

#if VEC_BYTES == 64

#if REAL_BYTES == 4
typedef __mmask16 vmask;
#define COMPARE _mm512_cmp_ps_mask
#define NOT_NEGATIVE(bits) _mm512_cmpge_epi32_mask(bits, _mm512_setzero_si512())
#else
typedef __mmask8 vmask;
#define COMPARE _mm512_cmp_pd_mask
#define NOT_NEGATIVE(bits) _mm512_cmpge_epi64_mask(bits, _mm512_setzero_si512())
#endif

#define is_equal is_equal
INLINE vmask is_equal(vreal a, vreal b) {
    return COMPARE(a, b, _CMP_EQ_OQ);
}

#define is_less is_less
INLINE vmask is_less(vreal a, vreal b) {
    return COMPARE(a, b, _CMP_LT_OQ);
}

#define choose choose
INLINE vreal choose(vmask mask, vreal yes, vreal no) {
    return FOR_REAL(_mm512_mask_blend)(mask, no, yes);
}

#define all_lanes all_lanes
INLINE bool all_lanes(vmask mask) {
    return mask == (1U << LANES) - 1;
}

#define is_unsigned is_unsigned
INLINE vmask is_unsigned(vreal a) {
    return NOT_NEGATIVE((__m512i)a);
}

#define only_where only_where
INLINE vreal only_where(vreal a, vmask mask) {
    return FOR_REAL(_mm512_maskz_mov)(mask, a);
}

#define real_fma real_fma
INLINE vreal real_fma(vreal a, vreal b, vreal c) {
    return FOR_REAL(_mm512_fmadd)(a, b, c);
}

#define unless_signed unless_signed
INLINE vreal unless_signed(vreal a, vreal flag) {
    return FOR_REAL(_mm512_maskz_mov)(NOT_NEGATIVE((__m512i)flag), a);
}

#define real_min real_min
INLINE vreal real_min(vreal a, vreal b) {
    return FOR_REAL(_mm512_min)(a, b);
}

#define real_max real_max
INLINE vreal real_max(vreal a, vreal b) {
    return FOR_REAL(_mm512_max)(a, b);
}

#define real_floor real_floor
INLINE vreal real_floor(vreal a) {
    return FOR_REAL(_mm512_floor)(a);
}

#define join_pieces join_pieces
INLINE vreal join_pieces(const vreal128 *pieces) {
    __m512 whole = _mm512_castps256_ps512(_mm256_set_m128((__m128)pieces[1], (__m128)pieces[0]));
    return (vreal)_mm512_insertf32x8(whole, _mm256_set_m128((__m128)pieces[3], (__m128)pieces[2]),
                                     1);
}

#elif VEC_BYTES == 32

#define real_fma real_fma
INLINE vreal real_fma(vreal a, vreal b, vreal c) {
    return FOR_REAL(_mm256_fmadd)(a, b, c);
}

#define choose choose
INLINE vreal choose(vmask mask, vreal yes, vreal no) {
    return FOR_REAL(_mm256_blendv)(no, yes, (vreal)mask);
}

#define unless_signed unless_signed
INLINE vreal unless_signed(vreal a, vreal flag) {
    return FOR_REAL(_mm256_blendv)(a, splat(0), flag);
}

#define real_min real_min
INLINE vreal real_min(vreal a, vreal b) {
    return FOR_REAL(_mm256_min)(a, b);
}

#define real_max real_max
INLINE vreal real_max(vreal a, vreal b) {
    return FOR_REAL(_mm256_max)(a, b);
}

#define real_floor real_floor
INLINE vreal real_floor(vreal a) {
    return FOR_REAL(_mm256_floor)(a);
}

#define join_pieces join_pieces
INLINE vreal join_pieces(const vreal128 *pieces) {
    return (vreal)_mm256_set_m128((__m128)pieces[1], (__m128)pieces[0]);
}

#if REAL_BYTES == 4
#define store_widened store_widened
INLINE void store_widened(int64_t *to, vindex32 values) {
    /* Without intrinsics, gcc takes the halves apart through memory. */
    vec_store(to, (vu8)_mm256_cvtepi32_epi64(_mm256_castsi256_si128((__m256i)values)));
    vec_store(to + 4, (vu8)_mm256_cvtepi32_epi64(_mm256_extracti128_si256((__m256i)values, 1)));
}
#endif

#endif

#if REAL_BYTES == 4

#define load_pairs load_pairs
INLINE vreal128 load_pairs(const real *base, const int64_t *offsets) {
    /* Without intrinsics, gcc inserts the second pair with a slower integer instruction. */
    const __m128 low = (__m128)_mm_loadu_si64(base + offsets[0]);
    return _mm_loadh_pi(low, (const __m64 *)(base + offsets[1]));
}

#define add_quad add_quad
INLINE void add_quad(real *first, real *second, const vreal128 *quad) {
    /* Without intrinsics, gcc moves them through integer registers. */
    const __m128 sum = _mm_loadh_pi((__m128)_mm_loadu_si64(first), (const __m64 *)second) + quad[0];
    _mm_storeh_pi((__m64 *)second, sum);
    _mm_storeu_si64(first, (__m128i)sum);
}

#endif

#endif
