/* The operations of simd/float_memory.h for 64-bit Arm. Include that header, not this. */
#ifndef OM_SIMD_ARM_FLOAT_MEMORY_H
#define OM_SIMD_ARM_FLOAT_MEMORY_H

#define f32_from_bf16 f32_from_bf16
INLINE vf32 f32_from_bf16(vu16_half half) {
    return (vf32)vshll_n_u16((uint16x4_t)half, 16);
}

#define u16_from_upper_halves u16_from_upper_halves
INLINE vu16_half u16_from_upper_halves(vu32 words) {
    return (vu16_half)vshrn_n_u32((uint32x4_t)words, 16);
}

#endif
