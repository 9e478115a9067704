#include "spectral/steps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "spectral/passes.h"
#include "spectral/system.h"

/* An irfftn over several axes takes two steps. Its other axes are transformed first, into
 * `between`. That is the operator's definition, and a library's one-step transform would destroy
 * the input. */
typedef struct job {
    fft_step steps[2];
    int step_count;
    void *between;
    uint32_t transformed; /* one bit per axis */
    int last;
    bool mirrors;
    double scale_after;
} job;

static size_t element_bytes(const om_tensor *tensor) {
    return tensor->dtype == OM_FLOAT32 ? 4 : tensor->dtype == OM_COMPLEX128 ? 16 : 8;
}

static size_t dense_bytes(const om_tensor *tensor) {
    size_t bytes = element_bytes(tensor);
    for (int axis = 0; axis < tensor->rank; axis++)
        bytes *= (size_t)tensor->shape[axis];
    return bytes;
}

static void add_batch_axis(fft_step *step, step_axis axis) {
    const int count = step->batch_rank;
    if (count > 0 && step->batch[count - 1].in == axis.length * axis.in &&
        step->batch[count - 1].out == axis.length * axis.out)
        step->batch[count - 1] =
            (step_axis){step->batch[count - 1].length * axis.length, axis.in, axis.out};
    else if (axis.length > 1)
        step->batch[step->batch_rank++] = axis;
}

/* `last` goes to the end, if it is one of the `transformed` axes. */
static void set_axes(fft_step *step, const om_tensor *in, const om_tensor *out,
                     uint32_t transformed, int last) {
    const int64_t *lengths = step->kind == STEP_FROM_HALF ? out->shape : in->shape;
    for (int axis = 0; axis < in->rank; axis++) {
        const step_axis along = {lengths[axis], in->strides[axis], out->strides[axis]};
        if (!(transformed >> axis & 1))
            add_batch_axis(step, along);
        else if (axis != last)
            step->axes[step->rank++] = along;
    }
    if (transformed >> last & 1)
        step->axes[step->rank++] =
            (step_axis){lengths[last], in->strides[last], out->strides[last]};
}

static double scale_of(om_plugin_call *call, const job *work) {
    const om_tensor *signal = call->op->tag & SPECTRAL_INVERSE ? call->outputs : call->inputs;
    double points = 1;
    for (int axis = 0; axis < signal->rank; axis++)
        points *= work->transformed >> axis & 1 ? (double)signal->shape[axis] : 1;
    if (backend_is(call, "norm", "ortho"))
        return 1 / sqrt(points);
    const char *dividing = call->op->tag & SPECTRAL_INVERSE ? "backward" : "forward";
    return backend_is(call, "norm", dividing) ? 1 / points : 1;
}

static om_plugin_result describe(om_plugin_call *call, job *work) {
    const om_tensor *in = &call->inputs[0], *out = &call->outputs[0];
    const om_plugin_param *axes = om_plugin_get(call, "axes");
    for (int k = 0; k < axes->count; k++) {
        work->last = (int)axes->ints[k];
        work->transformed |= 1U << work->last;
    }
    const bool real = in->dtype == OM_FLOAT32 || in->dtype == OM_FLOAT64;
    const bool half = call->op->tag & SPECTRAL_HALF;
    fft_step common = {.single = in->dtype == OM_FLOAT32 || in->dtype == OM_COMPLEX64,
                       .inverse = call->op->tag & SPECTRAL_INVERSE,
                       .scale = 1,
                       .threads = call->threads};
    if (real && common.inverse)
        return BACKEND_DECLINE(call, "it has no inverse transform of real values");
    work->mirrors = real && !half;
    work->step_count = 1 + (half && !real && axes->count > 1);
    common.step_count = work->step_count;
    work->steps[0] = work->steps[1] = common;
    fft_step *final = &work->steps[work->step_count - 1];
    final->kind = real ? STEP_TO_HALF : half ? STEP_FROM_HALF : STEP_COMPLEX;
    work->scale_after = fft_library_scales ? 1 : scale_of(call, work);
    final->scale = fft_library_scales ? scale_of(call, work) : 1;
    if (work->step_count == 1) {
        set_axes(final, in, out, work->transformed, work->last);
        return OM_PLUGIN_OK;
    }
    om_tensor between = *in;
    for (int64_t axis = in->rank - 1, stride = 1; axis >= 0; stride *= in->shape[axis--])
        between.strides[axis] = stride;
    set_axes(&work->steps[0], in, &between, work->transformed & ~(1U << work->last), work->last);
    set_axes(final, &between, out, 1U << work->last, work->last);
    final->may_destroy_input = true;
    work->between = spectral_allocate(dense_bytes(in));
    return work->between ? OM_PLUGIN_OK : BACKEND_FAIL(call, "out of memory");
}

/* Copies a tensor's elements to a dense array, or back with `restore`. Returns the position after
 * them in the dense array. */
static char *exchange(const om_tensor *tensor, int axis, char *at, char *dense, bool restore) {
    size_t bytes = element_bytes(tensor);
    if (axis == tensor->rank || (axis == tensor->rank - 1 && tensor->strides[axis] == 1)) {
        bytes *= axis < tensor->rank ? (size_t)tensor->shape[axis] : 1;
        memcpy(restore ? at : dense, restore ? dense : at, bytes);
        return dense + bytes;
    }
    for (int64_t k = 0; k < tensor->shape[axis]; k++)
        dense = exchange(tensor, axis + 1, at + k * tensor->strides[axis] * (int64_t)bytes, dense,
                         restore);
    return dense;
}

static const char *plan_steps(job *work, void *in, void *out, bool may_measure) {
    const char *refusal = NULL;
    for (int k = 0; !refusal && k < work->step_count; k++)
        if (!work->steps[k].plan)
            refusal = fft_library_plan(&work->steps[k], k ? work->between : in,
                                       k + 1 < work->step_count ? work->between : out, may_measure);
    return refusal;
}

static void name_method(om_plugin_call *call, const job *work) {
    const char *first = work->steps[0].method, *last = work->steps[work->step_count - 1].method;
    if (strcmp(first, last) == 0)
        BACKEND_METHOD(call, "%s", first);
    else
        BACKEND_METHOD(call, "%s, then %s", first, last);
}

om_plugin_result spectral_prepare(om_plugin_call *call) {
    job *work = BACKEND_STATE(call, job);
    const om_tensor *in = &call->inputs[0];
    if (dense_bytes(in) == 0)
        return BACKEND_DECLINE(call, "it cannot plan for an empty batch");
    const om_plugin_result described = describe(call, work);
    if (described != OM_PLUGIN_OK)
        return described;
    /* Planning gets an output of its own, so that the first call still pays for touching the
     * case's. */
    char *out = spectral_allocate(dense_bytes(&call->outputs[0])), *saved = NULL;
    if (!out)
        return BACKEND_FAIL(call, "out of memory");
    const char *refusal = plan_steps(work, in->data, out, false);
    /* Measuring overwrites the input, so it is saved and restored. */
    if (refusal && (saved = spectral_allocate(dense_bytes(in)))) {
        exchange(in, 0, in->data, saved, false);
        refusal = plan_steps(work, in->data, out, true);
        exchange(in, 0, in->data, saved, true);
    }
    const bool lacks_memory = refusal && !saved;
    free(saved);
    free(out);
    if (refusal)
        return lacks_memory ? BACKEND_FAIL(call, "out of memory")
                            : BACKEND_DECLINE(call, "%s", refusal);
    name_method(call, work);
    return OM_PLUGIN_OK;
}

om_plugin_result spectral_run(om_plugin_call *call) {
    const job *work = BACKEND_STATE(call, job);
    const om_tensor *out = &call->outputs[0];
    for (int k = 0; k < work->step_count; k++)
        if (!fft_library_run(&work->steps[k], k ? work->between : call->inputs[0].data,
                             k + 1 < work->step_count ? work->between : out->data))
            return BACKEND_FAIL(call, "the transform failed");
    if (work->mirrors)
        spectral_mirror(out, work->transformed, work->last, call->threads);
    if (work->scale_after != 1)
        spectral_scale(out->data, dense_bytes(out), work->steps[0].single, work->scale_after,
                       call->threads);
    return OM_PLUGIN_OK;
}

void spectral_release(om_plugin_call *call) {
    job *work = BACKEND_STATE(call, job);
    for (int k = 0; k < work->step_count; k++)
        if (work->steps[k].plan)
            fft_library_release(&work->steps[k]);
    free(work->between);
}
