/* Times batches of GPU work between two events, by NVBench's method. */
#include <algorithm>
#include <cuda_runtime.h>
#include <stdint.h>
#include <stdio.h>

#include "gpu/gpu.h"

namespace {

/* A third of a second at most clocks: longer than any batch takes to queue. */
constexpr long long BLOCKING_CYCLES = 600000000;
constexpr int IDLE_TRIALS = 15, THREADS = 256;

/* The blocking kernel spins until the host opens this, or until it gives up. */
struct Latch {
    volatile int open, gave_up;
};

struct {
    Latch *latch; /* in the host's memory */
    bool blocked;
    cudaEvent_t start, stop, all_done;
    void *flush; /* zeros */
    size_t l2_bytes, flush_words;
    double idle_ns; /* from `stop` to `all_done` when nothing else runs */
} watch;

__global__ void hold_stream(Latch *latch) {
    const long long start = clock64();
    while (!latch->open && !latch->gave_up)
        latch->gave_up = clock64() - start > BLOCKING_CYCLES;
}

/* Empties L2 by reading. Lines that were written would stay there, and the timed call would pay
 * for writing them back. The store only keeps the load alive, and never happens. */
__global__ void read_zeros(uint64_t *words, size_t count) {
    const size_t index = (size_t)blockIdx.x * THREADS + threadIdx.x;
    if (index < count && words[index] != 0)
        words[index] = 0;
}

template <class Real> __global__ void invert(Real *to, const Real *from, size_t count) {
    const size_t index = (size_t)blockIdx.x * THREADS + threadIdx.x;
    if (index < count)
        to[index] = 1 / from[index];
}

template <class... Parameters, class... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), size_t blocks, unsigned threads,
                   Arguments... arguments) {
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3((unsigned)blocks);
    config.blockDim = dim3(threads);
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

const char *explain(cudaError_t error) {
    static char text[256];
    if (error == cudaSuccess)
        return nullptr;
    cudaGetLastError();
    snprintf(text, sizeof text, "CUDA: %s", cudaGetErrorString(error));
    return text;
}

#define TRY(call)                                \
    do {                                         \
        if (const char *failure = explain(call)) \
            return failure;                      \
    } while (0)

const char *wait_for_device() {
    return explain(cudaDeviceSynchronize());
}

const char *begin_batch(int cold, int blocked) {
    if (cold) {
        /* Lines that a kernel has pinned would outlive the flush. Not every GPU has any. */
        explain(cudaCtxResetPersistingL2Cache());
        explain(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 0));
        TRY(launch(read_zeros, watch.flush_words / THREADS + 1, THREADS, (uint64_t *)watch.flush,
                   watch.flush_words));
    }
    TRY(cudaDeviceSynchronize());
    watch.latch->open = watch.latch->gave_up = 0;
    watch.blocked = blocked;
    if (blocked)
        TRY(launch(hold_stream, 1, 1, watch.latch));
    return explain(cudaEventRecord(watch.start, nullptr));
}

const char *read_events(double *batch_ns, double *after_ns) {
    const cudaError_t recorded = cudaEventRecord(watch.stop, nullptr);
    watch.latch->open = 1;
    TRY(recorded);
    TRY(cudaEventSynchronize(watch.stop));
    TRY(cudaDeviceSynchronize());
    TRY(cudaEventRecord(watch.all_done, nullptr));
    TRY(cudaEventSynchronize(watch.all_done));
    float batch_ms, after_ms;
    TRY(cudaEventElapsedTime(&batch_ms, watch.start, watch.stop));
    TRY(cudaEventElapsedTime(&after_ms, watch.stop, watch.all_done));
    *batch_ns = 1e6 * batch_ms;
    *after_ns = 1e6 * after_ms;
    return nullptr;
}

/* Work on another stream misses the stop event, but not the wait for the whole device. */
const char *end_batch(double *nanoseconds) {
    double after_ns;
    if (const char *failure = read_events(nanoseconds, &after_ns))
        return failure;
    if (after_ns > 3 * watch.idle_ns + 10000)
        *nanoseconds += after_ns - watch.idle_ns;
    if (watch.blocked && watch.latch->gave_up)
        *nanoseconds = -1;
    return nullptr;
}

const char *measure_idle() {
    double batch_ns, after_ns[IDLE_TRIALS];
    for (double &each : after_ns) {
        const char *failure = begin_batch(false, true);
        if (failure || (failure = read_events(&batch_ns, &each)))
            return failure;
    }
    std::sort(after_ns, after_ns + IDLE_TRIALS);
    watch.idle_ns = after_ns[IDLE_TRIALS / 2];
    return nullptr;
}

const char *open_gpu(int index, const char **description) {
    static char text[512], driver[64] = "";
    int driver_cuda = 0, count = 0;
    cudaDriverGetVersion(&driver_cuda);
    if (driver_cuda == 0)
        return "no NVIDIA driver is installed (libcuda.so.1 was not found)";
    TRY(cudaGetDeviceCount(&count));
    if (index >= count) {
        snprintf(text, sizeof text, "there is no GPU %d; this machine has %d", index, count);
        return text;
    }
    cudaDeviceProp gpu;
    TRY(cudaSetDevice(index));
    TRY(cudaGetDeviceProperties(&gpu, index));
    watch.l2_bytes = (size_t)gpu.l2CacheSize;
    watch.flush_words = 2 * watch.l2_bytes / sizeof(uint64_t);
    TRY(cudaMalloc(&watch.flush, 2 * watch.l2_bytes));
    TRY(cudaMemsetAsync(watch.flush, 0, 2 * watch.l2_bytes, nullptr));
    TRY(cudaHostAlloc(reinterpret_cast<void **>(&watch.latch), sizeof(Latch), cudaHostAllocMapped));
    for (cudaEvent_t *event : {&watch.start, &watch.stop, &watch.all_done})
        TRY(cudaEventCreateWithFlags(event, cudaEventDefault));
    if (FILE *file = fopen("/sys/module/nvidia/version", "re")) {
        if (fscanf(file, "%40[0-9.]", driver) != 1)
            driver[0] = '\0';
        fclose(file);
    }
    snprintf(text, sizeof text,
             "{\"name\": \"%s\", \"driver\": \"%s%sCUDA %d.%d\", \"runtime\": \"%d.%d\", "
             "\"memory_bytes\": %zu, \"l2_bytes\": %zu}",
             gpu.name, driver, *driver ? ", " : "", driver_cuda / 1000, driver_cuda % 1000 / 10,
             CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10, gpu.totalGlobalMem, watch.l2_bytes);
    *description = text;
    return measure_idle();
}

const char *allocate(void **memory, size_t bytes) {
    return explain(cudaMalloc(memory, bytes ? bytes : 1));
}

void release(void *memory) {
    explain(cudaFree(memory));
}

const char *transfer(void *to, const void *from, size_t bytes) {
    TRY(cudaDeviceSynchronize());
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
const gpu_tools opmark_gpu = {open_gpu,    allocate,  release,    transfer,   wait_for_device,
                              begin_batch, end_batch, plain_move, reciprocals};
