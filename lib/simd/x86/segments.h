/* The operations of simd/segments.h for AVX2 and AVX-512. Include that header, not this. */
#ifndef OM_SIMD_X86_SEGMENTS_H
#define OM_SIMD_X86_SEGMENTS_H

#if VEC_BYTES == 32
#define X86(name, a, b) (vu8) _mm256_##name((__m256i)(a), (__m256i)(b))
#else
#define X86(name, a, b) (vu8) _mm512_##name((__m512i)(a), (__m512i)(b))
#endif

#define seg_zip seg_zip
INLINE vu8 seg_zip(vu8 a, vu8 b, int size, int high) {
#define ZIP(bits) (high ? X86(unpackhi_epi##bits, a, b) : X86(unpacklo_epi##bits, a, b))
    return size == 1 ? ZIP(8) : size == 2 ? ZIP(16) : size == 4 ? ZIP(32) : ZIP(64);
}

#define seg_shuffle seg_shuffle
INLINE vu8 seg_shuffle(vu8 value, vu8 indices) {
    return X86(shuffle_epi8, value, indices);
}

#if VEC_BYTES == 32

#define seg_blend seg_blend
INLINE vu8 seg_blend(vu8 mask, vu8 yes, vu8 no) {
    return (vu8)_mm256_blendv_epi8((__m256i)no, (__m256i)yes, (__m256i)mask);
}

#define seg_broadcast seg_broadcast
INLINE vu8 seg_broadcast(const void *from) {
    return (vu8)_mm256_broadcastsi128_si256((__m128i)seg_load(from));
}

#define seg_join seg_join
INLINE vu8 seg_join(const segment *parts) {
    return (vu8)_mm256_set_m128i((__m128i)parts[1], (__m128i)parts[0]);
}

#define seg_split seg_split
INLINE void seg_split(segment *parts, vu8 value) {
    parts[0] = (segment)_mm256_castsi256_si128((__m256i)value);
    parts[1] = (segment)_mm256_extracti128_si256((__m256i)value, 1);
}

#define seg_pick seg_pick
INLINE vu8 seg_pick(const vu8 *vectors, const int *sources) {
    const __m256i a = (__m256i)vectors[sources[0] / 2], b = (__m256i)vectors[sources[1] / 2];
    if (sources[0] % 2)
        return (vu8)(sources[1] % 2 ? _mm256_permute2x128_si256(a, b, 0x31)
                                    : _mm256_permute2x128_si256(a, b, 0x21));
    return (vu8)(sources[1] % 2 ? _mm256_blend_epi32(a, b, 0xf0)
                                : _mm256_permute2x128_si256(a, b, 0x20));
}

#define seg_transpose seg_transpose
INLINE void seg_transpose(vu8 *square) {
    const vu8 low = seg_pick(square, (int[]){0, 2}), high = seg_pick(square, (int[]){1, 3});
    square[0] = low;
    square[1] = high;
}

#if OM_BLEND_INSTEAD_OF_INSERT
#define seg_load_strided seg_load_strided
INLINE vu8 seg_load_strided(const char *const from[SEGMENTS]) {
    return (vu8)_mm256_blend_epi32(_mm256_zextsi128_si256((__m128i)seg_load(from[0])),
                                   (__m256i)seg_broadcast(from[1]), 0xf0);
}
#endif

#else

#define seg_blend seg_blend
INLINE vu8 seg_blend(vu8 mask, vu8 yes, vu8 no) {
    return (vu8)_mm512_ternarylogic_epi32((__m512i)no, (__m512i)yes, (__m512i)mask, 0xd8);
}

#define seg_broadcast seg_broadcast
INLINE vu8 seg_broadcast(const void *from) {
    return (vu8)_mm512_broadcast_i32x4((__m128i)seg_load(from));
}

#define seg_join seg_join
INLINE vu8 seg_join(const segment *parts) {
    const __m256i low = _mm256_set_m128i((__m128i)parts[1], (__m128i)parts[0]);
    const __m256i high = _mm256_set_m128i((__m128i)parts[3], (__m128i)parts[2]);
    return (vu8)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

#define seg_split seg_split
INLINE void seg_split(segment *parts, vu8 value) {
    parts[0] = (segment)_mm512_castsi512_si128((__m512i)value);
    parts[1] = (segment)_mm512_extracti32x4_epi32((__m512i)value, 1);
    parts[2] = (segment)_mm512_extracti32x4_epi32((__m512i)value, 2);
    parts[3] = (segment)_mm512_extracti32x4_epi32((__m512i)value, 3);
}

#define seg_pick seg_pick
INLINE vu8 seg_pick(const vu8 *vectors, const int *sources) {
    const int first = sources[0] / 4, second = sources[1] / 4;
    vu64 words = {0};
    UNROLL
    for (int word = 0; word < 8; word++)
        words[word] = sources[word / 2] % 4 * 2 + word % 2 + (sources[word / 2] / 4 != first) * 8;
    __m512i result = _mm512_permutex2var_epi64((__m512i)vectors[first], (__m512i)words,
                                               (__m512i)vectors[second]);
    UNROLL
    for (int part = 2; part < 4; part++)
        if (sources[part] / 4 != first && sources[part] / 4 != second)
            result = _mm512_mask_permutexvar_epi64(result, 3 << 2 * part, (__m512i)words,
                                                   (__m512i)vectors[sources[part] / 4]);
    return (vu8)result;
}

#define seg_transpose seg_transpose
INLINE void seg_transpose(vu8 *square) {
    UNROLL
    for (int round = 0; round < 2; round++) {
        const __m512i a = (__m512i)square[0], b = (__m512i)square[1];
        const __m512i c = (__m512i)square[2], d = (__m512i)square[3];
        square[0] = (vu8)_mm512_shuffle_i32x4(a, b, 0x88);
        square[1] = (vu8)_mm512_shuffle_i32x4(c, d, 0x88);
        square[2] = (vu8)_mm512_shuffle_i32x4(a, b, 0xdd);
        square[3] = (vu8)_mm512_shuffle_i32x4(c, d, 0xdd);
    }
}

#endif

#endif
