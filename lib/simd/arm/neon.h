/* The operations of baseline.h that 64-bit Arm has instructions for. Include vec.h, not this. */
#ifndef OM_SIMD_NEON_H
#define OM_SIMD_NEON_H

#include <arm_neon.h>

INLINE vf32 f32_fma(vf32 a, vf32 b, vf32 c) {
    return (vf32)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}

INLINE vf64 f64_fma(vf64 a, vf64 b, vf64 c) {
    return (vf64)vfmaq_f64((float64x2_t)c, (float64x2_t)a, (float64x2_t)b);
}

INLINE vf32 f32_sqrt(vf32 a) {
    return (vf32)vsqrtq_f32((float32x4_t)a);
}

INLINE vf64 f64_sqrt(vf64 a) {
    return (vf64)vsqrtq_f64((float64x2_t)a);
}

INLINE vf64 f64_from_f32(vf32_half a) {
    return (vf64)vcvt_f64_f32((float32x2_t)a);
}

INLINE vf32_half f32_from_f64(vf64 a) {
    return (vf32_half)vcvt_f32_f64((float64x2_t)a);
}

INLINE vf32 f32_from_f16(vu16_half half) {
    return (vf32)vcvt_f32_f16(vreinterpret_f16_u16((uint16x4_t)half));
}

INLINE vu16_half f16_from_f32(vf32 value) {
    return (vu16_half)vreinterpret_u16_f16(vcvt_f16_f32((float32x4_t)value));
}

INLINE vu64 u64_mul_low32(vu64 a, vu64 b) {
    return (vu64)vmull_u32(vmovn_u64((uint64x2_t)a), vmovn_u64((uint64x2_t)b));
}

INLINE unsigned mask32_bits(vi32 mask) {
    return vaddvq_u32((uint32x4_t)(mask & (vi32){1, 2, 4, 8}));
}

INLINE unsigned mask64_bits(vi64 mask) {
    return (unsigned)vaddvq_u64((uint64x2_t)(mask & (vi64){1, 2}));
}

#endif
