#include "spectral/steps.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "base/ulimits.h"
#include "spectral/passes.h"

/* A half spectrum's other axes are transformed first, into `between`: the operator is defined so,
 * and a library would destroy the input. */
typedef struct job {
    fft_step steps[2];
    int step_count;
    void *between;
    uint32_t transformed; /* a bit an axis */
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

/* On huge pages, like the case's own tensors. */
static void *allocate(size_t bytes) {
    const size_t huge_page = 2 << 20, rounded = (bytes / huge_page + 1) * huge_page;
    void *memory = aligned_alloc(huge_page, rounded);
    if (memory && bytes >= 2 * huge_page)
        system_ask_for_huge_pages(memory, rounded);
    return memory;
}

/* Which is a failure, and not a case that the library lacks. */
static bool lack_memory(backend_call *call) {
    call->unsupported = false;
    return BACKEND_REFUSE(call, "out of memory%s", ulimits_memory_note());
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

static double scale_of(const backend_call *call, const job *work) {
    const om_tensor *signal = call->op->variant & SPECTRAL_INVERSE ? call->outputs : call->inputs;
    double points = 1;
    for (int axis = 0; axis < signal->rank; axis++)
        points *= work->transformed >> axis & 1 ? (double)signal->shape[axis] : 1;
    const char *norm = json_string_value(json_object_get(call->params, "norm"));
    if (strcmp(norm, "ortho") == 0)
        return 1 / sqrt(points);
    return strcmp(norm, call->op->variant & SPECTRAL_INVERSE ? "backward" : "forward") ? 1
                                                                                       : 1 / points;
}

static bool describe(backend_call *call, job *work) {
    const om_tensor *in = &call->inputs[0], *out = &call->outputs[0];
    const json_t *axes = json_object_get(call->params, "axes");
    for (size_t k = 0; k < json_array_size(axes); k++) {
        work->last = (int)json_integer_value(json_array_get(axes, k));
        work->transformed |= 1U << work->last;
    }
    const bool real = in->dtype == OM_FLOAT32 || in->dtype == OM_FLOAT64;
    const bool half = call->op->variant & SPECTRAL_HALF;
    fft_step common = {.single = in->dtype == OM_FLOAT32 || in->dtype == OM_COMPLEX64,
                       .inverse = call->op->variant & SPECTRAL_INVERSE,
                       .scale = 1,
                       .threads = call->threads};
    if (real && common.inverse)
        return BACKEND_REFUSE(call, "it has no inverse transform of real values");
    work->mirrors = real && !half;
    work->step_count = 1 + (half && !real && json_array_size(axes) > 1);
    common.siblings = work->step_count;
    work->steps[0] = work->steps[1] = common;
    fft_step *final = &work->steps[work->step_count - 1];
    final->kind = real ? STEP_TO_HALF : half ? STEP_FROM_HALF : STEP_COMPLEX;
    work->scale_after = fft_library_scales ? 1 : scale_of(call, work);
    final->scale = fft_library_scales ? scale_of(call, work) : 1;
    if (work->step_count == 1) {
        set_axes(final, in, out, work->transformed, work->last);
        return true;
    }
    om_tensor between = *in;
    for (int64_t axis = in->rank - 1, stride = 1; axis >= 0; stride *= in->shape[axis--])
        between.strides[axis] = stride;
    set_axes(&work->steps[0], in, &between, work->transformed & ~(1U << work->last), work->last);
    set_axes(final, &between, out, 1U << work->last, work->last);
    final->may_destroy_input = true;
    work->between = allocate(dense_bytes(in));
    return work->between || lack_memory(call);
}

/* Copies a tensor's elements to a dense array or back, and returns the end of those there. */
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

static void name_method(backend_call *call, const job *work) {
    const char *first = work->steps[0].method, *last = work->steps[work->step_count - 1].method;
    if (strcmp(first, last) == 0)
        snprintf(call->message, sizeof call->message, "%s", first);
    else
        snprintf(call->message, sizeof call->message, "%s, then %s", first, last);
}

bool spectral_prepare(backend_call *call) {
    job *work = BACKEND_STATE(call, job);
    const om_tensor *in = &call->inputs[0];
    if (dense_bytes(in) == 0)
        return BACKEND_REFUSE(call, "it cannot plan for an empty batch");
    if (!describe(call, work))
        return false;
    /* Not the case's own output, whose pages the first call is to touch. */
    char *out = allocate(dense_bytes(&call->outputs[0])), *saved = NULL;
    if (!out)
        return lack_memory(call);
    const char *refusal = plan_steps(work, in->data, out, false);
    if (refusal && (saved = allocate(dense_bytes(in)))) {
        exchange(in, 0, in->data, saved, false);
        refusal = plan_steps(work, in->data, out, true);
        exchange(in, 0, in->data, saved, true);
    }
    if (refusal && !saved)
        lack_memory(call);
    else if (refusal)
        snprintf(call->message, sizeof call->message, "%s", refusal);
    else
        name_method(call, work);
    free(saved);
    free(out);
    return !refusal;
}

bool spectral_run(backend_call *call) {
    const job *work = BACKEND_STATE(call, job);
    const om_tensor *out = &call->outputs[0];
    for (int k = 0; k < work->step_count; k++)
        if (!fft_library_run(&work->steps[k], k ? work->between : call->inputs[0].data,
                             k + 1 < work->step_count ? work->between : out->data))
            return BACKEND_REFUSE(call, "the transform failed");
    if (work->mirrors)
        spectral_mirror(out, work->transformed, work->last, call->threads);
    if (work->scale_after != 1)
        spectral_scale(out->data, dense_bytes(out), work->steps[0].single, work->scale_after,
                       call->threads);
    return true;
}

void spectral_release(backend_call *call) {
    job *work = BACKEND_STATE(call, job);
    for (int k = 0; k < work->step_count; k++)
        if (work->steps[k].plan)
            fft_library_release(&work->steps[k]);
    free(work->between);
}
