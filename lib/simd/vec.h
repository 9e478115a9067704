/* The vector types that kernels are written over, as wide as the instruction set being compiled.
 * Arithmetic, comparisons and shuffles are the compiler's. portable.h lists the other operations.
 *
 * OM_TARGET_<name> says which instruction set is being compiled, and VEC_BYTES how wide the vectors
 * are. A kernel that runs faster on narrower vectors defines VEC_MAX_BYTES as 32 on its first line.
 */
#ifndef OM_SIMD_VEC_H
#define OM_SIMD_VEC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "cpu/choices.h"

#if defined(OM_TARGET_AVX512) && !(defined(VEC_MAX_BYTES) && VEC_MAX_BYTES < 64)
#define VEC_BYTES 64
#elif defined(OM_TARGET_AVX512) || defined(OM_TARGET_AVX2)
#define VEC_BYTES 32
#else
#define VEC_BYTES 16
#endif

#define LANES8 VEC_BYTES
#define LANES16 (VEC_BYTES / 2)
#define LANES32 (VEC_BYTES / 4)
#define LANES64 (VEC_BYTES / 8)

/* Kernels are specialised by passing constants to INLINE functions, instead of by macros. Sanitized
 * builds do not force the inlining, because instrumenting every copy would take many minutes. */
#if defined(OM_SANITIZED)
#define INLINE static inline
#define UNROLL
#elif defined(__clang__)
/* Given a count, clang unrolls a loop before it is inlined and its length is known, and leaves the
 * remainder as a loop over arrays in memory. Without one it waits. It would then warn about each
 * loop whose length never becomes a constant. */
#pragma clang diagnostic ignored "-Wpass-failed"
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 64")
#endif

#define VECTOR_OF(type, lanes) type __attribute__((vector_size(sizeof(type) * (lanes))))
typedef VECTOR_OF(uint8_t, LANES8) vu8;
typedef VECTOR_OF(int8_t, LANES8) vi8;
typedef VECTOR_OF(uint16_t, LANES16) vu16;
typedef VECTOR_OF(int16_t, LANES16) vi16;
typedef VECTOR_OF(uint32_t, LANES32) vu32;
typedef VECTOR_OF(int32_t, LANES32) vi32;
typedef VECTOR_OF(uint64_t, LANES64) vu64;
typedef VECTOR_OF(int64_t, LANES64) vi64;
typedef VECTOR_OF(float, LANES32) vf32;
typedef VECTOR_OF(double, LANES64) vf64;

/* Half a register: the narrow side of a conversion. */
typedef VECTOR_OF(uint16_t, LANES32) vu16_half;
typedef VECTOR_OF(float, LANES64) vf32_half;

/* Loads and stores move bytes, at any alignment; cast to and from the type in hand. */
typedef vu8 __attribute__((aligned(1), may_alias)) vu8_unaligned;

INLINE vu8 vec_load(const void *from) {
    return *(const vu8_unaligned *)from;
}

INLINE void vec_store(void *to, vu8 value) {
    *(vu8_unaligned *)to = value;
}

/* Lanes of `yes` where `mask`, the result of a comparison, is set; else lanes of `no`. */
#define VEC_SELECT(mask, yes, no) \
    ((__typeof__(yes))(((mask) & (__typeof__(mask))(yes)) | (~(mask) & (__typeof__(mask))(no))))

/* Subtracting zero, unlike adding it, keeps the sign of -0.0. */
#define VEC_SPLAT(type, scalar) ((scalar) - (type){0})

#if VEC_BYTES == 64
#include "simd/x86/avx512.h"
#elif VEC_BYTES == 32
#include "simd/x86/avx2.h"
#elif defined(__SSE2__)
#include "simd/x86/sse2.h"
#elif defined(OM_TARGET_NEON)
#include "simd/arm/neon.h"
#endif
#include "simd/portable.h"

/* Whether one instruction shuffles bytes by a table. SSE2 has to move them one at a time. */
#if VEC_BYTES > 16 || defined(OM_TARGET_NEON)
#define VEC_HAS_BYTE_SHUFFLE 1
#else
#define VEC_HAS_BYTE_SHUFFLE 0
#endif

#endif
