#include "fft/cuda/steps.h"

#include <math.h>

#include "core/status.h"
#include "transpose/staging.h"

/* Up to three axes that cuFFT transforms together. For real data, the last is the halved one. */
typedef struct axis_group {
    int count;
    const int *axes;
} axis_group;

static bool is_in(axis_group group, int axis) {
    bool found = false;
    for (int k = 0; k < group.count; k++)
        found |= group.axes[k] == axis;
    return found;
}

static bool is_single(const om_tensor *tensor) {
    return tensor->dtype == OM_FLOAT32 || tensor->dtype == OM_COMPLEX64;
}

/* Describes a tensor to cuFFT, and returns whether that is possible. The group's axes must be
 * nested with positive strides, and the whole batch must have one stride. */
static bool describe_side(const om_tensor *tensor, axis_group group, fft_step_side *side) {
    *side = (fft_step_side){.embed = {tensor->shape[group.axes[0]]}};
    int64_t inner = 0, extent = 0;
    for (int k = group.count - 1; k >= 0; k--) {
        const int64_t length = tensor->shape[group.axes[k]],
                      stride = tensor->strides[group.axes[k]];
        if (stride <= 0 || stride < extent || (inner && stride % inner))
            return false;
        if (inner)
            side->embed[k + 1] = stride / inner;
        else
            side->stride = stride;
        inner = stride;
        extent = stride * length;
    }
    int64_t next = 0;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        if (tensor->shape[axis] == 1 || is_in(group, axis))
            continue;
        if (tensor->strides[axis] <= 0 || (next && tensor->strides[axis] != next))
            return false;
        side->distance = next ? side->distance : tensor->strides[axis];
        next = tensor->strides[axis] * tensor->shape[axis];
    }
    side->distance = next ? side->distance : extent;
    return (uintptr_t)tensor->data % (is_single(tensor) ? 8 : 16) == 0;
}

/* Allocates dense scratch memory of the tensor's shape, with the group's axes innermost, and makes
 * `tensor` describe it. */
static om_status pack(om_tensor *tensor, axis_group group, void **scratch) {
    int64_t stride = 1;
    for (int k = group.count - 1; k >= 0; stride *= tensor->shape[group.axes[k--]])
        tensor->strides[group.axes[k]] = stride;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        if (!is_in(group, axis)) {
            tensor->strides[axis] = stride;
            stride *= tensor->shape[axis];
        }
    }
    OM_TRY(om_cuda_alloc(tensor->device.index, (size_t)stride * om_dtype_size(tensor->dtype),
                         scratch));
    tensor->data = *scratch;
    return OM_OK;
}

static om_status step_through(void *scratch[2], const om_tensor *out, const om_tensor *in,
                              axis_group group, om_fft_kind kind, bool inverse, bool dense) {
    const om_tensor *signal = kind == OM_FFT_HALF_TO_REAL ? out : in;
    fft_library_step step = {.kind = kind,
                             .single = is_single(in),
                             .inverse = inverse,
                             .rank = group.count,
                             .batch = om_tensor_elements(signal)};
    for (int k = 0; k < group.count; k++)
        step.batch /= step.lengths[k] = signal->shape[group.axes[k]];
    om_tensor from = *in, to = *out;
    if (dense || !describe_side(&from, group, &step.in)) {
        OM_TRY(pack(&from, group, &scratch[0]));
        OM_TRY(om_copy_tensor(&from, in));
        describe_side(&from, group, &step.in);
    }
    if (dense || !describe_side(&to, group, &step.out)) {
        OM_TRY(pack(&to, group, &scratch[1]));
        describe_side(&to, group, &step.out);
    }
    OM_TRY(OM_CUDA_CALL(om_cuda_fft_step, in->device.index, &step, to.data, from.data));
    return scratch[1] ? om_copy_tensor(out, &to) : OM_OK;
}

static om_status try_step(const om_tensor *out, const om_tensor *in, axis_group group,
                          om_fft_kind kind, bool inverse, bool dense) {
    void *scratch[2] = {NULL, NULL};
    const om_status status = step_through(scratch, out, in, group, kind, inverse, dense);
    om_cuda_free(in->device.index, scratch[0]);
    om_cuda_free(in->device.index, scratch[1]);
    return status;
}

/* An input or output that cuFFT cannot address goes through a dense copy. If cuFFT then still
 * refuses to plan, both do. */
static om_status run_step(const om_tensor *out, const om_tensor *in, axis_group group,
                          om_fft_kind kind, bool inverse) {
    om_status status = try_step(out, in, group, kind, inverse, false);
    if (status == FFT_STEP_HAS_NO_PLAN)
        status = try_step(out, in, group, kind, inverse, true);
    return status == FFT_STEP_HAS_NO_PLAN ? OM_ERROR_DEVICE : status;
}

static om_status run_complex(const om_tensor *data, axis_group all, bool inverse) {
    for (; all.count > 0; all.count -= FFT_STEP_AXES) {
        const int count = all.count < FFT_STEP_AXES ? all.count : FFT_STEP_AXES;
        OM_TRY(run_step(data, data, (axis_group){count, all.axes + all.count - count},
                        OM_FFT_COMPLEX, inverse));
    }
    return OM_OK;
}

static om_status fixup(const fft_fixup *pass) {
    if (!pass->conjugates && !pass->real_length && !pass->mirror_axes)
        return OM_OK;
    return OM_CUDA_CALL(om_cuda_fft_fixup, pass->spectrum.device.index, pass);
}

static om_tensor real_parts(const om_tensor *spectrum) {
    om_tensor parts = *spectrum;
    parts.dtype = is_single(spectrum) ? OM_FLOAT32 : OM_FLOAT64;
    for (int axis = 0; axis < parts.rank; axis++)
        parts.strides[axis] = parts.shape[axis] > 1 ? 2 * parts.strides[axis] : 0;
    return parts;
}

/* A real axis of length 1 is its own transform, so cuFFT is not asked to plan it. */
static om_status real_to_half(const om_tensor *half, const om_tensor *in, axis_group group) {
    const int last = group.axes[group.count - 1];
    if (in->shape[last] > 1)
        return run_step(half, in, group, OM_FFT_REAL_TO_HALF, false);
    const om_tensor parts = real_parts(half);
    OM_TRY(om_copy_tensor(&parts, in));
    OM_TRY(fixup(&(fft_fixup){.spectrum = *half, .half_axis = last, .real_length = 1}));
    return run_complex(half, (axis_group){group.count - 1, group.axes}, false);
}

/* The inverse transform of real values is the conjugate of their forward one. */
static om_status from_real(const om_tensor *out, const om_tensor *in, axis_group all, bool inverse,
                           bool mirrors) {
    const int last = all.axes[all.count - 1];
    const int first_count = all.count < FFT_STEP_AXES ? all.count : FFT_STEP_AXES;
    om_tensor half = *out;
    half.shape[last] = in->shape[last] / 2 + 1;
    OM_TRY(real_to_half(&half, in, (axis_group){first_count, all.axes + all.count - first_count}));
    OM_TRY(run_complex(&half, (axis_group){all.count - first_count, all.axes}, false));
    OM_TRY(fixup(&(fft_fixup){.spectrum = half, .conjugates = inverse}));
    fft_fixup mirror = {.spectrum = *out, .half_axis = last};
    for (int k = 0; mirrors && k < all.count; k++)
        mirror.mirror_axes |= 1u << all.axes[k];
    return fixup(&mirror);
}

/* Bins 0 and n / 2 must be exactly real for cuFFT. A forward transform also conjugates all bins. */
static om_status fix_half(om_tensor half, int axis, int64_t length, bool inverse) {
    if (inverse) {
        half.strides[axis] *= length / 2;
        half.shape[axis] = length = 2 - length % 2;
    }
    return fixup(&(fft_fixup){
        .spectrum = half, .conjugates = !inverse, .half_axis = axis, .real_length = length});
}

/* This works in a copy of the input, because cuFFT destroys its input. */
static om_status to_real(const om_tensor *out, const om_tensor *copy_of_in, axis_group all,
                         bool inverse) {
    const axis_group last = {1, all.axes + all.count - 1};
    OM_TRY(run_complex(copy_of_in, (axis_group){all.count - 1, all.axes}, inverse));
    OM_TRY(fix_half(*copy_of_in, *last.axes, out->shape[*last.axes], inverse));
    const om_tensor parts = real_parts(copy_of_in);
    return out->shape[*last.axes] == 1 ? om_copy_tensor(out, &parts)
                                       : run_step(out, copy_of_in, last, OM_FFT_HALF_TO_REAL, true);
}

typedef struct transform {
    om_fft_kind kind;
    bool inverse;
    axis_group all;
    double scale;
    void *scratch[2]; /* a copy of the input, and the magnitudes */
} transform;

static om_status run_transform(transform *job, const om_tensor *out, const om_tensor *in) {
    const bool is_complex = job->kind == OM_FFT_COMPLEX,
               to_signal = job->kind == OM_FFT_HALF_TO_REAL;
    const int device = in->device.index;
    fft_norm_pass norm = {.to = is_complex ? *out : *in, .from = *in, .scale = job->scale};
    if (!is_complex) {
        const axis_group last = {1, job->all.axes + job->all.count - 1};
        OM_TRY(pack(&norm.to, to_signal ? last : job->all, &job->scratch[0]));
    }
    int64_t transforms = om_tensor_elements(in);
    for (int k = 0; k < job->all.count; k++) {
        norm.axes |= 1u << job->all.axes[k];
        transforms /= in->shape[job->all.axes[k]];
    }
    OM_TRY(om_cuda_alloc(device, (size_t)transforms, &job->scratch[1]));
    OM_TRY(om_cuda_clear(device, job->scratch[1], (size_t)transforms));
    norm.magnitudes = job->scratch[1];
    OM_TRY(OM_CUDA_CALL(om_cuda_fft_norm, device, &norm));
    OM_TRY(is_complex  ? run_complex(out, job->all, job->inverse)
           : to_signal ? to_real(out, &norm.to, job->all, job->inverse)
                       : from_real(out, &norm.to, job->all, job->inverse,
                                   job->kind == OM_FFT_REAL_TO_FULL));
    norm.is_late = true;
    norm.to = *out;
    return OM_CUDA_CALL(om_cuda_fft_norm, device, &norm);
}

om_status om_fft_on_cuda(const om_tensor *out, const om_tensor *in, const om_fft_spec *spec) {
    const bool to_signal = spec->kind == OM_FFT_HALF_TO_REAL;
    const bool inverse =
        spec->direction == OM_FFT_USUAL ? to_signal : spec->direction == OM_FFT_INVERSE;
    const om_tensor *signal = to_signal ? out : in;
    int listed[OM_MAX_RANK] = {0}, axes[OM_MAX_RANK] = {0};
    double points = 1;
    for (int k = 0; k < spec->axis_count; k++) {
        listed[k] = (spec->axes[k] + in->rank) % in->rank;
        points *= (double)signal->shape[listed[k]];
    }
    const int halved = spec->kind == OM_FFT_COMPLEX ? -1 : listed[spec->axis_count - 1];
    axis_group all = {0, axes};
    for (int axis = 0; axis < in->rank; axis++)
        if (axis != halved && in->shape[axis] > 1 &&
            is_in((axis_group){spec->axis_count, listed}, axis))
            axes[all.count++] = axis;
    if (halved >= 0)
        axes[all.count++] = halved;
    const double scale = spec->norm == OM_FFT_NORM_ORTHO                   ? 1 / sqrt(points)
                         : (spec->norm == OM_FFT_NORM_BACKWARD) == inverse ? 1 / points
                                                                           : 1;
    transform job = {.kind = spec->kind, .inverse = inverse, .all = all, .scale = scale};
    const om_status status = run_transform(&job, out, in);
    om_cuda_free(in->device.index, job.scratch[0]);
    om_cuda_free(in->device.index, job.scratch[1]);
    return status;
}

void om_fft_clear_cuda_cache(void) {
    om_cuda_fft_clear *const clear = om_cuda_is_loaded() ? OM_CUDA_FIND(om_cuda_fft_clear) : NULL;
    if (clear)
        clear();
}
