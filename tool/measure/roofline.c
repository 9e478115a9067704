#include "measure/roofline.h"

#include <math.h>

#include "base/stats.h"
#include "core/arith.h"
#include "gpu/gpu.h"
#include "model/case.h"
#include "model/cost.h"
#include "process/interrupt.h"
#include "worker/plain_moves.h"

/* Of each method of moving memory, for a case of a model. */
enum { BRIEF_TRIALS = 2 };

/* As a share of the time of the copy or fill. A call that only reads can take half as long as a
 * copy, but hardly less. There is no such bound on the compute term: an honest kernel may need far
 * fewer flops than its case counts, as Winograd's convolution and causal attention do. */
static const double LEAST_PLAUSIBLE_SHARE = 0.35;

/* The dtype whose peak applies. Vectors have as many lanes of 32- and 64-bit integers as of the
 * floats of those sizes, and CPUs multiply the floats at least as fast. */
static om_dtype peak_dtype(om_dtype dtype) {
    if (dtype == OM_FLOAT16 || dtype == OM_BFLOAT16)
        return dtype;
    const size_t size = dtype == OM_COMPLEX64 ? sizeof(float) : om_dtype_size(dtype);
    return size == 1 ? OM_INT8 : size == 2 ? OM_INT16 : size == 4 ? OM_FLOAT32 : OM_FLOAT64;
}

/* The peak is a rate, so one call of fixed length serves cases of any size. This many flops take
 * some 300 µs with AVX2, and still tens of microseconds on a matrix unit. */
static int64_t peak_call_flops(om_dtype dtype, int threads) {
    static const int64_t by_size[] = {[1] = 1 << 27, [2] = 1 << 26, [4] = 1 << 25, [8] = 1 << 24};
    return threads * by_size[om_dtype_size(dtype)];
}

/* About half a millisecond on an H100. A product on tensor cores must be deep to near its peak. */
static int64_t gpu_peak_call_flops(om_dtype dtype, bool tf32) {
    const bool is_quick = tf32 || (om_dtype_size(dtype) < sizeof(float) && dtype != OM_INT16);
    return 2LL * GPU_PEAK_SIDE * GPU_PEAK_SIDE * (is_quick ? 8192 : 1024);
}

static bool has_tf32_peak(const bench_case *c) {
    return c->tf32 && peak_dtype(c->flops_dtype) == OM_FLOAT32;
}

static bool add_buffer(bench_case *c, const char *name, tensor_role role, int64_t bytes,
                       fault *why) {
    return case_add_tensor(c, &(tensor_spec){name, role, OM_UINT8, 1, &bytes}, why);
}

static bool describe_fill(bench_case *c, fault *why) {
    return add_buffer(c, "to", TENSOR_OUTPUT, case_int(c, "bytes"), why);
}

static bool add_marked(bench_case *c, const char *name, tensor_role role, bool cold, fault *why) {
    const int64_t bytes = case_int(c, name);
    const tensor_spec spec = {name, role, OM_UINT8, 1, &bytes, .marks.cold = cold};
    return bytes == 0 || case_add_tensor(c, &spec, why);
}

static bool describe_copy(bench_case *c, fault *why) {
    return add_buffer(c, "from", TENSOR_INPUT, case_int(c, "bytes"), why) &&
           describe_fill(c, why) &&
           add_marked(c, "updated", TENSOR_UPDATED, case_int(c, "cold_update"), why) &&
           add_marked(c, "read", TENSOR_INPUT, true, why);
}

static bool describe_peak(bench_case *c, fault *why) {
    c->flops = (double)case_int(c, "flops");
    return add_buffer(c, "unused", TENSOR_OUTPUT, 1, why); /* every case has an output */
}

static const param_def memory_params[] = {{"bytes", PARAM_INT},       {"updated", PARAM_INT},
                                          {"cold_update", PARAM_INT}, {"read", PARAM_INT},
                                          {"trials", PARAM_INT},      {0}};
static const param_def peak_params[] = {
    {"dtype", PARAM_INT}, {"flops", PARAM_INT}, {"tf32", PARAM_INT}, {0}};
static const op_def copy_op = {.name = "copy", .params = memory_params, .describe = describe_copy};
static const op_def fill_op = {.name = "fill", .params = memory_params, .describe = describe_fill};
static const op_def peak_op = {.name = "peak", .params = peak_params, .describe = describe_peak};

/* Takes over `params`. */
static void load(roof *self, worker_process *who, const op_def *op, json_t *params) {
    case_start(&self->c, op);
    json_object_update_new(self->c.params, params);
    self->with.timeout_s = 0; /* --timeout is meant for the backends */
    fault why;
    const bool ready =
        case_finish(&self->c, &why) && (who->worker.pid || worker_start(who, 0, &why) == START_OK);
    self->timed = (cell){.who = who, .with = &self->with, .timeout_s = case_timeout_s(&self->c)};
    if (!ready)
        cell_fail(&self->timed, STATUS_CRASHED, "%s", why.text);
    cell_load_copies(&self->timed, &(case_inputs){.of = &self->c});
}

/* The bytes of a case that the limit treats in another way than by copying. */
typedef struct traffic {
    int64_t updated; /* each is both read and written, and so counts twice in the case's bytes */
    int64_t read;    /* from memory, while the rest of the case is in a cache */
    bool cold_update;
} traffic;

static traffic traffic_of(const bench_case *c, const settings *with) {
    traffic found = {0};
    for (const case_tensor *input = c->inputs; input < c->inputs + c->input_count; input++) {
        const int64_t bytes = input->touched * (int64_t)om_dtype_size(input->view.dtype);
        if (input->twin != NO_TENSOR) {
            found.updated += bytes;
            found.cold_update |= input->marks.cold;
        } else if (input->marks.cold && !with->cold) {
            found.read += bytes;
        }
    }
    found.updated = om_min(found.updated, c->bytes / 2);
    found.read = om_min(found.read, c->bytes - 2 * found.updated);
    return found;
}

/* A copy reads half of its bytes and writes the other half. An update in place needs only half as
 * much cache, so on the CPU the limit updates as many bytes as the case does. */
static void load_memory(roof *self, const bench_case *c, worker_process *who,
                        const settings *with) {
    const bool copies = c->limit == LIMIT_COPY;
    const traffic own = copies && !with->on_gpu ? traffic_of(c, with) : (traffic){0};
    const int64_t bytes = copies ? (c->bytes - own.read) / 2 - own.updated : c->bytes;
    self->with = *with;
    self->with.cold |= with->on_gpu && copies_plan(c, with).is_cold;
    load(self, who, copies ? &copy_op : &fill_op,
         json_pack("{sI sI si sI si}", "bytes", (json_int_t)bytes, "updated",
                   (json_int_t)own.updated, "cold_update", own.cold_update, "read",
                   (json_int_t)own.read, "trials", with->brief ? BRIEF_TRIALS : MOST_MOVE_TRIALS));
}

void roofline_load(roofline *self, const bench_case *c, limit_workers *workers,
                   const settings *with) {
    if (c->bytes == 0 && !(c->flops > 0))
        return;
    load_memory(&self->memory, c, &workers->memory, with);
    if (!(c->flops > 0))
        return;

    /* --runs, --warmup and --cold are about calls of the case, which these are not. */
    self->compute.with = (settings){.time_s = with->time_s, .warmup = -1, .on_gpu = with->on_gpu};
    const om_dtype dtype = peak_dtype(c->flops_dtype);
    const int64_t flops = with->on_gpu ? gpu_peak_call_flops(dtype, has_tf32_peak(c))
                                       : peak_call_flops(dtype, workers->compute.how.threads);
    load(&self->compute, &workers->compute, &peak_op,
         json_pack("{si sI si}", "dtype", (int)dtype, "flops", (json_int_t)flops, "tf32",
                   has_tf32_peak(c)));
}

int roofline_cells(roofline *self, cell *cells[MAX_ROOFS]) {
    int count = 0;
    if (self->memory.timed.who)
        cells[count++] = &self->memory.timed;
    if (self->compute.timed.who)
        cells[count++] = &self->compute.timed;
    return count;
}

static void unload(roof *self, const char *name, const bench_case *c) {
    cell_unload(&self->timed);
    if (!cell_ok(&self->timed) && !interrupted())
        notify("no %s for %s: %s", name, c->id, self->timed.reason.text);
}

void roofline_unload(roofline *self, const bench_case *c) {
    unload(&self->memory, "limit", c);
    unload(&self->compute, "compute limit", c);
}

/* NaN if it was not measured. */
static double call_ns(const roof *self) {
    const series *samples = &self->timed.times.samples;
    return cell_ok(&self->timed) ? stats_median(samples->values, samples->count) : NAN;
}

void roofline_put(const roofline *self, const bench_case *c, result_row *row) {
    const double memory_ns = call_ns(&self->memory);
    const double compute_ns = call_ns(&self->compute) * (c->flops / self->compute.c.flops);
    if (!row_ok(row) || isnan(memory_ns))
        return;
    if (isfinite(compute_ns)) {
        row->memory_ns = memory_ns;
        row->compute_ns = compute_ns;
        row_set_text(&row->flops_dtype,
                     has_tf32_peak(c) ? "tf32" : om_dtype_name(peak_dtype(c->flops_dtype)));
    }
    const bool compute_binds = row->compute_ns > memory_ns;
    const roof *binding = compute_binds ? &self->compute : &self->memory;
    row_set_text(&row->limit, compute_binds ? "compute" : binding->c.op->name);
    row_set_text(&row->limit_method, binding->timed.link.method);
    row->limit_ns = compute_binds ? compute_ns : memory_ns;
    row->below_limit = row->median_ns < LEAST_PLAUSIBLE_SHARE * memory_ns;
}

void roofline_free(roofline *self) {
    cell_free(&self->memory.timed);
    cell_free(&self->compute.timed);
    case_free(&self->memory.c);
    case_free(&self->compute.c);
}
