/* Runs a plan's phases on the threads. */
#include "core/arith.h"
#include "core/system.h"
#include "fft/overflow.h"
#include "fft/plan.h"
#include "fft/threads.h"

/* With fewer slabs than this for each thread, some threads would idle for long. */
enum { SLABS_PER_THREAD = 4 };

typedef struct job {
    const om_fft_plan *plan;
    const fft_phase *phase;
    const fft_pass *pass;
    char *buffers[FFT_BUFFERS];
} job;

static bool run_lines(const job *work, const fft_pass *pass, int64_t begin, int64_t end,
                      char *scratch) {
    if (pass->single)
        return om_fft_single_run(pass, work->buffers, begin, end, scratch);
    if (pass->near)
        om_fft_near_run(pass, work->buffers, begin, end, scratch);
    else
        om_fft_tiled_run(pass, work->buffers, begin, end, scratch);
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
        return om_fft_spread(1, 1, pass->scratch_bytes, run_units, work);
    /* A few long lines take the threads in turn, which also keeps the scratch to one line's. */
    const bool in_turn = pass->single && pass->cost > 100 * FFT_THREAD_COST;
    return om_fft_watched_spread(om_ceil_div(pass->lines, pass->unit),
                                 in_turn ? pass->lines : om_fft_grain(pass->cost),
                                 pass->scratch_bytes, run_units, work);
}

static bool run_phase(job *work, const fft_phase *phase) {
    work->phase = phase;
    if (phase->count > 1 && phase->slabs >= SLABS_PER_THREAD * om_fft_threads())
        return om_fft_watched_spread(phase->slabs, om_fft_grain(phase->cost), phase->scratch_bytes,
                                     run_slabs, work);
    for (int i = 0; i < phase->count; i++)
        if (!run_pass(work, &phase->passes[i]))
            return false;
    return true;
}

/* out[k] is the conjugate of out[-k], in the transformed axes. If the innermost axis is one of
 * them, it is the halved one. */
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
    om_fft_sweep(rows, 2 * FFT_SWEEP_GRAIN / mirror->dims[mirror->rank - 1].length, mirror_rows,
                 work);
}

static bool run_phases(const om_fft_plan *plan, void *out, const void *in) {
    const fft_scratch plane =
        plan->plane_bytes ? om_fft_scratch_take(plan->plane_bytes) : (fft_scratch){0};
    job work = {.plan = plan, .buffers = {(char *)in, out, plane.memory}};
    if (plan->spec.max_threads)
        om_fft_limit_threads(plan->spec.max_threads);
    bool done = plane.memory || !plan->plane_bytes;
    for (int i = 0; done && i < plan->phase_count; i++)
        done = run_phase(&work, &plan->phases[i]);
    if (done && plan->mirror.rank)
        run_mirror(&work);
    if (plan->spec.max_threads)
        om_fft_limit_threads(0);
    if (plane.memory)
        om_fft_scratch_give(plane);
    return done;
}

bool om_fft_execute(const om_fft_plan *plan, void *out, const void *in) {
    if (!plan->only_line)
        return run_phases(plan, out, in);
    _Alignas(OM_CACHE_LINE) char scratch[FFT_STACK_SCRATCH];
    return om_fft_line_run(plan->only_line, out, in, scratch);
}
