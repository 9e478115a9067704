#include "fft/line/bluestein.h"

#include <stdlib.h>
#include <string.h>

#include "core/arith.h"
#include "cpu/tuning.h"
#include "fft/support/cost.h"
#include "fft/support/parallel.h"

/* k^2 is reduced modulo 2 n in integers, so the angles lose no accuracy. */
static bool plan_chirp(fft_builder *builder, fft_bluestein *plan, bool inverse) {
    const int64_t n = plan->length, padded = plan->padded;
    const int real_bytes = plan->forward.kernels->real_bytes;
    void *chirp = om_fft_complex_table(builder, n),
         *weights = om_fft_complex_table(builder, padded);
    fft_roots roots;
    if (!chirp || !weights || !om_fft_roots_init(&roots, 2 * n))
        return false;
    fft_complex *table = calloc((size_t)padded, sizeof *table);
    for (int64_t k = 0, square = 0; table && k < n; k++) {
        const fft_complex root = om_fft_root(&roots, square);
        const double im = inverse ? -root.im : root.im;
        om_fft_set(chirp, real_bytes, k, (fft_complex){root.re, im});
        table[k] = table[k ? padded - k : 0] = (fft_complex){root.re, -im};
        square += 2 * k + 1;
        square -= square >= 2 * n ? 2 * n : 0;
    }
    om_fft_roots_free(&roots);
    const bool done = table && builder->transform_table(builder->isa, table, padded);
    /* The spectrum is symmetric, and the mean of its two halves has less error than either. */
    for (int64_t k = 0; done && 2 * k <= padded; k++) {
        const int64_t mirror = k ? padded - k : 0;
        const fft_complex mean = {(table[k].re + table[mirror].re) / (2 * (double)padded),
                                  (table[k].im + table[mirror].im) / (2 * (double)padded)};
        om_fft_set(weights, real_bytes, k, mean);
        om_fft_set(weights, real_bytes, mirror, mean);
    }
    free(table);
    plan->chirp = chirp;
    plan->weights = weights;
    return done;
}

bool om_fft_bluestein_plan(fft_builder *builder, const fft_kernels *kernels, fft_bluestein *plan,
                           int64_t length, bool inverse) {
    double cost;
    const int64_t padded = om_fft_bluestein_length(length, kernels, &cost);
    *plan = (fft_bluestein){.length = length,
                            .padded = padded,
                            .padded_bytes =
                                om_round_up(2 * kernels->real_bytes * padded, OM_CACHE_LINE)};
    if (!om_fft_four_step_plan(builder, kernels, &plan->forward, padded, false,
                               &(fft_line_batch){.lines = 1}))
        return false;
    om_fft_four_step_invert(&plan->backward, &plan->forward);
    return plan_chirp(builder, plan, inverse);
}

int64_t om_fft_bluestein_scratch_bytes(const fft_bluestein *plan) {
    return plan->padded_bytes + om_fft_four_step_scratch_bytes(&plan->forward);
}

typedef struct product {
    const fft_kernels *kernels;
    char *out;
    const char *in, *factors;
    fft_scales scales;
} product;

static void multiply_range(void *context, int64_t begin, int64_t end) {
    const product *job = context;
    const int64_t skip = 2 * job->kernels->real_bytes * begin;
    job->kernels->strips->multiply(job->out + skip, job->in + skip, job->factors + skip,
                                   end - begin, job->scales);
}

static void multiply(const fft_bluestein *plan, void *out, const void *in, const void *factors,
                     int64_t count, fft_scales scales) {
    om_fft_for(count, om_grain(OM_GRAIN_FFT_SWEEP), multiply_range,
               &(product){plan->forward.kernels, out, in, factors, scales});
}

bool om_fft_bluestein_run(const void *self, const fft_line_call *call) {
    const fft_bluestein *plan = self;
    const int64_t size = 2 * plan->forward.kernels->real_bytes;
    char *padded = call->scratch;
    const fft_line_call inner = {padded, padded, 1, {1, 1}, padded + plan->padded_bytes, 0, 0};
    multiply(plan, padded, call->in, plan->chirp, plan->length, (fft_scales){call->scales.in, 1});
    memset(padded + plan->length * size, 0, (size_t)((plan->padded - plan->length) * size));
    if (!plan->forward.runner.run(plan->forward.runner.plan, &inner))
        return false;
    multiply(plan, padded, padded, plan->weights, plan->padded, inner.scales);
    if (!plan->backward.runner.run(plan->backward.runner.plan, &inner))
        return false;
    multiply(plan, call->out, padded, plan->chirp, plan->length, (fft_scales){1, call->scales.out});
    return true;
}
