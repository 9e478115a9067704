/* The continuous samplers, in the working precision of real.h. Each loop reloads its parameters
 * only if the elements do not share them. */
#ifndef OM_RANDOM_KERNELS_CONTINUOUS_H
#define OM_RANDOM_KERNELS_CONTINUOUS_H

#include "random/kernels/gamma.h"
#include "random/kernels/uniform_run.h"

static void draw_normal(const om_batch *batch, real *out) {
    ALIGNED real logs[OM_BATCH / 2];
    ALIGNED word angles[OM_BATCH / 2];
    draw_normals(batch, logs, angles, out);
    if (REAL_BITS == 32 && batch->singles[0]) {
        const real *locs = (const real *)batch->singles[0],
                   *scales = (const real *)batch->singles[1];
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

om_draws REAL_KERNEL(continuous)(const om_batch *batch) {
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
        REAL_KERNEL(gamma)(batch, batch->params[0].real, batch->params[1].real, out);
    if (REAL_BITS == 32 && batch->sampler == OM_SAMPLE_UNIFORM && batch->dtype != OM_FLOAT32)
        return round_down_to_halves(batch, (const float *)out);
    return (om_draws){out, REAL_DTYPE};
}

#endif
