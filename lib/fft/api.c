/* The public functions: their checks, the plan cache, and the choice between the CPU and a GPU. */
#include <inttypes.h>
#include <stddef.h>
#include <string.h>

#include "core/arith.h"
#include "core/plan_cache.h"
#include "core/scratch.h"
#include "core/status.h"
#include "fft/cuda/steps.h"
#include "fft/headroom.h"
#include "fft/planner.h"
#include "fft/rescue.h"
#include "fft/run.h"
#include "fft/support/overflow.h"

/* Half a terabyte per line. Up to here, the four-step method or Bluestein's algorithm serves every
 * length. */
static const int64_t MAX_LENGTH = (int64_t)1 << 36;

static om_status check_spec(const om_fft_spec *spec, int rank, int *last_axis) {
    if (!spec)
        return OM_FAIL(OM_ERROR_ARGUMENT, "spec is null");
    if ((unsigned)spec->kind > OM_FFT_HALF_TO_REAL || (unsigned)spec->direction > OM_FFT_INVERSE ||
        (unsigned)spec->norm > OM_FFT_NORM_FORWARD)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the kind %d, the direction %d or the norm %d is unknown",
                       (int)spec->kind, (int)spec->direction, (int)spec->norm);
    if (spec->axis_count < 1 || spec->axis_count > OM_MAX_RANK)
        return OM_FAIL(OM_ERROR_ARGUMENT, "there are %d axes; there must be from 1 to %d",
                       spec->axis_count, OM_MAX_RANK);
    if (spec->max_threads < 0)
        return OM_FAIL(OM_ERROR_ARGUMENT, "max_threads is negative: %d", spec->max_threads);
    bool listed[OM_MAX_RANK] = {0};
    for (int i = 0; i < spec->axis_count; i++) {
        OM_TRY(om_check_axis(spec->axes[i], rank, last_axis));
        if (listed[*last_axis])
            return OM_FAIL(OM_ERROR_ARGUMENT, "axis %d is listed twice", *last_axis);
        listed[*last_axis] = true;
    }
    return OM_OK;
}

static om_status check_dtypes(om_dtype out, om_dtype in, om_fft_kind kind) {
    const bool from_real = kind == OM_FFT_REAL_TO_FULL || kind == OM_FFT_REAL_TO_HALF;
    const om_dtype single = from_real ? OM_FLOAT32 : OM_COMPLEX64;
    const om_dtype wide = from_real ? OM_FLOAT64 : OM_COMPLEX128;
    if (in != single && in != wide)
        return OM_FAIL(OM_ERROR_DTYPE, "in holds %s, but must hold %s or %s", om_dtype_name(in),
                       om_dtype_name(single), om_dtype_name(wide));
    const om_dtype expected = kind == OM_FFT_HALF_TO_REAL
                                  ? (in == single ? OM_FLOAT32 : OM_FLOAT64)
                                  : (in == single ? OM_COMPLEX64 : OM_COMPLEX128);
    if (out != expected)
        return OM_FAIL(OM_ERROR_DTYPE, "out holds %s, but must hold %s", om_dtype_name(out),
                       om_dtype_name(expected));
    return OM_OK;
}

static om_status check_shapes(const om_tensor *out, const om_tensor *in, const om_fft_spec *spec,
                              int last_axis) {
    const bool to_real = spec->kind == OM_FFT_HALF_TO_REAL;
    const om_tensor *full = to_real ? out : in;
    for (int i = 0; i < spec->axis_count; i++) {
        const int axis = (spec->axes[i] + full->rank) % full->rank;
        if (full->shape[axis] == 0)
            return OM_FAIL(OM_ERROR_SHAPE, "axis %d is empty; a transform needs at least one point",
                           axis);
        if (full->shape[axis] > MAX_LENGTH)
            return OM_FAIL(OM_ERROR_MEMORY, "there is no memory for a transform of length %" PRId64,
                           full->shape[axis]);
    }
    int64_t shape[OM_MAX_RANK];
    memcpy(shape, full->shape, (size_t)full->rank * sizeof *shape);
    if (to_real || spec->kind == OM_FFT_REAL_TO_HALF)
        shape[last_axis] = full->shape[last_axis] / 2 + 1;
    return om_check_shape(to_real ? in : out, to_real ? "in" : "out", full->rank, shape);
}

static om_status make_plan(om_fft_plan **plan, const om_tensor *out, const om_tensor *in,
                           const om_fft_spec *spec, om_isa isa) {
    om_extent out_extent, in_extent;
    int last_axis = 0;
    OM_TRY(om_check_layout(in, "in", &in_extent));
    OM_TRY(om_check_layout(out, "out", &out_extent));
    OM_TRY(om_check_same_device(out, "out", in, "in"));
    OM_TRY(
        check_spec(spec, (spec && spec->kind == OM_FFT_HALF_TO_REAL ? out : in)->rank, &last_axis));
    OM_TRY(check_dtypes(out->dtype, in->dtype, spec->kind));
    OM_TRY(check_shapes(out, in, spec, last_axis));
    OM_TRY(om_check_writable(out, "out"));
    om_fft_plan *made = om_fft_new_plan(out, in, spec, isa, om_fft_forced_method());
    if (!made)
        return OM_FAIL(OM_ERROR_MEMORY, "there is no memory for the tables of a plan for shape %s",
                       om_format_shape(in->rank, in->shape).text);
    made->out_extent = out_extent;
    made->in_extent = in_extent;
    *plan = made;
    return OM_OK;
}

om_status om_fft_plan_create(om_fft_plan **plan, const om_tensor *out, const om_tensor *in,
                             const om_fft_spec *spec) {
    if (!plan)
        return OM_FAIL(OM_ERROR_ARGUMENT, "plan is null");
    *plan = NULL;
    om_isa isa;
    OM_TRY(om_get_isa(&isa));
    return make_plan(plan, out, in, spec, isa);
}

static bool may_run_in_place(const om_fft_plan *plan) {
    bool same = plan->spec.kind == OM_FFT_COMPLEX;
    for (int d = 0; same && d < plan->in.rank; d++)
        same = plan->in.shape[d] == 1 || plan->in.strides[d] == plan->out.strides[d];
    return same;
}

static om_status check_data(const om_fft_plan *plan, void *out, const void *in) {
    om_extent out_extent = plan->out_extent, in_extent = plan->in_extent;
    OM_TRY(om_check_data(in, plan->in.dtype, "in", &in_extent));
    OM_TRY(om_check_data(out, plan->out.dtype, "out", &out_extent));
    if (out == in && may_run_in_place(plan))
        return OM_OK;
    return om_check_disjoint(&out_extent, "out", &in_extent, "in");
}

/* The usual cases of check_data, without its function calls, which cost as much as a short
 * transform. */
static inline bool is_plainly_valid(const om_fft_plan *plan, uintptr_t out, uintptr_t in) {
    return out && in && ((out | in) & ((uintptr_t)plan->kernels->real_bytes - 1)) == 0 &&
           (out == in ? may_run_in_place(plan)
                      : out + plan->out_extent.high <= in + plan->in_extent.low ||
                            in + plan->in_extent.high <= out + plan->out_extent.low);
}

static om_status run_on_gpu(const om_fft_plan *plan, void *out, const void *in) {
    om_tensor to = plan->out, from = plan->in;
    to.data = out;
    from.data = (void *)in;
    return plan->out_extent.elements ? om_fft_on_cuda(&to, &from, &plan->spec) : OM_OK;
}

/* Runs a plan, and repairs what overflowed. If the caller's overflow flag was set, it stays set. */
static bool run_and_repair(const om_fft_plan *plan, void *out, const void *in) {
    const bool was_set = om_fft_overflowed();
    if (was_set)
        om_fft_set_overflowed(false);
    bool done = om_fft_execute(plan, out, in, 1);
    if (done && om_fft_overflowed()) {
        om_fft_set_overflowed(false);
        done = om_fft_rescue(plan, out, in);
    }
    if (was_set)
        om_fft_set_overflowed(true);
    return done;
}

static om_status status_of(bool done) {
    return done ? OM_OK : OM_FAIL(OM_ERROR_MEMORY, "there is no memory for a transform's scratch");
}

static __attribute__((noinline)) om_status run_any(const om_fft_plan *plan, void *out,
                                                   const void *in) {
    if (!plan)
        return OM_FAIL(OM_ERROR_ARGUMENT, "plan is null");
    if (!is_plainly_valid(plan, (uintptr_t)out, (uintptr_t)in))
        OM_TRY(check_data(plan, out, in));
    OM_TRY(plan->only_method ? om_use_method(plan->only_method)
                             : om_use_method_copy(&plan->methods));
    if (om_on_gpu(&plan->in))
        return run_on_gpu(plan, out, in);
    return status_of(out == in && plan->in_extent.elements ? om_fft_execute_in_place(plan, out)
                                                           : run_and_repair(plan, out, in));
}

static __attribute__((noinline)) bool run_only_line(const om_fft_plan *plan, void *out,
                                                    const void *in) {
    return om_fft_run_only_line(plan, out, in, (fft_scales){1, plan->scale});
}

static __attribute__((cold, noinline)) om_status repair_line(const om_fft_plan *plan, void *out,
                                                             const void *in) {
    const int64_t reals = plan->only_pass->operands[FFT_TARGET].reals;
    return status_of(plan->kernels->strips->are_finite(out, reals, 1) ||
                     om_fft_rescue(plan, out, in));
}

/* Reading the flag takes a fifth as long as a transform of 64 points. So a short line reads it only
 * afterwards, and if it is set, looks at its output to learn whether that is its own doing. */
static inline om_status run_plan(const om_fft_plan *plan, void *out, const void *in) {
    if (!plan || !plan->only_line.run || out == in ||
        !is_plainly_valid(plan, (uintptr_t)out, (uintptr_t)in))
        return run_any(plan, out, in);
    OM_TRY(om_use_method(plan->only_method));
    if (!run_only_line(plan, out, in))
        return status_of(false);
    return om_fft_overflowed() ? repair_line(plan, out, in) : OM_OK;
}

om_status om_fft_plan_run(const om_fft_plan *plan, void *out, const void *in) {
    return run_plan(plan, out, in);
}

void om_fft_plan_destroy(om_fft_plan *plan) {
    om_fft_free_plan(plan);
}

/* The key of a cached plan has these tensors, and the spec as its context. */
enum { KEY_OUT, KEY_IN, KEY_TENSORS };

static om_status make_cached(const om_plan_key *key, om_isa isa, void **plan, int64_t *bytes) {
    om_fft_plan *made;
    OM_TRY(make_plan(&made, key->tensors[KEY_OUT], key->tensors[KEY_IN], key->context, isa));
    *plan = made;
    *bytes = (int64_t)sizeof *made + made->arena.bytes;
    return OM_OK;
}

static om_status run_cached(const void *plan, const om_plan_key *key) {
    return om_fft_plan_run(plan, key->tensors[KEY_OUT]->data, key->tensors[KEY_IN]->data);
}

static void destroy_cached(void *plan) {
    om_fft_free_plan(plan);
}

static const om_plan_type cached_plans = {
    .make = make_cached, .run = run_cached, .destroy = destroy_cached};

static __attribute__((noinline)) om_status find_and_run(const om_tensor *out, const om_tensor *in,
                                                        const om_fft_spec *spec) {
    if (!out || !in || !spec)
        return OM_FAIL(OM_ERROR_ARGUMENT, "%s is null", !out ? "out" : !in ? "in" : "spec");
    enum { KIND, DIRECTION, NORM, MAX_THREADS, AXIS_COUNT, AXES };
    int options[AXES + OM_MAX_RANK];
    options[KIND] = (int)spec->kind;
    options[DIRECTION] = (int)spec->direction;
    options[NORM] = (int)spec->norm;
    options[MAX_THREADS] = spec->max_threads;
    options[AXIS_COUNT] = spec->axis_count;
    /* The count has not been checked yet. */
    const int axes = (int)om_min(om_max(spec->axis_count, 0), OM_MAX_RANK);
    for (int i = 0; i < axes; i++)
        options[AXES + i] = spec->axes[i];
    const om_plan_key key = {.tensor_count = KEY_TENSORS,
                             .tensors = {[KEY_OUT] = out, [KEY_IN] = in},
                             .option_count = AXES + axes,
                             .options = options,
                             .context = spec};
    return om_run_cached_plan(&cached_plans, &key);
}

static inline bool is_same_line(const om_tensor *a, const om_tensor *b) {
    bool same = a->rank == b->rank && a->dtype == b->dtype && a->device.kind == b->device.kind;
    for (int d = 0; same && d < a->rank; d++)
        same = a->shape[d] == b->shape[d] && a->strides[d] == b->strides[d];
    return same;
}

static inline bool is_same_spec(const om_fft_spec *a, const om_fft_spec *b) {
    return memcmp(a, b, offsetof(om_fft_spec, axes[1])) == 0 && a->axis_count == 1 &&
           a->max_threads == b->max_threads;
}

/* Building a key and comparing it takes half as long as a transform of 64 points. So a short line
 * is first compared with the thread's last plan. */
om_status om_fft(const om_tensor *out, const om_tensor *in, const om_fft_spec *spec) {
    const om_fft_plan *last = om_last_cached_plan(&cached_plans);
    if (last && last->only_line.run && out && in && spec && is_same_spec(&last->spec, spec) &&
        is_same_line(&last->in, in) && is_same_line(&last->out, out))
        return run_plan(last, out->data, in->data);
    return find_and_run(out, in, spec);
}

void om_fft_clear_cache(void) {
    om_fft_clear_cuda_cache();
    om_plan_cache_clear(&cached_plans);
    om_scratch_clear();
}
