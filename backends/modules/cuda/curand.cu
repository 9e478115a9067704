/* cuRAND's Philox. Normals come from its host interface where that can give them. Its uniforms lie
 * in (0, 1], so they come from its device interface, which lets one kernel scale them too. */
#include <cuda_fp16.h>
#include <curand.h>
#include <curand_kernel.h>
#include <math.h>

#include "cuda/peer.cuh"

namespace {

enum { UNIFORM, NORMAL };
constexpr int64_t MAX_THREADS = 1 << 18; /* about as many as a large GPU holds at once */

struct Job {
    curandGenerator_t generator;
    bool normal;
    double shift, scale, below; /* below: a float32 or float64 just under `high` */
    int64_t count;
    uint64_t seed, offset;
};

template <class T> __device__ void put(const Job &job, T *out, int64_t index, float standard) {
    const float value =
        fmaf(job.normal ? standard : 1 - standard, (float)job.scale, (float)job.shift);
    if (index >= job.count)
        return;
    if (sizeof(T) == 2 && !job.normal)
        out[index] = __float2half_rd(fminf(value, (float)job.below));
    else
        out[index] = job.normal ? value : fminf(value, (float)job.below);
}

template <class T> __global__ void draw_singles(Job job, T *out) {
    const int64_t thread = (int64_t)blockIdx.x * THREADS + threadIdx.x,
                  threads = (int64_t)gridDim.x * THREADS;
    curandStatePhilox4_32_10_t state;
    curand_init(job.seed, thread, job.offset, &state);
    for (int64_t index = thread; index < job.count; index += 4 * threads) {
        const float4 four = job.normal ? curand_normal4(&state) : curand_uniform4(&state);
        put(job, out, index, four.x);
        put(job, out, index + threads, four.y);
        put(job, out, index + 2 * threads, four.z);
        put(job, out, index + 3 * threads, four.w);
    }
}

__global__ void draw_doubles(Job job, double *out) {
    const int64_t thread = (int64_t)blockIdx.x * THREADS + threadIdx.x,
                  threads = (int64_t)gridDim.x * THREADS;
    curandStatePhilox4_32_10_t state;
    curand_init(job.seed, thread, job.offset, &state);
    for (int64_t index = thread; index < job.count; index += 2 * threads) {
        const double2 two =
            job.normal ? curand_normal2_double(&state) : curand_uniform2_double(&state);
        for (int k = 0; k < 2 && index + k * threads < job.count; k++) {
            const double standard = k ? two.y : two.x;
            const double value = fma(job.normal ? standard : 1 - standard, job.scale, job.shift);
            out[index + k * threads] = job.normal ? value : fmin(value, job.below);
        }
    }
}

om_plugin_result prepare(om_plugin_call *call) {
    Job &job = *BACKEND_STATE(call, Job);
    const om_dtype dtype = call->outputs[0].dtype;
    job.normal = call->op->tag == NORMAL;
    job.shift = backend_real(call, job.normal ? "loc" : "low");
    const double second = backend_real(call, job.normal ? "scale" : "high");
    job.scale = job.normal ? second : second - job.shift;
    job.below = dtype == OM_FLOAT64 ? nextafter(second, job.shift)
                                    : nextafterf((float)second, (float)job.shift);
    job.count = elements_of(call->outputs[0]);
    job.seed = call->seed;
    if (dtype == OM_BFLOAT16)
        return BACKEND_DECLINE(call, "the curand backend is not built for bfloat16");
    const bool by_host = job.normal && dtype != OM_FLOAT16 && job.count > 0 && job.count % 2 == 0;
    if (by_host && (curandCreateGenerator(&job.generator, CURAND_RNG_PSEUDO_PHILOX4_32_10) ||
                    curandSetPseudoRandomGeneratorSeed(job.generator, job.seed)))
        return BACKEND_FAIL(call, "cuRAND cannot make a generator");
    BACKEND_METHOD(call, "%s", by_host ? "host interface" : "device interface");
    return OM_PLUGIN_OK;
}

om_plugin_result run(om_plugin_call *call) {
    Job &job = *BACKEND_STATE(call, Job);
    const om_tensor &out = call->outputs[0];
    if (job.generator) {
        const curandStatus_t status =
            out.dtype == OM_FLOAT32
                ? curandGenerateNormal(job.generator, (float *)out.data, job.count,
                                       (float)job.shift, (float)job.scale)
                : curandGenerateNormalDouble(job.generator, (double *)out.data, job.count,
                                             job.shift, job.scale);
        return status ? BACKEND_FAIL(call, "cuRAND's error is number %d", (int)status)
                      : OM_PLUGIN_OK;
    }
    const int64_t threads = job.count / 4 < MAX_THREADS ? job.count / 4 : MAX_THREADS;
    job.offset += 4 * (uint64_t)(job.count / (threads + 1) + 1);
    return out.dtype == OM_FLOAT64 ? launch(call, draw_doubles, threads, job, (double *)out.data)
           : out.dtype == OM_FLOAT32
               ? launch(call, draw_singles<float>, threads, job, (float *)out.data)
               : launch(call, draw_singles<__half>, threads, job, (__half *)out.data);
}

void release(om_plugin_call *call) {
    if (BACKEND_STATE(call, Job)->generator)
        curandDestroyGenerator(BACKEND_STATE(call, Job)->generator);
}

om_plugin_result start(om_plugin_start *start) {
    int version = 0;
    curandGetVersion(&version);
    snprintf(start->text, sizeof start->text, "%d.%d.%d", version / 1000, version % 1000 / 100,
             version % 100);
    return select_device(start);
}

const om_plugin_op ops[] = {{"random_uniform", run, prepare, release, UNIFORM},
                            {"random_normal", run, prepare, release, NORMAL},
                            {}};

} // namespace

MODULE_BACKEND(.ops = ops, .device = OM_DEVICE_CUDA, .start = start);
