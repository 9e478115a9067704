/* Uniform draws, in the working precision of real.h. Element k takes the k-th run of UNIFORM_BYTES
 * bytes of the stream, since Philox is most of the cost. */
#ifndef OM_RANDOM_KERNELS_UNIFORM_H
#define OM_RANDOM_KERNELS_UNIFORM_H

#include "random/kernels/params.h"
#include "random/kernels/real.h"

#if REAL_BITS == 32

enum { UNIFORM_BYTES = 3 };
#define UNIFORM_UNIT 0x1p-24f

/* Byte indices that widen four triples, from byte k. A top bit gives 0. */
#define TRIPLE(k) (INT32_MIN | ((k) + 2) << 16 | ((k) + 1) << 8 | (k))
#define TRIPLES(k) TRIPLE(k), TRIPLE(k + 3), TRIPLE(k + 6), TRIPLE(k + 9)

/* May read 4 bytes before those that it uses, and 16 after. */
INLINE vreal load_numerators(const uint8_t *from) {
#if defined(OM_TARGET_AVX512)
    const vi32 words = (vi32)vec_load(from),
               order = {TRIPLES(0), TRIPLES(0), TRIPLES(0), TRIPLES(0)};
    const vi32 spread =
        __builtin_shufflevector(words, words, 0, 1, 2, 3, 3, 4, 5, 6, 6, 7, 8, 9, 9, 10, 11, 12);
    const vi32 numerators = (vi32)_mm512_shuffle_epi8((__m512i)spread, (__m512i)order);
#elif defined(OM_TARGET_AVX2)
    const vi32 order = {TRIPLES(4), TRIPLES(0)};
    const vi32 numerators = (vi32)_mm256_shuffle_epi8((__m256i)vec_load(from - 4), (__m256i)order);
#else
    vi32 numerators;
    for (int lane = 0; lane < LANES; lane++, from += UNIFORM_BYTES)
        numerators[lane] = from[0] | from[1] << 8 | from[2] << 16;
#endif
    return __builtin_convertvector(numerators, vf32);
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

/* The exact bounds are dear, and only a draw within one step of the dtype from an end needs them.
 */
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

/* Rounding down gives each value the stretch above it, so that the end values get their share. */
INLINE vu16_half f16_at_most(vf32 value) {
#if defined(OM_TARGET_AVX512)
    return (vu16_half)_mm512_cvtps_ph((__m512)value, _MM_FROUND_TO_NEG_INF);
#elif defined(OM_TARGET_AVX2)
    return (vu16_half)_mm256_cvtps_ph((__m256)value, _MM_FROUND_TO_NEG_INF);
#else
    const vu16_half nearest = f16_from_f32(value);
    const vi32 step = (f32_from_f16(nearest) > value) & ((vi32)value >> 31 | 1);
    return nearest - __builtin_convertvector(step, vu16_half);
#endif
}

INLINE vu16_half bf16_at_most(vf32 value) {
    const vu32 bits = (vu32)value, carry = (vu32)((vi32)value >> 31) >> 16;
    return __builtin_convertvector((bits + carry) >> 16, vu16_half);
}

/* `values` may be the batch's buffer. */
INLINE om_draws round_down_to_halves(const om_batch *batch, const float *values) {
    uint16_t *out = batch_values(batch, batch->dtype);
    const bool brain = batch->dtype == OM_BFLOAT16;
    for (int i = 0, count = batch->count; i < count; i += LANES32) {
        const vf32 value = (vf32)vec_load(values + i);
        const vu16_half half = brain ? bf16_at_most(value) : f16_at_most(value);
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
