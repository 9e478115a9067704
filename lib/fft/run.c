#include "fft/run.h"

#include "core/arith.h"
#include "cpu/tuning.h"
#include "fft/passes/by_line.h"
#include "fft/passes/incache.h"
#include "fft/passes/strips.h"
#include "fft/passes/tiled.h"
#include "fft/support/parallel.h"

enum {
    /* With fewer slabs per thread than this, some threads would be idle for long. */
    SLABS_PER_THREAD = 4,
    /* A line that is worth this many threads is shared among them all, instead of each taking a
     * line of its own. That also needs scratch memory for only one line. */
    GRAINS_OF_A_SHARED_LINE = 100,
};

typedef struct job {
    const om_fft_plan *plan;
    const fft_phase *phase;
    const fft_pass *pass;
    char *buffers[FFT_BUFFERS];
    fft_scales scales; /* of the whole transform */
} job;

/* How many items of this cost are worth a thread. */
static int64_t grain_of(double cost) {
    return (int64_t)((double)om_grain(OM_GRAIN_FFT_COST) / cost) + 1;
}

static bool run_lines(const job *work, const fft_pass *pass, int64_t begin, int64_t end,
                      char *scratch) {
    char *const *buffers = work->buffers;
    const fft_scales scales = {pass == work->plan->first_pass ? work->scales.in : 1,
                               pass == work->plan->last_pass ? work->scales.out : 1};
    if (om_fft_is_by_line(pass))
        return om_fft_by_line_run(pass, buffers, begin, end, scales, scratch);
    if (pass->method == FFT_STRIPS)
        om_fft_strips_run(pass, buffers, begin, end, scales, scratch);
    else if (pass->method == FFT_INCACHE)
        om_fft_incache_run(pass, buffers, begin, end, scales, scratch);
    else
        om_fft_tiled_run(pass, buffers, begin, end, scales, scratch);
    return true;
}

static bool run_units(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    const fft_pass *pass = work->pass;
    return run_lines(work, pass, begin * pass->unit, om_min(end * pass->unit, pass->lines),
                     scratch);
}

static bool run_slabs(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    const fft_phase *phase = work->phase;
    for (; begin < end; begin += phase->slabs_at_once) {
        const int64_t stop = om_min(begin + phase->slabs_at_once, end);
        for (const fft_pass *pass = phase->passes; pass < phase->passes + phase->count; pass++) {
            const int64_t lines = pass->lines / phase->slabs;
            if (!run_lines(work, pass, begin * lines, stop * lines, scratch))
                return false;
        }
    }
    return true;
}

static bool run_pass(job *work, const fft_pass *pass) {
    work->pass = pass;
    if (pass->lines == 1)
        return om_parallel_for_with_scratch(1, 1, pass->scratch_bytes, run_units, work);
    const bool in_turn = om_fft_is_by_line(pass) &&
                         pass->cost > GRAINS_OF_A_SHARED_LINE * (double)om_grain(OM_GRAIN_FFT_COST);
    return om_fft_for_with_scratch(om_ceil_div(pass->lines, pass->unit),
                                   in_turn ? pass->lines : grain_of(pass->cost),
                                   pass->scratch_bytes, run_units, work);
}

static bool run_phase(job *work, const fft_phase *phase) {
    work->phase = phase;
    if (phase->count > 1 && phase->slabs >= SLABS_PER_THREAD * om_call_threads())
        return om_fft_for_with_scratch(phase->slabs, grain_of(phase->cost), phase->scratch_bytes,
                                       run_slabs, work);
    for (int i = 0; i < phase->count; i++)
        if (!run_pass(work, &phase->passes[i]))
            return false;
    return true;
}

/* Fills in out[k] = conj out[-k], a row of the innermost axis at a time. If that axis is
 * transformed, it is the halved one. */
static void mirror_rows(void *context, int64_t begin, int64_t end) {
    const job *work = context;
    const fft_mirror *mirror = &work->plan->mirror;
    const fft_kernels *kernels = work->plan->kernels;
    const int inner = mirror->rank - 1;
    const int64_t length = mirror->dims[inner].length, step = mirror->dims[inner].stride;
    const int64_t size = kernels->real_bytes, first = mirror->dims[inner].first;
    for (int64_t row = begin; row < end; row++) {
        char *to = work->buffers[FFT_OUT], *from = to;
        int64_t rest = row;
        for (int d = inner - 1; d >= 0; d--) {
            const int64_t count = mirror->dims[d].length - mirror->dims[d].first;
            const int64_t index = mirror->dims[d].first + rest % count;
            const bool reflects = mirror->dims[d].reflected && index;
            to += index * mirror->dims[d].stride * size;
            from +=
                (reflects ? mirror->dims[d].length - index : index) * mirror->dims[d].stride * size;
            rest /= count;
        }
        if (mirror->dims[inner].reflected)
            kernels->conjugate(to + first * step * size, step,
                               from + (length - first) * step * size, -step, length - first,
                               mirror->streams);
        else
            kernels->conjugate(to, step, from, step, length, mirror->streams);
    }
    kernels->fence();
}

static void run_mirror(job *work) {
    const fft_mirror *mirror = &work->plan->mirror;
    int64_t rows = 1;
    for (int d = 0; d < mirror->rank - 1; d++)
        rows *= mirror->dims[d].length - mirror->dims[d].first;
    const int64_t length = mirror->dims[mirror->rank - 1].length; /* of which half is filled in */
    om_parallel_for(rows, om_max(1, 2 * om_grain(OM_GRAIN_FFT_SWEEP) / length), mirror_rows, work);
}

static bool run_phases(const om_fft_plan *plan, void *out, const void *in, fft_scales scales) {
    const om_scratch last_bins =
        plan->last_bins_bytes ? om_scratch_take(plan->last_bins_bytes) : (om_scratch){0};
    job work = {
        .plan = plan,
        .scales = scales,
        .buffers = {[FFT_IN] = (char *)in, [FFT_OUT] = out, [FFT_LAST_BINS] = last_bins.memory}};
    bool done = last_bins.memory || !plan->last_bins_bytes;
    for (int i = 0; done && i < plan->phase_count; i++)
        done = run_phase(&work, &plan->phases[i]);
    if (done && plan->mirror.rank)
        run_mirror(&work);
    if (last_bins.memory)
        om_scratch_give(last_bins);
    return done;
}

static bool run_plan(const om_fft_plan *plan, void *out, const void *in, fft_scales scales) {
    if (!plan->only_pass)
        return run_phases(plan, out, in, scales);
    _Alignas(OM_CACHE_LINE) char scratch[OM_STACK_SCRATCH_BYTES];
    const job work = {
        .plan = plan, .buffers = {[FFT_IN] = (char *)in, [FFT_OUT] = out}, .scales = scales};
    return run_lines(&work, plan->only_pass, 0, plan->only_pass->lines, scratch);
}

bool om_fft_execute(const om_fft_plan *plan, void *out, const void *in, double headroom) {
    const fft_scales scales = {headroom == 1 ? 1 : 1 / headroom, plan->scale * headroom};
    if (plan->only_line.run)
        return om_fft_run_only_line(plan, out, in, scales);
    if (!plan->spec.max_threads)
        return run_plan(plan, out, in, scales);
    const int before = om_limit_threads(plan->spec.max_threads);
    const bool done = run_plan(plan, out, in, scales);
    om_restore_thread_limit(before);
    return done;
}
