/* Uniform draws, in the working precision of real.h:
 *
 *     x = clamp(low + (high - low) * numerator * UNIFORM_UNIT)
 *
 * Philox is most of the cost, so no bits are wasted: element k's numerator is the k-th run of
 * UNIFORM_BYTES bytes of the stream. */
#ifndef OM_RANDOM_KERNELS_UNIFORM_H
#define OM_RANDOM_KERNELS_UNIFORM_H

#include "random/kernels/params.h"
#include "random/kernels/real.h"

#if REAL_BITS == 32

enum { UNIFORM_BYTES = 3 };
#define UNIFORM_UNIT 0x1p-24f

/* May read 4 bytes before those that it uses, and 16 after. */
INLINE vreal load_numerators(const uint8_t *from) {
    return __builtin_convertvector(i32_from_u24(from), vf32);
}

#else

enum { UNIFORM_BYTES = 8 };
#define UNIFORM_UNIT 0x1p-64

INLINE vreal load_numerators(const uint8_t *from) {
    return f64_from_unsigned((vu64)vec_load(from));
}

#endif

/* The width is halved, so that it cannot overflow. */
typedef struct uniform_line {
    vreal low, half_width;
} uniform_line;

typedef struct uniform_clamp {
    vreal least, most;
} uniform_clamp;

INLINE uniform_line uniform_line_at(const om_params *params, int i) {
    vf64 half_width[REAL_PARTS];
    UNROLL
    for (int part = 0; part < REAL_PARTS; part++)
        half_width[part] = load_f64(params[1].real + i + part * LANES64) * 0.5 -
                           load_f64(params[0].real + i + part * LANES64) * 0.5;
    return (uniform_line){load_param(params[0].real + i), real_from_parts(half_width)};
}

INLINE uniform_clamp uniform_clamp_at(const om_batch *batch, int i) {
    vf64 least[REAL_PARTS], most[REAL_PARTS];
    UNROLL
    for (int part = 0; part < REAL_PARTS; part++) {
        const uniform_bounds bounds =
            uniform_bounds_of(load_f64(batch->params[0].real + i + part * LANES64),
                              load_f64(batch->params[1].real + i + part * LANES64), batch->limits);
        least[part] = bounds.least;
        most[part] = bounds.most;
    }
    return (uniform_clamp){real_from_parts(least), real_from_parts(most)};
}

INLINE vreal on_line(vreal numerator, uniform_line line) {
    return real_fma(numerator * (2 * UNIFORM_UNIT), line.half_width, line.low);
}

INLINE vreal clamped(vreal value, uniform_clamp clamp) {
    return real_min(real_max(value, clamp.least), clamp.most);
}

/* For elements with their own bounds. The clamp's ends are expensive to compute, so that is done
 * only for a draw within one of the dtype's gaps of `low` or `high`. */
static void scale_each(const om_batch *batch, const uint8_t *bytes, real *out) {
    const om_params *params = batch->params;
    const vreal relative = real_splat((real)om_epsilon_of(batch->limits));
    const vreal absolute = real_splat((real)batch->limits->least_normal);
    for (int i = 0, count = batch->count; i < count; i += LANES) {
        const uniform_line line = uniform_line_at(params, i);
        vreal value = on_line(load_numerators(bytes + i * UNIFORM_BYTES), line);
        const vreal room = real_min(value - line.low, load_param(params[1].real + i) - value);
        if (mask_bits(~(room > real_fma(real_max(value, -value), relative, absolute))))
            value = clamped(value, uniform_clamp_at(batch, i));
        store_real(out + i, value);
    }
}

INLINE vu16_half bf16_from_f32_down(vf32 value) {
    const vu32 bits = (vu32)value, carry = (vu32)((vi32)value >> 31) >> 16;
    return __builtin_convertvector((bits + carry) >> 16, vu16_half);
}

/* Rounding down gives each 16-bit value the interval above it, so that the two end values get
 * their full share. `values` may be the batch's buffer. */
INLINE om_draws round_down_to_halves(const om_batch *batch, const float *values) {
    uint16_t *out = batch_values(batch, batch->dtype);
    const bool is_bfloat16 = batch->dtype == OM_BFLOAT16;
    for (int i = 0, count = batch->count; i < count; i += LANES32) {
        const vf32 value = (vf32)vec_load(values + i);
        const vu16_half half = is_bfloat16 ? bf16_from_f32_down(value) : f16_from_f32_down(value);
        memcpy(out + i, &half, sizeof half);
    }
    return (om_draws){out, batch->dtype};
}

static void draw_uniform(const om_batch *batch, real *out) {
    ALIGNED uint8_t padded[OM_BATCH * UNIFORM_BYTES + 2 * VEC_BYTES];
    uint8_t *bytes = padded + VEC_BYTES;
    const int count = (batch->count + LANES - 1) & -LANES;
    KERNEL(philox_words)
    (&batch->philox, PLANE_MAIN, batch->first / 4 * UNIFORM_BYTES, count * UNIFORM_BYTES / 4,
     bytes);
    if (!batch->shared) {
        scale_each(batch, bytes, out);
        return;
    }
    const uniform_line line = uniform_line_at(batch->params, 0);
    const uniform_clamp clamp = uniform_clamp_at(batch, 0);
    for (int i = 0; i < count; i += LANES)
        store_real(out + i,
                   clamped(on_line(load_numerators(bytes + i * UNIFORM_BYTES), line), clamp));
}

#endif
