/* Devices, streams, events and memory. For one host thread at a time. */
#include <deque>
#include <map>
#include <memory>
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda_runtime.h"

namespace {

/* A point in a stream, which a later record of its event leaves alone. */
struct Mark {
    cudaStream_t stream = nullptr;
    long long tick = -1; /* once it is reached */
};

constexpr int DEVICES = 2;

auto &streams = *new std::map<cudaStream_t, std::deque<std::function<void()>>>;
auto &allocations = *new std::map<void *, size_t>;
size_t allocated_bytes;
int current_device, depth;
long long ticks;
cudaError_t broken;

size_t setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtoull(text, nullptr, 10) : (size_t)1 << 32;
}

/* Runs a stream until it is empty, or has reached `mark`. */
cudaError_t drain(cudaStream_t stream, const Mark *mark = nullptr) {
    auto &queue = streams[stream];
    if (queue.empty())
        return broken;
    for (auto [memory, bytes] : allocations)
        ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    for (depth++; !queue.empty() && !(mark && mark->tick >= 0);) {
        const std::function<void()> work = std::move(queue.front());
        queue.pop_front();
        work();
    }
    if (--depth == 0)
        for (auto [memory, bytes] : allocations)
            ASAN_POISON_MEMORY_REGION(memory, bytes);
    return broken;
}

void free_now(void *memory) {
    if (!allocations.count(memory))
        emulator::fail("freeing what was not allocated");
    allocated_bytes -= allocations[memory];
    allocations.erase(memory);
    free(memory);
}

} // namespace

struct EmulatedEvent {
    std::shared_ptr<Mark> mark = std::make_shared<Mark>();
};

cudaError_t emulator::enqueue(cudaStream_t stream, std::function<void()> work) {
    if (!broken)
        streams[stream].push_back([work = std::move(work)] {
            ticks++;
            work();
        });
    return broken;
}

cudaError_t emulator::launch(const cudaLaunchConfig_t &config, std::function<void()> thread) {
    if (config.gridDim.x == 0)
        return cudaErrorInvalidConfiguration;
    return enqueue(config.stream, [config, thread = std::move(thread)] {
        if (config.gridDim.x > setting("EMULATED_GPU_FAILS_ABOVE"))
            broken = cudaErrorIllegalAddress;
        else if (config.gridDim.x <= setting("EMULATED_GPU_SKIPS_ABOVE"))
            run_grid(config.gridDim.x, config.blockDim.x, thread);
    });
}

const char *cudaGetErrorString(cudaError_t error) {
    static const char *const texts[] = {"no error",
                                        "invalid argument",
                                        "out of memory",
                                        "invalid configuration argument",
                                        "insufficient driver",
                                        "an illegal memory access was encountered"};
    return texts[error];
}

cudaError_t cudaGetLastError() {
    return broken;
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = DEVICES;
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device) {
    *device = current_device;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
    current_device = device;
    return device >= 0 && device < DEVICES ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int) {
    *properties = {"an emulator, whose times mean nothing", setting("EMULATED_GPU_BYTES"), 4096};
    return cudaSuccess;
}

cudaError_t cudaDeviceSetLimit(int, size_t) {
    return cudaSuccess;
}

cudaError_t cudaCtxResetPersistingL2Cache() {
    return cudaSuccess;
}

/* The default stream goes first, and so runs ahead of any other that it does not wait for. */
cudaError_t cudaDeviceSynchronize() {
    for (auto &[stream, queue] : streams)
        drain(stream);
    return broken;
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return drain(stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    streams[stream].push_back([mark = event->mark] { drain(mark->stream, mark.get()); });
    return broken;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
    *event = new EmulatedEvent;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    event->mark = std::make_shared<Mark>(Mark{stream});
    streams[stream].push_back([mark = event->mark] { mark->tick = ticks; });
    return broken;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return drain(event->mark->stream, event->mark.get());
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    *milliseconds = (float)(end->mark->tick - start->mark->tick) / 32;
    return start->mark->tick < 0 || end->mark->tick < 0 ? cudaErrorInvalidValue : broken;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    delete event;
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t bytes) {
    if (broken)
        return broken;
    if (bytes > setting("EMULATED_GPU_BYTES") - allocated_bytes)
        cudaDeviceSynchronize(); /* as a pool does, for the frees that are queued */
    if (bytes > setting("EMULATED_GPU_BYTES") - allocated_bytes ||
        posix_memalign(memory, 256, bytes))
        return cudaErrorMemoryAllocation;
    memset(*memory, 0xa5, bytes);
    ASAN_POISON_MEMORY_REGION(*memory, bytes);
    allocated_bytes += allocations[*memory] = bytes;
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory) {
    cudaDeviceSynchronize();
    if (memory)
        free_now(memory);
    return broken;
}

cudaError_t cudaHostAlloc(void **memory, size_t bytes, unsigned) {
    return (*memory = malloc(bytes)) ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties) {
    *pool = reinterpret_cast<cudaMemPool_t>((uintptr_t)properties->location.id + 1);
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, int, void *) {
    return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void **memory, size_t bytes, cudaMemPool_t pool, cudaStream_t) {
    return (uintptr_t)pool == (uintptr_t)current_device + 1 ? cudaMalloc(memory, bytes)
                                                            : cudaErrorInvalidValue;
}

cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream) {
    streams[stream].push_back([=] { free_now(memory); });
    return broken;
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream) {
    return emulator::enqueue(stream, [=] { (void)(bytes && memset(memory, value, bytes)); });
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
    return emulator::enqueue(stream, [=] { (void)(bytes && memcpy(to, from, bytes)); });
}
