/* Devices, streams, events and memory. For one host thread at a time. */
#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <sanitizer/asan_interface.h>
#include <set>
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
constexpr size_t MOST_POISONED_BYTES = 16 << 20; /* of a new allocation */

auto &streams = *new std::map<cudaStream_t, std::deque<std::function<void()>>>;
auto &allocations = *new std::map<void *, size_t>;
auto &destroyed = *new std::set<cudaStream_t>;
auto &pooled = *new std::set<void *>;
auto &barrier = *new std::shared_ptr<Mark>; /* what all new work waits for */
uint64_t pool_bytes, pool_threshold;
size_t allocated_bytes;
int current_device, depth;
long long ticks;
cudaError_t broken;

size_t setting(const char *name, size_t otherwise = (size_t)1 << 32) {
    const char *text = getenv(name);
    return text ? strtoull(text, nullptr, 10) : otherwise;
}

/* Counts the launches too. */
bool is_throttled() {
    static size_t launches;
    launches++;
    return launches >= setting("EMULATED_GPU_SLOW_FROM") &&
           launches < setting("EMULATED_GPU_SLOW_UNTIL");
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

void append(cudaStream_t stream, std::function<void()> work) {
    if (destroyed.count(stream))
        emulator::fail("a stream is used after its destruction");
    if (barrier && barrier->tick < 0 && barrier->stream != stream)
        streams[stream].push_back([mark = barrier] { drain(mark->stream, mark.get()); });
    streams[stream].push_back(std::move(work));
}

std::shared_ptr<Mark> mark_in(cudaStream_t stream) {
    auto mark = std::make_shared<Mark>(Mark{stream});
    append(stream, [mark] { mark->tick = ticks; });
    return mark;
}

void free_now(void *memory) {
    if (!allocations.count(memory))
        emulator::fail("freeing what was not allocated");
    allocated_bytes -= allocations[memory];
    pool_bytes -= pooled.erase(memory) * allocations[memory];
    allocations.erase(memory);
    free(memory);
}

} // namespace

struct EmulatedEvent {
    std::shared_ptr<Mark> mark = std::make_shared<Mark>();
};

cudaError_t emulator::enqueue(cudaStream_t stream, std::function<void()> work) {
    if (!broken)
        append(stream, [work = std::move(work)] {
            ticks += is_throttled() ? 2 : 1;
            work();
        });
    return broken;
}

bool emulator::is_allocated(const void *memory, size_t bytes) {
    for (auto [start, size] : allocations)
        if (memory >= start && (const char *)memory + bytes <= (char *)start + size)
            return true;
    return false;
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
                                        "an illegal memory access was encountered",
                                        "not ready"};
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
    if (pool_bytes > pool_threshold)
        emulator::fail("the pool would release its spare memory at every wait");
    return broken;
}

cudaError_t cudaDeviceGetAttribute(int *value, int, int) {
    *value = (int)setting("EMULATED_GPU_COMPUTE_MODE", 0);
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *unused, size_t *total) {
    *total = setting("EMULATED_GPU_BYTES");
    *unused = *total - allocated_bytes;
    return cudaSuccess;
}

static int get_context(void **context) {
    *context = &current_device;
    return cudaSuccess;
}

/* A stream of its own waits for the others. */
static int record_on_context(void *, cudaEvent_t event) {
    cudaStream_t const joining = reinterpret_cast<cudaStream_t>(&streams);
    for (auto &[stream, queue] : streams) {
        if (queue.empty() || stream == joining)
            continue;
        auto mark = std::make_shared<Mark>(Mark{stream});
        queue.push_back([mark] { mark->tick = ticks; });
        streams[joining].push_back([mark] { drain(mark->stream, mark.get()); });
    }
    event->mark = mark_in(joining);
    return broken;
}

static int make_context_wait(void *, cudaEvent_t event) {
    if (!getenv("EMULATED_GPU_LEAKS_STREAMS"))
        barrier = event->mark;
    return broken;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned, unsigned,
                                             void *) {
    *function = !strcmp(name, "cuCtxGetCurrent")    ? reinterpret_cast<void *>(get_context)
                : !strcmp(name, "cuCtxRecordEvent") ? reinterpret_cast<void *>(record_on_context)
                : !strcmp(name, "cuCtxWaitEvent")   ? reinterpret_cast<void *>(make_context_wait)
                                                    : nullptr;
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned) {
    static char handles[4096], *next = handles;
    *stream = reinterpret_cast<cudaStream_t>(next++);
    return cudaSuccess;
}

/* Its work still gets done. */
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    destroyed.insert(stream);
    return broken;
}

/* The stream runs now, unless the barrier holds it. */
cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return barrier && barrier->tick < 0 ? cudaErrorNotReady : drain(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return drain(stream);
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    append(stream, [mark = event->mark] { drain(mark->stream, mark.get()); });
    return broken;
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned) {
    *event = new EmulatedEvent;
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    event->mark = mark_in(stream);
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
    memset(*memory, 0xa5, std::min(bytes, MOST_POISONED_BYTES));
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

cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t, int, void *value) {
    *static_cast<uint64_t *>(value) = pool_bytes;
    return cudaSuccess;
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t, int, void *value) {
    pool_threshold = *static_cast<uint64_t *>(value);
    return cudaSuccess;
}

cudaError_t cudaMallocFromPoolAsync(void **memory, size_t bytes, cudaMemPool_t pool, cudaStream_t) {
    if ((uintptr_t)pool != (uintptr_t)current_device + 1)
        return cudaErrorInvalidValue;
    const cudaError_t error = cudaMalloc(memory, bytes);
    if (!error && pooled.insert(*memory).second)
        pool_bytes += bytes;
    return error;
}

cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream) {
    append(stream, [=] { free_now(memory); });
    return broken;
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream) {
    return emulator::enqueue(stream, [=] { (void)(bytes && memset(memory, value, bytes)); });
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind,
                            cudaStream_t stream) {
    return emulator::enqueue(stream, [=] { (void)(bytes && memcpy(to, from, bytes)); });
}
