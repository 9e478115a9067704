/* The backend that measures the machine's limits. It has three operators:
 *
 *   copy, fill  move memory. Every method is tried, on one thread and on all, and the fastest for
 *               the size is kept. On a GPU these are the driver's own copy and fill. A copy may
 *               have two more inputs: one of `updated` bytes, which it updates in place, and one
 *               of `read` bytes, which it only reads. Each method gets `trials` trials.
 *   peak        does `flops` operations on `dtype` (an om_dtype) in registers, on all threads. On
 *               a GPU it uses the tensor cores where they have the dtype, or `tf32` is set. */
#include <math.h>
#include <string.h>

#include "backend.h"
#include "base/clock.h"
#include "base/stats.h"
#include "core/dispatch.h"
#include "core/pool.h"
#include "worker/peak.h"
#include "worker/plain_moves.h"

OM_DISPATCH_TABLE(plain_moves, plain_move_kernels);

enum { TRIAL_BYTES = 4 << 20, TRIAL_NS = 1000000, PAGE = 4096 };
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
    bool cold_update;
    const char *read;
    size_t read_bytes;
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
        moves->update(work->updated + first, bytes, work->cold_update);
    bytes = part_of(work->read_bytes, work->parts, part, &first);
    if (bytes > 0)
        moves->read(work->read + first, bytes);
}

static void move_all(job *work) {
    if (work->parts > 1) {
        om_pool_run((int)work->parts, (int)work->parts, move_part, work);
        return;
    }
    work->method->move(work->to, work->from, work->bytes);
    if (work->updated_bytes > 0)
        moves->update(work->updated, work->updated_bytes, work->cold_update);
    if (work->read_bytes > 0)
        moves->read(work->read, work->read_bytes);
}

static size_t bytes_of(const job *work) {
    return work->bytes + work->updated_bytes + work->read_bytes;
}

static double trial(job work) {
    for (size_t **size = (size_t *[]){&work.bytes, &work.updated_bytes, &work.read_bytes, NULL};
         *size; size++)
        **size = **size < MAX_TRIAL_BYTES ? **size : MAX_TRIAL_BYTES;
    const size_t bytes = bytes_of(&work);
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

/* The tensors move from call to call if they have several copies. */
static void take_addresses(job *work, const om_plugin_call *call) {
    work->to = call->outputs[0].data;
    work->from = call->input_count > 0 ? call->inputs[0].data : NULL;
    work->updated = work->updated_bytes ? call->inputs[1].data : NULL;
    work->read = work->read_bytes ? call->inputs[call->input_count - 1].data : NULL;
}

/* Of two trials the better one counts; of more, the median. */
static job fastest_job(job work, int threads, size_t trials) {
    job jobs[2 * PLAIN_METHODS];
    double times[2 * PLAIN_METHODS][MOST_MOVE_TRIALS], typical[2 * PLAIN_METHODS];
    /* The methods differ only in how they copy, which does not matter if that is a small part. */
    const int methods = 64 * work.bytes < bytes_of(&work) ? 1 : PLAIN_METHODS;
    const int count = methods * (threads > 1 && bytes_of(&work) > PAGE ? 2 : 1);
    for (int k = 0; k < count; k++) {
        jobs[k] = work;
        jobs[k].method = &moves->methods[k % methods];
        jobs[k].parts = k < methods ? 1 : (size_t)threads;
    }
    if (count == 1)
        return jobs[0];
    for (size_t round = 0; round < trials; round++)
        for (int k = 0; k < count; k++)
            times[k][round] = trial(jobs[k]);
    int best = 0;
    for (int k = 0; k < count; k++) {
        typical[k] = trials == 2 ? fmin(times[k][0], times[k][1]) : stats_median(times[k], trials);
        best = typical[k] < typical[best] ? k : best;
    }
    return jobs[best];
}

static om_plugin_result prepare_move(om_plugin_call *call) {
    static job
        first; /* each further copy of the tensors is prepared too, and moved in the same way */
    job *work = BACKEND_STATE(call, job);
    if (call->gpu) {
        BACKEND_METHOD(call, "device to device");
        return OM_PLUGIN_OK;
    }
    *work = (job){.bytes = (size_t)call->outputs[0].shape[0],
                  .updated_bytes = (size_t)backend_int(call, "updated"),
                  .cold_update = backend_bool(call, "cold_update"),
                  .read_bytes = (size_t)backend_int(call, "read")};
    take_addresses(work, call);
    if (!*call->method) {
        /* Pages that were never written would all be the kernel's one page of zeros. */
        for (int k = 0; k < call->input_count; k++)
            memset(call->inputs[k].data, FILL_BYTE, (size_t)call->inputs[k].shape[0]);
        first = fastest_job(*work, call->threads, (size_t)backend_int(call, "trials"));
    }
    *work = first;
    BACKEND_METHOD(call, "%s%s%s, %zu thread%s",
                   work->bytes == 0 && bytes_of(work) ? "vector loop" : work->method->name,
                   work->updated ? ", with an update in place" : "",
                   work->read ? ", with a read from memory" : "", work->parts,
                   work->parts > 1 ? "s" : "");
    return OM_PLUGIN_OK;
}

static om_plugin_result run_move(om_plugin_call *call) {
    job *work = BACKEND_STATE(call, job);
    take_addresses(work, call);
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
    const char *gpu_dtype;
} peak_job;

static om_plugin_result run_peak_on_gpu(om_plugin_call *call) {
    const peak_job *work = BACKEND_STATE(call, peak_job);
    const char *method, *failure = call->gpu->peak(work->gpu_dtype, work->flops, &method);
    BACKEND_METHOD(call, "%s, %s", method, work->gpu_dtype);
    return failure ? BACKEND_DECLINE(call, "%s", failure) : OM_PLUGIN_OK;
}

static om_plugin_result prepare_peak(om_plugin_call *call) {
    const om_dtype dtype = (om_dtype)backend_int(call, "dtype");
    if (call->gpu) {
        *BACKEND_STATE(call, peak_job) =
            (peak_job){NULL, backend_int(call, "flops"),
                       backend_int(call, "tf32") ? "tf32" : om_dtype_name(dtype)};
        return run_peak_on_gpu(call);
    }
    const peak_loop *loop = peak_fastest_loop(dtype);
    if (!loop)
        return BACKEND_DECLINE(call, "the peak is measured only on x86-64 and 64-bit Arm");
    *BACKEND_STATE(call, peak_job) = (peak_job){loop, backend_int(call, "flops")};
    BACKEND_METHOD(call, "%s, %s, %d thread%s", loop->name, om_dtype_name(loop->dtype),
                   call->threads, call->threads > 1 ? "s" : "");
    return OM_PLUGIN_OK;
}

static om_plugin_result run_peak(om_plugin_call *call) {
    if (call->gpu)
        return run_peak_on_gpu(call);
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
