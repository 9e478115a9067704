/* The float32 polynomials of math.h that the GPU evaluates too, lowest term first. */
#ifndef OM_SIMD_TERMS_H
#define OM_SIMD_TERMS_H

enum { F32_SQRT_HALF_BITS = 0x3f3504f3 };

#define F32_LOG1P_TERMS                                                                         \
    -0.49999997f, 0.3333367f, -0.25001144f, 0.1997203f, -0.16588552f, 0.14835167f, -0.1415917f, \
        0.087852165f
#define F32_SINPI_TERMS 3.1415927f, -5.167708f, 2.549767f, -0.5890751f
#define F32_COSPI_TERMS 1, -4.934802f, 4.0587106f, -1.3351378f, 0.23212542f

#endif
