/* The vector operations that the compiler lacks, each with its meaning and a definition in plain C.
 * Include vec.h, not this.
 *
 * A header in x86/ or arm/ replaces an operation by defining it first, together with a macro of the
 * same name. Some of the plain definitions suit only 16-byte vectors, so the headers for wider ones
 * replace those. */
#ifndef OM_SIMD_PORTABLE_H
#define OM_SIMD_PORTABLE_H

#include <math.h>

/* Loads the first `bytes` bytes, from 0 to VEC_BYTES, and zeroes the rest. Reads no others. */
#ifndef vec_load_first
INLINE vu8 vec_load_first(const void *from, size_t bytes) {
    vu8 value = {0};
    memcpy(&value, from, bytes);
    return value;
}
#endif

#ifndef vec_store_first
INLINE void vec_store_first(void *to, vu8 value, size_t bytes) {
    memcpy(to, &value, bytes);
}
#endif

/* A streaming (non-temporal) store, which bypasses the caches. The address is aligned to VEC_BYTES.
 * End a series of them with vec_stream_fence. */
#ifndef vec_stream
INLINE void vec_stream(void *to, vu8 value) {
    vec_store(to, value);
}
#endif

#ifndef vec_stream_fence
INLINE void vec_stream_fence(void) {
}
#endif

/* Both give `b` where either is NaN. */
#ifndef f32_min
INLINE vf32 f32_min(vf32 a, vf32 b) {
    return VEC_SELECT(a < b, a, b);
}
#endif

#ifndef f32_max
INLINE vf32 f32_max(vf32 a, vf32 b) {
    return VEC_SELECT(a > b, a, b);
}
#endif

/* a * b + c, rounded once, so that every instruction set gives the same bits. */
#ifndef f32_fma
INLINE vf32 f32_fma(vf32 a, vf32 b, vf32 c) {
    for (int lane = 0; lane < LANES32; lane++)
        a[lane] = fmaf(a[lane], b[lane], c[lane]);
    return a;
}
#endif

#ifndef f64_fma
INLINE vf64 f64_fma(vf64 a, vf64 b, vf64 c) {
    return (vf64){fma(a[0], b[0], c[0]), fma(a[1], b[1], c[1])};
}
#endif

#ifndef f32_sqrt
INLINE vf32 f32_sqrt(vf32 a) {
    return (vf32){sqrtf(a[0]), sqrtf(a[1]), sqrtf(a[2]), sqrtf(a[3])};
}
#endif

#ifndef f64_sqrt
INLINE vf64 f64_sqrt(vf64 a) {
    return (vf64){sqrt(a[0]), sqrt(a[1])};
}
#endif

#ifndef f64_from_f32
INLINE vf64 f64_from_f32(vf32_half a) {
    return __builtin_convertvector(a, vf64);
}
#endif

#ifndef f32_from_f64
INLINE vf32_half f32_from_f64(vf64 a) {
    return __builtin_convertvector(a, vf32_half);
}
#endif

/* No step reads a subnormal float32, which would count as zero if the caller flushes denormals. */
#ifndef f32_from_f16
INLINE vf32 f32_from_f16(vu16_half half) {
    const vi32 bits = __builtin_convertvector(half, vi32);
    const vi32 magnitude = bits & 0x7fff;
    const vi32 subnormal = (vi32)(__builtin_convertvector(magnitude, vf32) * 0x1p-24f);
    const vi32 normal = (magnitude << 13) + (112 << 23); /* changes the exponent's bias */
    const vi32 finite = VEC_SELECT(magnitude < 0x400, subnormal, normal);
    const vi32 special = magnitude >= 0x7c00;
    return (vf32)((vu32)(finite | (special & 0x7f800000)) | (vu32)(bits & 0x8000) << 16);
}
#endif

/* Rounds to nearest, ties to even. */
#ifndef f16_from_f32
INLINE vu16_half f16_from_f32(vf32 value) {
    const vi32 magnitude = (vi32)value & 0x7fffffff;
    /* Adding 0.5 puts a subnormal result, correctly rounded, in the low bits. */
    const vi32 subnormal = (vi32)((vf32)magnitude + 0.5f) - 0x3f000000;
    const vi32 normal = (magnitude - (112 << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    const vi32 special = 0x7c00 | ((magnitude > 0x7f800000) & (0x200 | (magnitude >> 13 & 0x3ff)));
    const vi32 finite = VEC_SELECT(magnitude < 113 << 23, subnormal, normal);
    const vi32 bits = VEC_SELECT(magnitude >= 143 << 23, special, finite);
    return __builtin_convertvector(bits | ((vi32)value >> 16 & 0x8000), vu16_half);
}
#endif

/* The full products of the low 32 bits of each lane. */
#ifndef u64_mul_low32
INLINE vu64 u64_mul_low32(vu64 a, vu64 b) {
    return (a & 0xffffffff) * (b & 0xffffffff);
}
#endif

/* Bit k is set where lane k of a comparison's result is. */
#ifndef mask32_bits
INLINE unsigned mask32_bits(vi32 mask) {
    return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
}
#endif

#ifndef mask64_bits
INLINE unsigned mask64_bits(vi64 mask) {
    return (unsigned)((mask[0] & 1) | (mask[1] & 2));
}
#endif

/* As f32_min and f32_max: both give `b` where either is NaN. */
#ifndef f64_lesser
INLINE vf64 f64_lesser(vf64 a, vf64 b) {
    return VEC_SELECT(a < b, a, b);
}
#endif

#ifndef f64_greater
INLINE vf64 f64_greater(vf64 a, vf64 b) {
    return VEC_SELECT(a > b, a, b);
}
#endif

#ifndef f32_round_down
INLINE vf32 f32_round_down(vf32 a) {
    return (vf32){floorf(a[0]), floorf(a[1]), floorf(a[2]), floorf(a[3])};
}
#endif

#ifndef f64_round_down
INLINE vf64 f64_round_down(vf64 a) {
    return (vf64){floor(a[0]), floor(a[1])};
}
#endif

#ifndef f64_from_unsigned
INLINE vf64 f64_from_unsigned(vu64 a) {
    return __builtin_convertvector(a, vf64);
}
#endif

/* vec_load, but gcc may not fold the load into each instruction that uses it, which repeats it. */
#ifndef vec_load_once
INLINE vu8 vec_load_once(const void *from) {
    vu8 value = vec_load(from);
    return value;
}
#endif

#ifndef u8_min
INLINE vu8 u8_min(vu8 a, vu8 b) {
    return VEC_SELECT(a < b, a, b);
}
#endif

#ifndef u8_max
INLINE vu8 u8_max(vu8 a, vu8 b) {
    return VEC_SELECT(a > b, a, b);
}
#endif

/* Byte k of the result is the greatest byte k of all the 32-bit lanes. */
#ifndef u8_max_of_words
INLINE uint32_t u8_max_of_words(vu8 a) {
    a = u8_max(a, (vu8)__builtin_shufflevector((vu64)a, (vu64)a, 1, 0));
    return ((vu32)u8_max(a, (vu8)((vu64)a >> 32)))[0];
}
#endif

#ifndef i32_min
INLINE vi32 i32_min(vi32 a, vi32 b) {
    return VEC_SELECT(a < b, a, b);
}
#endif

#ifndef i32_max
INLINE vi32 i32_max(vi32 a, vi32 b) {
    return VEC_SELECT(a > b, a, b);
}
#endif

/* a + b, stopping at 255. */
#ifndef u8_add_clamped
INLINE vu8 u8_add_clamped(vu8 a, vu8 b) {
    return a + u8_min(b, ~a);
}
#endif

/* a - b, stopping at 0. */
#ifndef u8_sub_clamped
INLINE vu8 u8_sub_clamped(vu8 a, vu8 b) {
    return a - u8_min(a, b);
}
#endif

/* table[index % 16], or 0 where the index is 128 or more. */
#ifndef u8_lookup
INLINE vu8 u8_lookup(const uint8_t table[16], vu8 index) {
#pragma GCC unroll 1
    for (int lane = 0; lane < LANES8; lane++)
        index[lane] = index[lane] < 128 ? table[index[lane] % 16] : 0;
    return index;
}
#endif

/* Lane k is bit k: 0 or 1. */
#ifndef u8_from_bits
INLINE vu8 u8_from_bits(uint64_t bits) {
    const uint64_t each_byte = 0x0101010101010101;
    const vu64 copies = {(bits & 0xff) * each_byte, (bits >> 8 & 0xff) * each_byte};
    return u8_min((vu8)(copies & 0x8040201008040201), VEC_SPLAT(vu8, 1));
}
#endif

/* The first LANES32 bytes, zero-extended. */
#ifndef i32_from_u8
INLINE vi32 i32_from_u8(vu8 bytes) {
    return (vi32){bytes[0], bytes[1], bytes[2], bytes[3]};
}
#endif

/* Loads LANES32 bytes, and no more, into the first lanes. The other lanes are unspecified. */
#ifndef vec_load_quarter
INLINE vu8 vec_load_quarter(const void *from) {
    uint32_t bytes;
    memcpy(&bytes, from, sizeof bytes);
    return (vu8)(vu32){bytes};
}
#endif

/* The lanes of four vectors, in order. Each must be from -128 to 127. */
#ifndef i8_from_i32
INLINE vi8 i8_from_i32(const vi32 words[4]) {
    vi8 bytes;
    for (int lane = 0; lane < LANES8; lane++)
        bytes[lane] = (int8_t)words[lane / LANES32][lane % LANES32];
    return bytes;
}
#endif

#define U8_TRY_CAN_SUCCEED (VEC_BYTES > 16)

/* The lanes of four vectors in order, each rounded to nearest, plus `offset`, clamped to a byte.
 * Fails on NaN and outside (-2^15, 2^31). It always fails where it would not be a short cut. */
#ifndef u8_try_from_f32
INLINE bool u8_try_from_f32(const vf32 reals[4], int16_t offset, vu8 *bytes) {
    (void)reals, (void)offset, (void)bytes;
    return false;
}
#endif

/* The result of comparing 32-bit lanes, on its way to u8_add_where32. AVX-512 keeps it as bits. */
#if VEC_BYTES < 64
typedef vi32 mask32;
#endif

#ifndef f32_less
INLINE mask32 f32_less(vf32 a, vf32 b) {
    return a < b;
}
#endif

#ifndef f32_equal
INLINE mask32 f32_equal(vf32 a, vf32 b) {
    return a == b;
}
#endif

#ifndef i32_less
INLINE mask32 i32_less(vi32 a, vi32 b) {
    return a < b;
}
#endif

/* base + change where `mask`, the result of a comparison, is set; else base. */
#ifndef u8_add_where
INLINE vu8 u8_add_where(vi8 mask, vu8 base, vu8 change) {
    return base + ((vu8)mask & change);
}
#endif

/* The same for the lanes of four masks, in order. */
#ifndef u8_add_where32
INLINE vu8 u8_add_where32(const mask32 masks[4], vu8 base, vu8 change) {
    return u8_add_where(i8_from_i32(masks), base, change);
}
#endif

/* Loads LANES32 little-endian numbers of 3 bytes. May read 4 bytes before them and 16 after. */
#ifndef i32_from_u24
INLINE vi32 i32_from_u24(const uint8_t *from) {
    vi32 numbers;
    for (int lane = 0; lane < LANES32; lane++, from += 3)
        numbers[lane] = from[0] | from[1] << 8 | from[2] << 16;
    return numbers;
}
#endif

/* Rounds towards minus infinity. */
#ifndef f16_from_f32_down
INLINE vu16_half f16_from_f32_down(vf32 value) {
    const vu16_half nearest = f16_from_f32(value);
    const vi32 step = (f32_from_f16(nearest) > value) & ((vi32)value >> 31 | 1);
    return nearest - __builtin_convertvector(step, vu16_half);
}
#endif

/* Lane k is table[indices[k]]. No index is negative. */
#ifndef i32_gather
INLINE vi32 i32_gather(const int32_t *table, const int32_t *indices) {
    vi32 found;
    UNROLL
    for (int lane = 0; lane < LANES32; lane++)
        found[lane] = table[indices[lane]];
    return found;
}
#endif

#ifndef u32_double
INLINE vu32 u32_double(vu32 a) {
    return a * 2;
}
#endif

/* The vector that starts `offset` lanes into `low` and goes on into `high`. `offset` is a constant
 * below LANES64. With four lanes and offset 1:  [a b c d] [e f g h]  ->  [b c d e] */
#ifndef f64_straddle
INLINE vf64 f64_straddle(vf64 low, vf64 high, int offset) {
    return offset == 0 ? low : __builtin_shufflevector(low, high, 1, 2);
}
#endif

/* Keeps the compiler from moving the computation of `value` past this point. It acts only on AVX2,
 * where another order than that of the source can overflow the 16 registers. */
#ifndef VEC_KEEP_ORDER
#define VEC_KEEP_ORDER(value) (void)0
#endif

/* Hides a vector's value from the optimiser. */
#ifndef VEC_OPAQUE
#define VEC_OPAQUE(value) (void)0
#endif

#endif
