/* cuFFT, used as its manual says: one plan on the case's own strides, with a call for each index of
 * a second batch axis. Scaling, and the copy that a complex-to-real transform destroys, are timed.
 */
#include <cufft.h>
#include <math.h>

#include "cuda/peer.cuh"

namespace {

enum { INVERSE = 1, HALF = 2 };

struct Axis {
    long long length, in, out;
};

struct Job {
    cufftHandle plan;
    bool planned, single;
    cufftType type;
    Axis calls;
    double scale;
    void *copy;
    int64_t bins, bin_stride, real_length; /* along the axis of a half spectrum */
};

template <class Real> __global__ void scale_reals(Real *values, int64_t count, Real scale) {
    const int64_t index = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    if (index < count)
        values[index] *= scale;
}

/* cuFFT leaves the result undefined unless the first and middle bins are real. A GPU has no 64-bit
 * division, which would make this slower than memory, so Index is as narrow as the count allows. */
template <class Real, class Index>
__global__ void copy_hermitian(Job job, const Real *from, int64_t count) {
    const int64_t index = (int64_t)blockIdx.x * THREADS + threadIdx.x;
    if (index >= count)
        return;
    const int64_t bin = (int64_t)((Index)index / (Index)job.bin_stride % (Index)job.bins);
    Real *to = static_cast<Real *>(job.copy);
    to[2 * index] = from[2 * index] * (Real)job.scale;
    to[2 * index + 1] =
        bin == 0 || 2 * bin == job.real_length ? 0 : from[2 * index + 1] * (Real)job.scale;
}

/* The transformed axes in the case's order, and the others merged where their strides allow. */
struct Layout {
    int rank = 0, batch_rank = 0;
    Axis axes[OM_MAX_RANK] = {}, batch[OM_MAX_RANK] = {{1, 1, 1}, {1, 0, 0}};

    explicit Layout(om_plugin_call *call) {
        const om_tensor &in = call->inputs[0], &out = call->outputs[0];
        const int64_t *lengths = call->op->tag & INVERSE ? out.shape : in.shape;
        unsigned listed = 0;
        const om_plugin_param *transformed = om_plugin_get(call, "axes");
        for (; rank < transformed->count; rank++) {
            const int axis = (int)transformed->ints[rank];
            axes[rank] = {lengths[axis], in.strides[axis], out.strides[axis]};
            listed |= 1u << axis;
        }
        for (int axis = in.rank - 1; axis >= 0; axis--) {
            Axis *inner = batch_rank ? &batch[batch_rank - 1] : nullptr;
            if (listed >> axis & 1 || lengths[axis] == 1)
                continue;
            if (inner && in.strides[axis] == inner->length * inner->in &&
                out.strides[axis] == inner->length * inner->out)
                inner->length *= lengths[axis];
            else
                batch[batch_rank++] = {lengths[axis], in.strides[axis], out.strides[axis]};
        }
    }
};

om_plugin_result plan(om_plugin_call *call, Job &job, const Layout &layout) {
    long long lengths[3], in_embed[3], out_embed[3];
    const int second = layout.batch[1].length > layout.batch[0].length;
    const Axis batch = layout.batch[second], last = layout.axes[layout.rank - 1];
    job.calls = layout.batch[!second];
    bool fits = layout.rank <= 3 && layout.batch_rank <= 2 && batch.in > 0 && last.in > 0;
    for (int k = 0; fits && k < layout.rank; k++) {
        const Axis axis = layout.axes[k], outer = layout.axes[k ? k - 1 : 0];
        fits = axis.in > 0 && outer.in % axis.in == 0 && outer.out % axis.out == 0;
        lengths[k] = axis.length;
        in_embed[k] = k && fits ? outer.in / axis.in : axis.length;
        out_embed[k] = k ? outer.out / axis.out : axis.length;
    }
    const bool real_in = job.type == CUFFT_R2C || job.type == CUFFT_D2Z;
    if (call->op->tag & HALF && job.calls.length > 1 &&
        (real_in ? job.calls.in : job.calls.out) % 2)
        fits = false; /* real data must be aligned as if it were complex */
    size_t work_bytes;
    job.planned = fits && cufftCreate(&job.plan) == CUFFT_SUCCESS;
    if (!job.planned || cufftMakePlanMany64(job.plan, layout.rank, lengths, in_embed, last.in,
                                            batch.in, out_embed, last.out, batch.out, job.type,
                                            batch.length, &work_bytes) != CUFFT_SUCCESS)
        return BACKEND_DECLINE(call, "no single plan describes these axes and strides");
    return OM_PLUGIN_OK;
}

om_plugin_result prepare(om_plugin_call *call) {
    Job &job = *BACKEND_STATE(call, Job);
    const om_tensor &in = call->inputs[0];
    const int kind = call->op->tag;
    const Layout layout(call);
    if (elements_of(in) == 0 || (!(kind & HALF) && in.dtype != call->outputs[0].dtype))
        return BACKEND_DECLINE(call,
                               "it has no empty batches, and no full spectrum of real values");
    job.single = in.dtype == OM_FLOAT32 || in.dtype == OM_COMPLEX64;
    job.type = !(kind & HALF)   ? (job.single ? CUFFT_C2C : CUFFT_Z2Z)
               : kind & INVERSE ? (job.single ? CUFFT_C2R : CUFFT_Z2D)
                                : (job.single ? CUFFT_R2C : CUFFT_D2Z);
    double points = 1;
    for (int k = 0; k < layout.rank; k++)
        points *= (double)layout.axes[k].length;
    job.scale = backend_is(call, "norm", "ortho") ? 1 / sqrt(points)
                : backend_is(call, "norm", kind & INVERSE ? "backward" : "forward") ? 1 / points
                                                                                    : 1;
    if (kind == (HALF | INVERSE)) {
        if (layout.rank > 1 || backend_has(call, "strides"))
            return BACKEND_DECLINE(call, "its complex-to-real transform needs a dense input here, "
                                         "and over several axes a Hermitian one");
        job.real_length = layout.axes[0].length;
        job.bins = job.real_length / 2 + 1;
        job.bin_stride = layout.axes[0].in;
        const size_t bytes = (size_t)elements_of(in) * (job.single ? 8 : 16);
        if (result_of(call, cudaMalloc(&job.copy, bytes)) != OM_PLUGIN_OK)
            return OM_PLUGIN_FAILED;
    }
    return plan(call, job, layout);
}

cufftResult execute(const Job &job, float *in, float *out, int sign) {
    return job.type == CUFFT_C2C
               ? cufftExecC2C(job.plan, (cufftComplex *)in, (cufftComplex *)out, sign)
           : job.type == CUFFT_R2C ? cufftExecR2C(job.plan, in, (cufftComplex *)out)
                                   : cufftExecC2R(job.plan, (cufftComplex *)in, out);
}

cufftResult execute(const Job &job, double *in, double *out, int sign) {
    using Complex = cufftDoubleComplex;
    return job.type == CUFFT_Z2Z   ? cufftExecZ2Z(job.plan, (Complex *)in, (Complex *)out, sign)
           : job.type == CUFFT_D2Z ? cufftExecD2Z(job.plan, in, (Complex *)out)
                                   : cufftExecZ2D(job.plan, (Complex *)in, out);
}

template <class Real> om_plugin_result transform(om_plugin_call *call, const Job &job) {
    const int kind = call->op->tag, in_parts = kind == HALF ? 1 : 2, out_parts = job.copy ? 1 : 2;
    const int64_t in_count = elements_of(call->inputs[0]),
                  out_count = out_parts * elements_of(call->outputs[0]);
    Real *in = static_cast<Real *>(call->inputs[0].data),
         *out = static_cast<Real *>(call->outputs[0].data);
    const auto copy =
        in_count >> 32 ? copy_hermitian<Real, uint64_t> : copy_hermitian<Real, uint32_t>;
    if (job.copy && launch(call, copy, in_count, job, (const Real *)in, in_count) != OM_PLUGIN_OK)
        return OM_PLUGIN_FAILED;
    in = job.copy ? static_cast<Real *>(job.copy) : in;
    for (long long k = 0; k < job.calls.length; k++)
        if (const cufftResult result =
                execute(job, in + k * job.calls.in * in_parts, out + k * job.calls.out * out_parts,
                        kind & INVERSE ? CUFFT_INVERSE : CUFFT_FORWARD))
            return BACKEND_FAIL(call, "cuFFT's error is number %d", (int)result);
    if (job.copy || job.scale == 1)
        return OM_PLUGIN_OK;
    return launch(call, scale_reals<Real>, out_count, out, out_count, (Real)job.scale);
}

om_plugin_result run(om_plugin_call *call) {
    const Job &job = *BACKEND_STATE(call, Job);
    return job.single ? transform<float>(call, job) : transform<double>(call, job);
}

void release(om_plugin_call *call) {
    const Job &job = *BACKEND_STATE(call, Job);
    cudaFree(job.copy);
    if (job.planned)
        cufftDestroy(job.plan);
}

om_plugin_result start(om_plugin_start *start) {
    int version = 0;
    cufftGetVersion(&version);
    snprintf(start->text, sizeof start->text, "%d.%d.%d", version / 1000, version % 1000 / 100,
             version % 100);
    return select_device(start);
}

const om_plugin_op ops[] = {{"fftn", run, prepare, release, 0},
                            {"ifftn", run, prepare, release, INVERSE},
                            {"rfftn", run, prepare, release, HALF},
                            {"irfftn", run, prepare, release, HALF | INVERSE},
                            {}};

} // namespace

MODULE_BACKEND(.ops = ops, .device = OM_DEVICE_CUDA, .start = start);
