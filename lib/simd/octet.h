/* Eight 64-bit lanes, in as many registers as that takes. A kernel written over octets groups its
 * arithmetic alike on every instruction set. The lanes are float64 where `real`, else integers. */
#ifndef OM_SIMD_OCTET_H
#define OM_SIMD_OCTET_H

#include <stdbool.h>

/* AVX-512 lends its masks, shuffles and 32 registers, but at AVX2's width, which Zen 4 runs faster.
 * A file that defines OCTET_FULL_WIDTH, and loads only floats, gets each octet in one register. */
#if defined(OM_SIMD_VEC_H)
#error "Include this header in place of vec.h"
#elif defined(OM_TARGET_AVX512)
#define OCTET_AVX512
#if !defined(OCTET_FULL_WIDTH)
#undef OM_TARGET_AVX512
#define OM_TARGET_AVX2
#endif
#endif

#include "simd/vec.h"

enum { OCTET = 8, OCTET_PARTS = OCTET / LANES64 };

#if defined(OCTET_AVX512) || defined(__aarch64__)
#define OCTET_REGISTERS 32
#else
#define OCTET_REGISTERS 16
#endif

/* Typed as float64, or gcc would carry each running sum in two registers, one for either type. */
typedef struct octet {
    vf64 part[OCTET_PARTS];
} octet;

INLINE vf64 part_add(vf64 a, vf64 b, bool real) {
    return real ? a + b : (vf64)((vu64)a + (vu64)b);
}

INLINE octet octet_add(octet a, octet b, bool real) {
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        a.part[k] = part_add(a.part[k], b.part[k], real);
    return a;
}

INLINE octet octet_fma(octet a, octet b, octet c) {
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        a.part[k] = f64_fma(a.part[k], b.part[k], c.part[k]);
    return a;
}

/* The same sum as octet_add's, from the multipliers, which AMD's cores have beside their adders. */
INLINE octet octet_add_aside(octet a, octet b, bool real) {
#if VEC_BYTES > 16
    if (real) {
        vf64 one = VEC_SPLAT(vf64, 1.0);
        __asm__("" : "+x"(one)); /* or the compiler makes it an addition again */
        UNROLL
        for (int k = 0; k < OCTET_PARTS; k++)
            a.part[k] = f64_fma(a.part[k], one, b.part[k]);
        return a;
    }
#endif
    return octet_add(a, b, real);
}

INLINE octet octet_and(octet a, octet b) {
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        a.part[k] = (vf64)((vu64)a.part[k] & (vu64)b.part[k]);
    return a;
}

/* The register that starts `offset` lanes into `low` and goes on into `high`. */
INLINE vf64 f64_straddle(vf64 low, vf64 high, int offset) {
    if (offset == 0)
        return low;
#if VEC_BYTES == 64
#define STRADDLE(n)  \
    if (offset == n) \
        return (vf64)_mm512_alignr_epi64((__m512i)high, (__m512i)low, n);
    STRADDLE(1)
    STRADDLE(2)
    STRADDLE(3) STRADDLE(4) STRADDLE(5) STRADDLE(6)
#undef STRADDLE
        return (vf64)_mm512_alignr_epi64((__m512i)high, (__m512i)low, 7);
#elif defined(OCTET_AVX512)
    return (vf64)(offset == 1   ? _mm256_alignr_epi64((__m256i)high, (__m256i)low, 1)
                  : offset == 2 ? _mm256_alignr_epi64((__m256i)high, (__m256i)low, 2)
                                : _mm256_alignr_epi64((__m256i)high, (__m256i)low, 3));
#elif defined(OM_TARGET_AVX2)
    const __m256d middle = _mm256_permute2f128_pd(low, high, 0x21);
    return offset == 1   ? _mm256_shuffle_pd(low, middle, 5)
           : offset == 2 ? middle
                         : _mm256_shuffle_pd(middle, high, 5);
#else
    return __builtin_shufflevector(low, high, 1, 2);
#endif
}

/* The octet that starts `offset` lanes into `low` and goes on into `high`; a constant, 0 to 8. */
INLINE octet octet_straddle(octet low, octet high, int offset) {
    vf64 parts[2 * OCTET_PARTS + 1] = {0};
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++) {
        parts[k] = low.part[k];
        parts[OCTET_PARTS + k] = high.part[k];
    }
    const int first = offset / LANES64;
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        low.part[k] = f64_straddle(parts[first + k], parts[first + k + 1], offset % LANES64);
    return low;
}

#endif
