/* CUB's device-wide scan for one line, and its scan by key for rows. Sums are in float32. */
#include <cub/device/device_scan.cuh>
#include <cub/version.cuh>
#include <cuda_fp16.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/reverse_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include "cuda/peer.cuh"

namespace {

struct Job {
    int count, row;
    bool exclusive, reverse;
    void *work;
    size_t work_bytes;
};

struct RowOf {
    int length;
    __host__ __device__ int operator()(int index) const {
        return index / length;
    }
};

struct Widen {
    __host__ __device__ float operator()(__half value) const {
        return __half2float(value);
    }
};

template <class In, class Out> cudaError_t scan_rows(Job &job, In in, Out out) {
    if (job.row == job.count)
        return cub::DeviceScan::InclusiveSum(job.work, job.work_bytes, in, out, job.count);
    const auto keys =
        thrust::make_transform_iterator(thrust::make_counting_iterator(0), RowOf{job.row});
    return cub::DeviceScan::InclusiveSumByKey(job.work, job.work_bytes, keys, in, out, job.count);
}

/* Without a work area, this only finds its size. */
cudaError_t scan(const om_plugin_call *call, Job &job) {
    const float *in = static_cast<const float *>(call->inputs[0].data);
    float *out = static_cast<float *>(call->outputs[0].data);
    if (call->inputs[0].dtype == OM_FLOAT16)
        return cub::DeviceScan::InclusiveSum(
            job.work, job.work_bytes,
            thrust::make_transform_iterator(reinterpret_cast<const __half *>(in), Widen()),
            reinterpret_cast<__half *>(out), job.count);
    if (job.exclusive)
        return cub::DeviceScan::ExclusiveSum(job.work, job.work_bytes, in, out, job.count);
    return job.reverse ? scan_rows(job, thrust::make_reverse_iterator(in + job.count),
                                   thrust::make_reverse_iterator(out + job.count))
                       : scan_rows(job, in, out);
}

om_plugin_result prepare(om_plugin_call *call) {
    Job &job = *BACKEND_STATE(call, Job);
    const om_tensor &in = call->inputs[0];
    const int axis = (int)backend_int(call, "axis");
    if (backend_has(call, "strides") || elements_of(in, axis + 1) != 1 || elements_of(in) == 0 ||
        elements_of(in) > INT32_MAX)
        return BACKEND_DECLINE(call, "it scans only dense rows, of 1 to 2^31 elements in all");
    job = {(int)elements_of(in), (int)elements_of(in, axis), backend_bool(call, "exclusive"),
           backend_bool(call, "reverse")};
    const bool forward_line = job.row == job.count && !job.reverse;
    if (in.dtype == OM_FLOAT32 ? job.exclusive && !forward_line
                               : in.dtype != OM_FLOAT16 || job.exclusive || !forward_line)
        return BACKEND_DECLINE(call,
                               "the cub backend is not built for this dtype with these options");
    const cudaError_t error = scan(call, job);
    return result_of(call,
                     error != cudaSuccess ? error : cudaMalloc(&job.work, job.work_bytes + 1));
}

om_plugin_result run(om_plugin_call *call) {
    return result_of(call, scan(call, *BACKEND_STATE(call, Job)));
}

void release(om_plugin_call *call) {
    cudaFree(BACKEND_STATE(call, Job)->work);
}

om_plugin_result start(om_plugin_start *start) {
    snprintf(start->text, sizeof start->text, "%d.%d.%d", CUB_MAJOR_VERSION, CUB_MINOR_VERSION,
             CUB_SUBMINOR_VERSION);
    return select_device(start);
}

const om_plugin_op ops[] = {{"cumsum", run, prepare, release, 0}, {}};

} // namespace

MODULE_BACKEND(.ops = ops, .device = OM_DEVICE_CUDA, .start = start);
