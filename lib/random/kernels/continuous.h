/* The continuous samplers, in the working precision of real.h. Each loop reloads its parameters
 * only if the elements do not share them. */
#ifndef OM_RANDOM_KERNELS_CONTINUOUS_H
#define OM_RANDOM_KERNELS_CONTINUOUS_H

#include "random/kernels/gamma.h"
#include "random/kernels/params.h"

/* The width is halved, so that it cannot overflow. */
typedef struct uniform_law {
    vreal low, half_width, least, most;
} uniform_law;

INLINE uniform_law uniform_law_at(const om_batch *batch, int i) {
    vf64 half_width[REAL_PARTS], least[REAL_PARTS], most[REAL_PARTS];
    UNROLL
    for (int part = 0; part < REAL_PARTS; part++) {
        const vf64 low = load_f64(batch->params[0].real + i + part * LANES64);
        const vf64 high = load_f64(batch->params[1].real + i + part * LANES64);
        const uniform_bounds bounds = uniform_bounds_of(low, high, batch->limits);
        half_width[part] = high * 0.5 - low * 0.5;
        least[part] = bounds.least;
        most[part] = bounds.most;
    }
    return (uniform_law){load_param(batch->params[0].real + i), real_from_parts(half_width),
                         real_from_parts(least), real_from_parts(most)};
}

INLINE void scale_uniforms(const om_batch *batch, bool shared, const word *words, real *out) {
    uniform_law law = uniform_law_at(batch, 0);
    for (int i = 0, count = batch->count; i < count; i += LANES) {
        if (!shared)
            law = uniform_law_at(batch, i);
        const vreal twice_u = REAL(from_unsigned)(load_word(words + i)) * (2 * WORD_UNIT);
        const vreal value = real_fma(twice_u, law.half_width, law.low);
        store_real(out + i, real_min(real_max(value, law.least), law.most));
    }
}

static void draw_uniform(const om_batch *batch, real *out) {
    draw_words(&batch->philox, PLANE_MAIN, batch->first, batch->count, (word *)out);
    if (batch->shared)
        scale_uniforms(batch, true, (word *)out, out);
    else
        scale_uniforms(batch, false, (word *)out, out);
}

static void draw_normal(const om_batch *batch, real *out) {
    draw_normals(batch, out);
    const double *locs = batch->params[0].real, *scales = batch->params[1].real;
    const bool shared = batch->shared;
    vreal loc = load_param(locs), scale = load_param(scales);
    for (int i = 0, count = batch->count; i < count; i += LANES) {
        if (!shared)
            loc = load_param(locs + i), scale = load_param(scales + i);
        store_real(out + i, real_fma(load_real(out + i), scale, loc));
    }
}

om_draws REAL_KERNEL(continuous)(const om_batch *batch) {
    real *out = batch_values(batch, REAL_DTYPE);
    if (batch->sampler == OM_SAMPLE_UNIFORM)
        draw_uniform(batch, out);
    else if (batch->sampler == OM_SAMPLE_NORMAL)
        draw_normal(batch, out);
    else if (batch->sampler == OM_SAMPLE_EXPONENTIAL)
        draw_exponential(batch, batch->params[0].real, out);
    else
        REAL_KERNEL(gamma)(batch, batch->params[0].real, batch->params[1].real, out);
    return (om_draws){out, REAL_DTYPE};
}

#endif
