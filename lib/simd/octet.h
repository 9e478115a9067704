/* Eight 64-bit lanes, in as many registers as that takes. A kernel written over octets groups its
 * arithmetic alike on every instruction set. The lanes are float64 where `real`, else integers. */
#ifndef OM_SIMD_OCTET_H
#define OM_SIMD_OCTET_H

#include <stdbool.h>

#include "simd/vec.h"

enum { OCTET = 8, OCTET_PARTS = OCTET / LANES64 };

typedef struct octet {
    vu64 part[OCTET_PARTS];
} octet;

#define EACH_PART(k) \
    UNROLL           \
    for (int k = 0; k < OCTET_PARTS; k++)

INLINE octet octet_splat(uint64_t bits) {
    octet result;
    EACH_PART(k)
    result.part[k] = VEC_SPLAT(vu64, bits);
    return result;
}

INLINE octet octet_add(octet a, octet b, bool real) {
    EACH_PART(k)
    a.part[k] = real ? (vu64)((vf64)a.part[k] + (vf64)b.part[k]) : a.part[k] + b.part[k];
    return a;
}

/* The same sum, from the multipliers, which AMD's cores have beside their adders. */
INLINE octet octet_add_aside(octet a, octet b, bool real) {
#if VEC_BYTES > 16
    vf64 one = VEC_SPLAT(vf64, 1.0);
    __asm__("" : "+v"(one)); /* or the compiler makes it an addition again */
    if (real) {
        EACH_PART(k)
        a.part[k] = (vu64)f64_fma((vf64)a.part[k], one, (vf64)b.part[k]);
        return a;
    }
#endif
    return octet_add(a, b, real);
}

INLINE octet octet_scale(octet a, double factor) {
    EACH_PART(k)
    a.part[k] = (vu64)((vf64)a.part[k] * factor);
    return a;
}

/* Bit k is set where lane k has at least this magnitude. */
INLINE unsigned octet_reaches(octet a, double magnitude) {
    unsigned bits = 0;
    EACH_PART(k) {
        const vf64 size = (vf64)(a.part[k] & INT64_MAX);
#if VEC_BYTES == 64
        bits = _mm512_cmp_pd_mask(size, _mm512_set1_pd(magnitude), _CMP_GE_OQ);
#else
        bits |= mask64_bits((vi64)(size >= magnitude)) << k * LANES64;
#endif
    }
    return bits;
}

/* Zeroes lane k unless bit k is set. */
INLINE octet octet_keep(octet a, unsigned bits) {
#if VEC_BYTES == 64
    a.part[0] = (vu64)_mm512_maskz_mov_epi64((__mmask8)bits, (__m512i)a.part[0]);
#else
#define MASK(n) \
    { -((n)&1), -((n) >> 1 & 1), -((n) >> 2 & 1), -((n) >> 3 & 1) }
#define FOUR_MASKS(n) MASK(n), MASK(n + 1), MASK(n + 2), MASK(n + 3)
    static const _Alignas(32)
        int64_t masks[16][4] = {FOUR_MASKS(0), FOUR_MASKS(4), FOUR_MASKS(8), FOUR_MASKS(12)};
#undef FOUR_MASKS
#undef MASK
    EACH_PART(k)
    a.part[k] &= (vu64)vec_load(masks[bits >> k * LANES64 & 15]);
#endif
    return a;
}

/* The register that starts `offset` lanes into `low` and goes on into `high`. */
INLINE vu64 u64_straddle(vu64 low, vu64 high, int offset) {
#if VEC_BYTES == 64
#define CASE(n) \
    case n:     \
        return (vu64)_mm512_alignr_epi64((__m512i)high, (__m512i)low, n);
    switch (offset) { CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) }
#undef CASE
    return low;
#elif VEC_BYTES == 32
    const __m256d middle = _mm256_permute2f128_pd((__m256d)low, (__m256d)high, 0x21);
    if (offset == 1)
        return (vu64)_mm256_shuffle_pd((__m256d)low, middle, 5);
    if (offset == 3)
        return (vu64)_mm256_shuffle_pd(middle, (__m256d)high, 5);
    return offset ? (vu64)middle : low;
#else
    return offset ? __builtin_shufflevector(low, high, 1, 2) : low;
#endif
}

/* The octet that starts `offset` lanes into `low` and goes on into `high`; a constant, 0 to 8. */
INLINE octet octet_straddle(octet low, octet high, int offset) {
    octet result;
    EACH_PART(k) {
        const int first = k + offset / LANES64, next = first + 1;
        result.part[k] = u64_straddle((first < OCTET_PARTS ? low : high).part[first % OCTET_PARTS],
                                      (next < OCTET_PARTS ? low : high).part[next % OCTET_PARTS],
                                      offset % LANES64);
    }
    return result;
}

#endif
