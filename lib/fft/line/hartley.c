#include "fft/line/hartley.h"

#include <math.h>
#include <string.h>

#include "core/arith.h"
#include "cpu/tuning.h"
#include "fft/support/cost.h"
#include "fft/support/parallel.h"
#include "fft/tables/stages.h"

double om_fft_hartley_cost(const fft_builder *builder, int64_t length) {
    double cost;
    om_fft_hartley_length(length, builder->kernels, &cost);
    return cost;
}

const fft_hartley *om_fft_hartley_plan(fft_builder *builder, int64_t length, fft_form form,
                                       bool inverse, int64_t in_step, int64_t out_step) {
    double cost;
    const int64_t m = om_fft_hartley_length(length, builder->kernels, &cost);
    fft_hartley *plan = om_arena_alloc(builder->arena, 1, sizeof *plan);
    const fft_real_prime *prime = om_fft_real_prime_of_line(builder, length, m);
    if (!plan || !prime ||
        !om_fft_four_step_plan(builder, builder->kernels, &plan->four_step, m, false,
                               &(fft_line_batch){.lines = 1}))
        return NULL;
    plan->in = (fft_hartley_side){prime, in_step, form == FFT_TO_REAL, inverse};
    plan->out = (fft_hartley_side){prime, out_step, form == FFT_FROM_REAL, inverse};
    plan->slots_bytes = om_round_up(2 * m * builder->kernels->real_bytes, OM_CACHE_LINE);
    return plan;
}

int64_t om_fft_hartley_scratch_bytes(const fft_hartley *plan) {
    return plan->slots_bytes + om_fft_four_step_scratch_bytes(&plan->four_step);
}

typedef struct job {
    const fft_strip_kernels *kernels;
    const fft_line_call *call;
    const fft_hartley_side *in;
} job;

static void gather(void *context, int64_t begin, int64_t end) {
    const job *work = context;
    work->kernels->hartley_gather(work->in, work->call->scratch, work->call->in,
                                  (fft_range){begin, end - begin});
}

static void mix(void *context, int64_t begin, int64_t end) {
    const job *work = context;
    work->kernels->hartley_mix(work->in->prime, work->call->scratch,
                               (fft_range){begin, end - begin});
}

bool om_fft_hartley_run(const void *self, const fft_line_call *call) {
    const fft_hartley *plan = self;
    const fft_kernels *kernels = plan->four_step.kernels;
    const fft_line_runner *line = &plan->four_step.runner;
    const int size = kernels->real_bytes;
    const int64_t half = plan->in.prime->length / 2, m = plan->in.prime->elements;
    const int64_t grain = om_grain(OM_GRAIN_FFT_SWEEP);
    char *slots = call->scratch;
    const fft_line_call inner = {slots, slots, 1, {1, 1}, slots + plan->slots_bytes, 0, 0};
    job work = {kernels->strips, call, &plan->in};

    const double first = om_fft_get_real(call->in, size, 0);
    om_fft_for(half, grain, gather, &work);
    memset(slots + 2 * half * size, 0, (size_t)(2 * (m - half) * size));
    if (!line->run(line->plan, &inner))
        return false;
    const double total =
        first + (om_fft_get_real(slots, size, 0) + om_fft_get_real(slots, size, 1));
    om_fft_for(m / 2 + 1, grain, mix, &work);
    /* Bin 0 is added to every output. */
    om_fft_set(slots, size, 0,
               (fft_complex){om_fft_get_real(slots, size, 0) + first,
                             om_fft_get_real(slots, size, 1) + first});
    if (!line->run(line->plan, &inner))
        return false;
    /* On several threads, these scattered stores would fight over every cache line. */
    kernels->strips->hartley_scatter(&plan->out, call->out, slots, call->scales.out);
    if (plan->out.has_bins)
        om_fft_set(call->out, size, 0, (fft_complex){2 * total * call->scales.out, 0});
    else
        om_fft_set_real(call->out, size, 0, total * call->scales.out);
    return true;
}
