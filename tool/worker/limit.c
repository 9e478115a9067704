/* The backend that measures the machine's limits. It has three operators:
 *
 *   copy, fill  move memory. Every method is tried, on one thread and on all, and the fastest for
 *               the size is kept. On a GPU these are the driver's own copy and fill. A copy may
 *               have a second input, which it updates in place.
 *   peak        does `flops` operations on `dtype` (an om_dtype) in registers, on all threads. */
#include <string.h>

#include "backend.h"
#include "base/clock.h"
#include "base/stats.h"
#include "core/dispatch.h"
#include "core/pool.h"
#include "worker/peak.h"
#include "worker/plain_moves.h"

OM_DISPATCH_TABLE(plain_moves, plain_move_kernels);

enum { TRIALS = 5, TRIAL_BYTES = 4 << 20, TRIAL_NS = 1000000, PAGE = 4096 };
/* This is more than any cache holds, so the same method is the fastest for a larger tensor. */
static const size_t MAX_TRIAL_BYTES = (size_t)256 << 20;

static const plain_moves *moves;

typedef struct job {
    const struct plain_method *method;
    char *to;
    const char *from;
    size_t bytes, parts;
    char *updated;
    size_t updated_bytes;
} job;

/* Returns the length of one of the equal parts, which start at pages. */
static size_t part_of(size_t bytes, size_t parts, int part, size_t *first) {
    const size_t step = (bytes / parts + PAGE) / PAGE * PAGE;
    *first = (size_t)part * step;
    return *first >= bytes ? 0 : bytes - *first < step ? bytes - *first : step;
}

static void move_part(void *context, int part) {
    const job *work = context;
    size_t first, bytes = part_of(work->bytes, work->parts, part, &first);
    if (bytes > 0)
        work->method->move(work->to + first, work->from ? work->from + first : NULL, bytes);
    bytes = part_of(work->updated_bytes, work->parts, part, &first);
    if (bytes > 0)
        moves->update(work->updated + first, bytes);
}

static void move_all(job *work) {
    if (work->parts > 1) {
        om_pool_run((int)work->parts, (int)work->parts, move_part, work);
        return;
    }
    work->method->move(work->to, work->from, work->bytes);
    if (work->updated_bytes > 0)
        moves->update(work->updated, work->updated_bytes);
}

static double trial(job work) {
    work.bytes = work.bytes < MAX_TRIAL_BYTES ? work.bytes : MAX_TRIAL_BYTES;
    if (work.updated_bytes > MAX_TRIAL_BYTES)
        work.updated_bytes = MAX_TRIAL_BYTES;
    const size_t bytes = work.bytes + work.updated_bytes;
    const size_t most = 1 + TRIAL_BYTES / (bytes + (16 << 10));
    /* The method before may have left the caches in another state. */
    for (int warm = 0; warm < 2 && bytes < MAX_TRIAL_BYTES / 8; warm++)
        move_all(&work);
    const int64_t start = clock_ns();
    size_t calls = 0;
    /* The time is bounded too: threads that share a core take milliseconds for the smallest job. */
    for (size_t batch = 1; !calls || (calls < most && clock_ns() - start < TRIAL_NS);
         calls += batch, batch *= 2)
        for (size_t call = 0; call < batch; call++)
            move_all(&work);
    return (double)(clock_ns() - start) / (double)calls;
}

/* Null for a fill. */
static char *source_of(const om_plugin_call *call) {
    return call->input_count > 0 ? call->inputs[0].data : NULL;
}

static char *updated_of(const om_plugin_call *call) {
    return call->input_count > 1 ? call->inputs[1].data : NULL;
}

static om_plugin_result prepare_move(om_plugin_call *call) {
    if (call->gpu) {
        BACKEND_METHOD(call, "device to device");
        return OM_PLUGIN_OK;
    }
    const size_t bytes = (size_t)call->outputs[0].shape[0];
    char *to = call->outputs[0].data, *from = source_of(call);
    if (from)
        memset(from, FILL_BYTE, bytes);

    char *updated = updated_of(call);
    const size_t updated_bytes = updated ? (size_t)call->inputs[1].shape[0] : 0;
    job jobs[2 * PLAIN_METHODS];
    double times[2 * PLAIN_METHODS][TRIALS];
    const int count = PLAIN_METHODS * (call->threads > 1 && bytes + updated_bytes > PAGE ? 2 : 1);
    for (int k = 0; k < count; k++)
        jobs[k] = (job){&moves->methods[k % PLAIN_METHODS],
                        to,
                        from,
                        bytes,
                        k < PLAIN_METHODS ? 1 : (size_t)call->threads,
                        updated,
                        updated_bytes};
    for (int round = 0; round < TRIALS; round++)
        for (int k = 0; k < count; k++)
            times[k][round] = trial(jobs[k]);
    int best = 0;
    for (int k = 1; k < count; k++)
        if (stats_median(times[k], TRIALS) < stats_median(times[best], TRIALS))
            best = k;

    *BACKEND_STATE(call, job) = jobs[best];
    BACKEND_METHOD(call, "%s%s, %zu thread%s",
                   bytes == 0 && updated ? "vector loop" : jobs[best].method->name,
                   updated ? ", with an update in place" : "", jobs[best].parts,
                   jobs[best].parts > 1 ? "s" : "");
    return OM_PLUGIN_OK;
}

static om_plugin_result run_move(om_plugin_call *call) {
    job *work = BACKEND_STATE(call, job);
    work->to = call->outputs[0].data;
    work->from = source_of(call);
    work->updated = updated_of(call);
    if (call->gpu) {
        const char *failure =
            call->gpu->plain_move(work->to, work->from, (size_t)call->outputs[0].shape[0]);
        return failure ? BACKEND_FAIL(call, "%s", failure) : OM_PLUGIN_OK;
    }
    move_all(work);
    return OM_PLUGIN_OK;
}

typedef struct peak_job {
    const peak_loop *loop;
    int64_t flops;
} peak_job;

static om_plugin_result prepare_peak(om_plugin_call *call) {
    const om_dtype dtype = (om_dtype)backend_int(call, "dtype");
    const peak_loop *loop = peak_fastest_loop(dtype);
    if (!loop)
        return BACKEND_DECLINE(call, "the peak is measured only on x86-64 and 64-bit Arm");
    *BACKEND_STATE(call, peak_job) = (peak_job){loop, backend_int(call, "flops")};
    BACKEND_METHOD(call, "%s, %s, %d thread%s", loop->name, om_dtype_name(loop->dtype),
                   call->threads, call->threads > 1 ? "s" : "");
    return OM_PLUGIN_OK;
}

static om_plugin_result run_peak(om_plugin_call *call) {
    const peak_job *work = BACKEND_STATE(call, peak_job);
    peak_run(work->loop, work->flops, call->threads);
    return OM_PLUGIN_OK;
}

/* OPMARK_ISA restricts the library, not the machine, so it is ignored here. */
static om_plugin_result start(om_plugin_start *start) {
    for (int isa = 0; isa < OM_ISA_COUNT; isa++)
        if (om_isa_supported(isa))
            moves = plain_move_kernels[isa];
    snprintf(start->text, sizeof start->text, "%s", om_version());
    return OM_PLUGIN_OK;
}

static const om_plugin_op ops[] = {
    {.name = "copy", .run = run_move, .prepare = prepare_move},
    {.name = "fill", .run = run_move, .prepare = prepare_move},
    {.name = "peak", .run = run_peak, .prepare = prepare_peak},
    {0},
};

BUILT_IN_BACKEND(limit, .ops = ops, .any_device = true, .start = start);
