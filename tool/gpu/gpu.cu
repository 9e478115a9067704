/* Opens a GPU for a worker, and gives it memory and the stopwatch. */
#include "gpu/gpu.h"
#include "gpu/peak.cuh"
#include "gpu/stopwatch.cuh"

namespace {

template <class Real> __global__ void invert(Real *to, const Real *from, size_t count) {
    const size_t index = (size_t)blockIdx.x * THREADS + threadIdx.x;
    if (index < count)
        to[index] = 1 / from[index];
}

const char *wait_for_device() {
    TRY(return_to_own_gpu());
    return explain(cudaDeviceSynchronize());
}

const char *open_gpu(int index, const char **description) {
    static char text[512], driver[64] = "";
    int driver_cuda = 0, count = 0;
    cudaDriverGetVersion(&driver_cuda);
    if (driver_cuda == 0)
        return "no NVIDIA driver is installed (libcuda.so.1 was not found)";
    if (driver_cuda < 12050)
        return "timing needs an NVIDIA driver for CUDA 12.5 or later";
    TRY(cudaGetDeviceCount(&count));
    if (index >= count) {
        snprintf(text, sizeof text, "there is no GPU %d; this machine has %d", index, count);
        return text;
    }
    int mode = 0;
    TRY(cudaDeviceGetAttribute(&mode, cudaDevAttrComputeMode, index));
    if (mode == cudaComputeModeExclusiveProcess) {
        snprintf(
            text, sizeof text,
            "GPU %d is in exclusive-process mode, but each backend runs in a process of its own; "
            "ask for `nvidia-smi -i %d -c DEFAULT`",
            index, index);
        return text;
    }
    cudaDeviceProp gpu;
    own_gpu = index;
    TRY(return_to_own_gpu());
    TRY(cudaGetDeviceProperties(&gpu, index));
    if (FILE *file = fopen("/sys/module/nvidia/version", "re")) {
        if (fscanf(file, "%40[0-9.]", driver) != 1)
            driver[0] = '\0';
        fclose(file);
    }
    snprintf(text, sizeof text,
             "{\"name\": \"%s\", \"driver\": \"%s%sCUDA %d.%d\", \"runtime\": \"%d.%d\", "
             "\"memory_bytes\": %zu, \"l2_bytes\": %zu}",
             gpu.name, driver, *driver ? ", " : "", driver_cuda / 1000, driver_cuda % 1000 / 10,
             CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, gpu.totalGlobalMem,
             (size_t)gpu.l2CacheSize);
    *description = text;
    return stopwatch::create((size_t)gpu.l2CacheSize);
}

const char *allocate(void **memory, size_t bytes) {
    TRY(return_to_own_gpu());
    return explain(cudaMalloc(memory, bytes ? bytes : 1));
}

void release(void *memory) {
    explain(cudaFree(memory));
}

const char *memory_in_use(size_t *bytes) {
    size_t unused, total;
    TRY(return_to_own_gpu());
    TRY(cudaMemGetInfo(&unused, &total));
    *bytes = total - unused;
    return nullptr;
}

const char *transfer(void *to, const void *from, size_t bytes) {
    TRY(wait_for_device());
    TRY(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, nullptr));
    return wait_for_device();
}

const char *plain_move(void *to, const void *from, size_t bytes) {
    return explain(from ? cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, nullptr)
                        : cudaMemsetAsync(to, 0x5a, bytes, nullptr));
}

const char *reciprocals(void *to, const void *from, size_t count, int single) {
    const size_t blocks = count / THREADS + 1;
    return explain(
        single
            ? launch(invert<float>, blocks, THREADS, (float *)to, (const float *)from, count)
            : launch(invert<double>, blocks, THREADS, (double *)to, (const double *)from, count));
}

} // namespace

extern "C" __attribute__((visibility("default")))
const gpu_tools opmark_gpu = {open_gpu,
                              allocate,
                              release,
                              transfer,
                              wait_for_device,
                              stopwatch::begin_batch,
                              stopwatch::end_batch,
                              stopwatch::check_clock,
                              memory_in_use,
                              plain_move,
                              reciprocals,
                              peak::run};
