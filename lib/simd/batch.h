/* Work on several vectors in step. A polynomial is a long chain of dependent operations, and a CPU
 * looks too few instructions ahead to overlap enough such chains by itself. So each step is taken
 * for `n` vectors before the next. `n` is a constant from 1 to BATCH. */
#ifndef OM_SIMD_BATCH_H
#define OM_SIMD_BATCH_H

#include "cpu/caches.h"
#include "simd/fast_math.h"
#include "simd/float_memory.h"

enum { BATCH = 4, BATCH_LANES = BATCH * LANES32 };

INLINE void batch_load(vf32 *v, int n, const char *from, om_dtype dtype) {
    EACH (k, n)
        v[k] = f32_load(from + k * LANES32 * float_bytes(dtype), dtype);
}

/* Prefetches a whole batch, `ahead` bytes on. That may be outside the tensor. */
INLINE void batch_prefetch(const char *from, int64_t ahead, om_dtype dtype) {
    EACH (k, (BATCH_LANES * float_bytes(dtype) + OM_CACHE_LINE - 1) / OM_CACHE_LINE)
        __builtin_prefetch(
            (const void *)((uintptr_t)from + (uintptr_t)(ahead + k * OM_CACHE_LINE)));
}

/* A 16-bit vector for the two stores below. Unlike f32_store, they do not look for NaN, so any must
 * have come from values of the same dtype or from an invalid operation. It keeps its bits. */
INLINE vu16_half batch_narrow(vf32 v, om_dtype dtype) {
    return dtype == OM_BFLOAT16 ? u16_from_upper_halves(bf16_round_in_place(v)) : f16_from_f32(v);
}

INLINE void batch_store_first(char *to, vf32 v, int64_t count, om_dtype dtype) {
    floats_store_first(to, dtype == OM_FLOAT32 ? (vu8)v : vec_from_half(batch_narrow(v, dtype)),
                       (size_t)(count * float_bytes(dtype)));
}

INLINE void batch_store(char *to, const vf32 *v, int n, om_dtype dtype) {
#ifdef bf16_from_two_f32
    if (dtype == OM_BFLOAT16 && n % 2 == 0) {
        EACH (k, n / 2)
            vec_store(to + k * VEC_BYTES, (vu8)bf16_from_two_f32(v[2 * k], v[2 * k + 1]));
        return;
    }
#endif
    EACH (k, n) {
        const vu16_half half = batch_narrow(v[k], dtype);
        if (dtype == OM_FLOAT32)
            vec_store(to + k * VEC_BYTES, (vu8)v[k]);
        else
            memcpy(to + k * sizeof half, &half, sizeof half);
    }
}

/* sum = scale (c[0] + c[1] x + c[2] x^2 + ...), where `scale` is a constant. A last coefficient of
 * 1 saves a multiplication. */
INLINE void batch_polynomial(vf32 *sum, const vf32 *x, int n, const float *c, int count,
                             float scale) {
    const float last = c[count - 1] * scale, before = c[count - 2] * scale;
    EACH (k, n)
        sum[k] = last == 1 ? x[k] + before : f32_mul_add(x[k], f32_splat(last), f32_splat(before));
    EACH (step, count - 2)
        EACH (k, n)
            sum[k] = f32_mul_add(sum[k], x[k], f32_splat(c[count - 3 - step] * scale));
}

/* Splits exp(sign x) into power * exp(sign r), with |r| <= log(2) / 2, and replaces x by r. The
 * power of two is given times 2^shift, and must then be from 2^-127, which gives 0, to 2^128, which
 * gives infinity. Unless `exact`, r has the error of f32_exp_remainder. */
INLINE void batch_split_signed_exp(vf32 *x, vf32 *power, int n, float sign, int shift, bool exact) {
    const float rounder = F32_EXPONENT_ROUNDER + (float)shift;
    vf32 whole[BATCH];
    EACH (k, n)
        power[k] = f32_mul_add(x[k], f32_splat(sign * 1.442695f), f32_splat(rounder));
    EACH (k, n)
        whole[k] = sign > 0 ? power[k] - rounder : rounder - power[k];
    EACH (k, n)
        x[k] = f32_exp_remainder(x[k], whole[k]);
    if (exact && VEC_HAS_FMA)
        EACH (k, n)
            x[k] = f32_fma(whole[k], f32_splat(1.9046542e-9f), x[k]);
    EACH (k, n)
        power[k] = f32_power_of_two(power[k]);
}

INLINE void batch_split_exp(vf32 *x, vf32 *power, int n, int shift, bool exact) {
    batch_split_signed_exp(x, power, n, 1, shift, exact);
}

#endif
