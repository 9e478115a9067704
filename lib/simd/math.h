/* Elementary functions on vectors, within two units in the last place. They use only correctly
 * rounded operations, so every instruction set gives the same bits. None handles NaN or infinity
 * unless it says so. The polynomials interpolate their functions at Chebyshev nodes. */
#ifndef OM_SIMD_MATH_H
#define OM_SIMD_MATH_H

#include "simd/terms.h"
#include "simd/vec.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

INLINE vf32 f32_splat(float value) {
    return VEC_SPLAT(vf32, value);
}

INLINE vf64 f64_splat(double value) {
    return VEC_SPLAT(vf64, value);
}

INLINE vf32 f32_from_unsigned(vu32 a) {
    return __builtin_convertvector(a, vf32);
}

/* c[0] + c[1] x + c[2] x^2 + ... Terms are taken in pairs, which halves the chain of dependent
 * operations that limits these loops. c[0] is added last, for accuracy. */
#define DEFINE_POLYNOMIAL(name, vector, scalar)                                          \
    INLINE vector name##_polynomial(vector x, const scalar *c, int count) {              \
        const vector square = x * x;                                                     \
        int k = count - 1;                                                               \
        vector sum = name##_splat(c[k--]);                                               \
        if (count % 2)                                                                   \
            sum = name##_fma(sum, x, name##_splat(c[k--]));                              \
        UNROLL                                                                           \
        for (; k >= 2; k -= 2)                                                           \
            sum = name##_fma(sum, square,                                                \
                             name##_fma(name##_splat(c[k]), x, name##_splat(c[k - 1]))); \
        return name##_fma(sum, x, name##_splat(c[0]));                                   \
    }

DEFINE_POLYNOMIAL(f32, vf32, float)
DEFINE_POLYNOMIAL(f64, vf64, double)

/* log(2^exponent (1 + f)), for 1 + f between sqrt(1/2) and sqrt(2). */
INLINE vf32 f32_log_of_parts(vi32 exponent, vf32 f) {
    static const float c[] = {F32_LOG1P_TERMS};
    const vf32 log1p = f32_fma(f * f, f32_polynomial(f, c, COUNT_OF(c)), f);
    return f32_fma(__builtin_convertvector(exponent, vf32), f32_splat(0.6931472f), log1p);
}

/* For positive x that is not subnormal. */
INLINE vf32 f32_log(vf32 x) {
    const vu32 shifted = (vu32)x - F32_SQRT_HALF_BITS;
    const vf32 mantissa = (vf32)((shifted & 0x7fffff) + F32_SQRT_HALF_BITS);
    return f32_log_of_parts((vi32)shifted >> 23, mantissa - 1);
}

INLINE vf64 f64_log(vf64 x) {
    static const double c[] = {0.666666666666667,   0.3999999999989945,  0.28571428626001427,
                               0.22222211130560726, 0.18182889433757515, 0.15331711346672997,
                               0.14616576421644387};
    const uint64_t sqrt_half = 0x3fe6a09e667f3bcd, one = 0x3ff0000000000000;
    const vu64 shifted = (vu64)x + (one - sqrt_half);
    const vf64 exponent = (vf64)(shifted >> 52 | (vu64)f64_splat(0x1p52)) - (0x1p52 + 1023);
    const vf64 f = (vf64)((shifted & 0xfffffffffffff) + sqrt_half) - 1;
    /* log(1 + f) = 2 atanh(s), and 2 s = f - s f. */
    const vf64 s = f / (2 + f), z = s * s;
    const vf64 log1p = f64_fma(s, f64_fma(z, f64_polynomial(z, c, COUNT_OF(c)), -f), f);
    return f64_fma(exponent, f64_splat(0.6931471805599453), log1p);
}

/* For x <= 0, minus infinity included. Gives 0 where the result would be nearly subnormal. */
INLINE vf32 f32_exp(vf32 x) {
    static const float c[] = {1, 1, 0.5f, 0.16666576f, 0.041666556f, 0.008363195f, 0.0013926204f};
    const vf32 rounded = f32_fma(x, f32_splat(1.442695f), f32_splat(0x1.8p23f));
    const vf32 n = rounded - 0x1.8p23f;
    const vf32 r = f32_fma(n, f32_splat(1.9046542e-9f), f32_fma(n, f32_splat(-0.6931472f), x));
    const vu32 scaled = (vu32)f32_polynomial(r, c, COUNT_OF(c)) + ((vu32)rounded << 23);
    return (vf32)(scaled & (vu32)(x > -86));
}

INLINE vf64 f64_exp(vf64 x) {
    static const double c[] = {1,
                               1,
                               0.5000000000000001,
                               0.16666666666666669,
                               0.04166666666662404,
                               0.008333333333330055,
                               0.0013888888917258759,
                               0.00019841269863088255,
                               2.4801521225986432e-05,
                               2.7557268406190795e-06,
                               2.7620121717381933e-07,
                               2.5100411082014903e-08};
    const vf64 rounded = f64_fma(x, f64_splat(1.4426950408889634), f64_splat(0x1.8p52));
    const vf64 n = rounded - 0x1.8p52;
    const vf64 r = f64_fma(n, f64_splat(-2.3190468138462996e-17),
                           f64_fma(n, f64_splat(-0.6931471805599453), x));
    const vu64 scaled = (vu64)f64_polynomial(r, c, COUNT_OF(c)) + ((vu64)rounded << 52);
    return (vf64)(scaled & (vu64)(x > -707));
}

/* sin(pi x) and cos(pi x), for |x| <= 1/4. */
INLINE vf32 f32_sinpi(vf32 x) {
    static const float c[] = {F32_SINPI_TERMS};
    return x * f32_polynomial(x * x, c, COUNT_OF(c));
}

INLINE vf32 f32_cospi(vf32 x) {
    static const float c[] = {F32_COSPI_TERMS};
    return f32_polynomial(x * x, c, COUNT_OF(c));
}

INLINE vf64 f64_sinpi(vf64 x) {
    static const double c[] = {3.141592653589793,   -5.167712780049954,  2.5501640398733763,
                               -0.5992645289396449, 0.08214586918000175, -0.007370021586907771,
                               0.000461531855383581};
    return x * f64_polynomial(x * x, c, COUNT_OF(c));
}

INLINE vf64 f64_cospi(vf64 x) {
    static const double c[] = {1,
                               -4.934802200544679,
                               4.058712126416765,
                               -1.3352627688538095,
                               0.23533063028399223,
                               -0.025806887964701878,
                               0.001929493874894941,
                               -0.00010370082971594627};
    return f64_polynomial(x * x, c, COUNT_OF(c));
}

#endif
