/* The operations of portable.h for 64-bit Arm. Include vec.h, not this. */
#ifndef OM_SIMD_ARM_NEON_H
#define OM_SIMD_ARM_NEON_H

#include <arm_neon.h>

#define f32_fma f32_fma
INLINE vf32 f32_fma(vf32 a, vf32 b, vf32 c) {
    return (vf32)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}

#define f64_fma f64_fma
INLINE vf64 f64_fma(vf64 a, vf64 b, vf64 c) {
    return (vf64)vfmaq_f64((float64x2_t)c, (float64x2_t)a, (float64x2_t)b);
}

#define f32_sqrt f32_sqrt
INLINE vf32 f32_sqrt(vf32 a) {
    return (vf32)vsqrtq_f32((float32x4_t)a);
}

#define f64_sqrt f64_sqrt
INLINE vf64 f64_sqrt(vf64 a) {
    return (vf64)vsqrtq_f64((float64x2_t)a);
}

#define f64_from_f32 f64_from_f32
INLINE vf64 f64_from_f32(vf32_half a) {
    return (vf64)vcvt_f64_f32((float32x2_t)a);
}

#define f32_from_f64 f32_from_f64
INLINE vf32_half f32_from_f64(vf64 a) {
    return (vf32_half)vcvt_f32_f64((float64x2_t)a);
}

#define f32_from_f16 f32_from_f16
INLINE vf32 f32_from_f16(vu16_half half) {
    return (vf32)vcvt_f32_f16(vreinterpret_f16_u16((uint16x4_t)half));
}

#define f16_from_f32 f16_from_f32
INLINE vu16_half f16_from_f32(vf32 value) {
    return (vu16_half)vreinterpret_u16_f16(vcvt_f16_f32((float32x4_t)value));
}

#define u64_mul_low32 u64_mul_low32
INLINE vu64 u64_mul_low32(vu64 a, vu64 b) {
    return (vu64)vmull_u32(vmovn_u64((uint64x2_t)a), vmovn_u64((uint64x2_t)b));
}

#define mask32_bits mask32_bits
INLINE unsigned mask32_bits(vi32 mask) {
    return vaddvq_u32((uint32x4_t)(mask & (vi32){1, 2, 4, 8}));
}

#define mask64_bits mask64_bits
INLINE unsigned mask64_bits(vi64 mask) {
    return (unsigned)vaddvq_u64((uint64x2_t)(mask & (vi64){1, 2}));
}

#define f32_round_down f32_round_down
INLINE vf32 f32_round_down(vf32 a) {
    return (vf32)vrndmq_f32((float32x4_t)a);
}

#define f64_round_down f64_round_down
INLINE vf64 f64_round_down(vf64 a) {
    return (vf64)vrndmq_f64((float64x2_t)a);
}

#define u8_min u8_min
INLINE vu8 u8_min(vu8 a, vu8 b) {
    return (vu8)vminq_u8((uint8x16_t)a, (uint8x16_t)b);
}

#define u8_max u8_max
INLINE vu8 u8_max(vu8 a, vu8 b) {
    return (vu8)vmaxq_u8((uint8x16_t)a, (uint8x16_t)b);
}

#define u8_add_clamped u8_add_clamped
INLINE vu8 u8_add_clamped(vu8 a, vu8 b) {
    return (vu8)vqaddq_u8((uint8x16_t)a, (uint8x16_t)b);
}

#define u8_sub_clamped u8_sub_clamped
INLINE vu8 u8_sub_clamped(vu8 a, vu8 b) {
    return (vu8)vqsubq_u8((uint8x16_t)a, (uint8x16_t)b);
}

#define u8_lookup u8_lookup
INLINE vu8 u8_lookup(const uint8_t table[16], vu8 index) {
    return (vu8)vqtbl1q_u8(vld1q_u8(table), (uint8x16_t)(index & 0x8f));
}

#define i32_from_u8 i32_from_u8
INLINE vi32 i32_from_u8(vu8 bytes) {
    return (vi32)vmovl_u16(vget_low_u16(vmovl_u8(vget_low_u8((uint8x16_t)bytes))));
}

#define i8_from_i32 i8_from_i32
INLINE vi8 i8_from_i32(const vi32 words[4]) {
    return (vi8)vuzp1q_s8((int8x16_t)vuzp1q_s16((int16x8_t)words[0], (int16x8_t)words[1]),
                          (int8x16_t)vuzp1q_s16((int16x8_t)words[2], (int16x8_t)words[3]));
}

#endif
