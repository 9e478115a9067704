/* The operations of simd/segments.h for 64-bit Arm. Include that header, not this. */
#ifndef OM_SIMD_ARM_SEGMENTS_H
#define OM_SIMD_ARM_SEGMENTS_H

#define seg_shuffle seg_shuffle
INLINE vu8 seg_shuffle(vu8 value, vu8 indices) {
    return (vu8)vqtbl1q_u8((uint8x16_t)value, (uint8x16_t)indices);
}

#endif
