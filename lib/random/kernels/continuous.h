/* The continuous samplers, in the working precision of real.h. continuous32.c and continuous64.c
 * compile this file once each. A loop reloads its parameters only if the elements do not share
 * them. */
#ifndef OM_RANDOM_KERNELS_CONTINUOUS_H
#define OM_RANDOM_KERNELS_CONTINUOUS_H

#include "random/kernels/gamma.h"
#include "random/kernels/params.h"
#include "random/kernels/uniform_run.h"

static void draw_normal(const om_batch *batch, real *out) {
    ALIGNED real logs[OM_BATCH / 2];
    ALIGNED word angles[OM_BATCH / 2];
    draw_normals(batch, logs, angles, out);
    if (REAL_BITS == 32 && batch->float_params[0]) {
        const real *locs = (const real *)batch->float_params[0],
                   *scales = (const real *)batch->float_params[1];
        for (int i = 0, count = batch->count; i < count; i += LANES)
            store_real(out + i,
                       real_fma(load_real(out + i), load_real(scales + i), load_real(locs + i)));
        return;
    }
    const double *locs = batch->params[0].real, *scales = batch->params[1].real;
    const bool shared = batch->shared;
    vreal loc = load_param(locs), scale = load_param(scales);
    for (int i = 0, count = batch->count; i < count; i += LANES) {
        if (!shared)
            loc = load_param(locs + i), scale = load_param(scales + i);
        store_real(out + i, real_fma(load_real(out + i), scale, loc));
    }
}

/* The floor for gamma draws. It is the least normal number, whose reciprocal is finite and which
 * is never flushed to 0. For a tiny scale it is scale * epsilon, but never below the output's
 * least positive value. If the shape or the scale is 0, it is 0. */
INLINE vreal least_gamma(const om_limits *limits, const double *shapes, const double *scales) {
    const double least_normal = REAL_BITS == 32 ? FLT_MIN : DBL_MIN;
    const double epsilon = REAL_BITS == 32 ? FLT_EPSILON : DBL_EPSILON;
    const bool is_narrow = limits->least_normal > least_normal;
    vf64 parts[REAL_PARTS];
    for (int part = 0; part < REAL_PARTS; part++) {
        const vf64 shape = load_f64(shapes + part * LANES64);
        const vf64 scale = load_f64(scales + part * LANES64);
        const vi64 positive = (shape > 0) & (scale > 0);
        vf64 least = f64_splat(least_normal);
        if (is_narrow || mask64_bits(positive & (scale < least_normal / epsilon)))
            least = f64_greater(f64_lesser(least, scale * epsilon),
                                f64_splat(limits->least_normal * om_epsilon_of(limits)));
        parts[part] = (vf64)((vi64)least & positive);
    }
    return real_from_parts(parts);
}

/* With a small shape, much of the distribution lies below every positive float. Those draws are
 * raised to the floor. */
static void draw_positive_gamma(const om_batch *batch, real *out) {
    const double *shapes = batch->params[0].real, *scales = batch->params[1].real;
    REAL_KERNEL(gamma)(batch, shapes, scales, out);
    const om_limits limits = *batch->limits;
    const int count = batch->count;
    /* Usually no draw is that small. The minimum is found in two chains, to hide its latency. */
    vreal even = load_real(out), odd = even;
    for (int i = LANES; i < count; i += 2 * LANES) {
        odd = real_min(odd, load_real(out + i));
        even = real_min(even, load_real(out + (i + LANES < count ? i + LANES : 0)));
    }
    if (!mask_bits(real_min(even, odd) < (real)limits.least_normal))
        return;
    vreal least = least_gamma(&limits, shapes, scales);
    for (int i = 0; i < count; i += LANES) {
        if (!batch->shared)
            least = least_gamma(&limits, shapes + i, scales + i);
        store_real(out + i, real_max(load_real(out + i), least));
    }
}

om_draws REAL_KERNEL(continuous)(const om_batch *batch) {
    assert_batch(batch);
    if (batch->sampler == OM_SAMPLE_GAMMA && batch->shared && batch->params[0].real[0] == 0)
        return draw_zeros(batch);
    real *out = batch_values(batch, REAL_DTYPE);
    if (batch->sampler == OM_SAMPLE_UNIFORM)
        draw_uniform(batch, out);
    else if (batch->sampler == OM_SAMPLE_NORMAL)
        draw_normal(batch, out);
    else if (batch->sampler == OM_SAMPLE_EXPONENTIAL)
        draw_exponential(batch, batch->params[0].real, out);
    else
        draw_positive_gamma(batch, out);
    if (REAL_BITS == 32 && batch->sampler == OM_SAMPLE_UNIFORM && batch->dtype != OM_FLOAT32)
        return round_down_to_halves(batch, (const float *)out);
    return (om_draws){out, REAL_DTYPE};
}

#endif
