/* Errors, devices, memory and streams. */
#include <atomic>
#include <pthread.h>

#include "cuda/all_streams.cuh"
#include "cuda/support.cuh"

#include <opmark/cuda.h>

namespace om {
namespace {

constexpr int MAX_DEVICES = 64;
/* CUDA's default pool frees all its memory at each wait, and takes milliseconds to grow again. */
constexpr uint64_t KEPT_POOL_BYTES = (uint64_t)1 << 30;

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
std::atomic<cudaMemPool_t> pools[MAX_DEVICES];
std::atomic<int64_t *> fault_word;

/* A pool's threshold counts the memory that is in use, so it has to follow the arrays' total. */
cudaError_t keep_spare_memory(cudaMemPool_t pool) {
    uint64_t bytes = 0;
    const cudaError_t error = cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &bytes);
    bytes += KEPT_POOL_BYTES;
    return error ? error : cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes);
}

cudaError_t create_pool(int device, cudaMemPool_t *pool) {
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location.type = cudaMemLocationTypeDevice;
    properties.location.id = device;
    const cudaError_t error = cudaMemPoolCreate(pool, &properties);
    return error ? error : keep_spare_memory(*pool);
}

cudaError_t create_fault_word(int64_t **word) {
    const cudaError_t error = cudaHostAlloc(reinterpret_cast<void **>(word), sizeof **word,
                                            cudaHostAllocPortable | cudaHostAllocMapped);
    if (!error)
        **word = 0;
    return error;
}

template <class T, class Create> cudaError_t create_once(std::atomic<T> &kept, Create create) {
    if (kept)
        return cudaSuccess;
    pthread_mutex_lock(&mutex);
    T made = kept;
    const cudaError_t error = made ? cudaSuccess : create(&made);
    if (!error)
        kept = made;
    pthread_mutex_unlock(&mutex);
    return error;
}

} // namespace

om_error_sink *set_error;

om_status checked(cudaError_t error, const char *doing) {
    if (error == cudaSuccess)
        return OM_OK;
    cudaGetLastError();
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0)
        set_error("no NVIDIA driver is installed (libcuda.so.1 was not found)");
    else if (error == cudaErrorInsufficientDriver)
        set_error("the NVIDIA driver serves CUDA %d.%d, but opmark was built with CUDA %d",
                  driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    else
        set_error("CUDA cannot %s: %s", doing, cudaGetErrorString(error));
    return error == cudaErrorMemoryAllocation ? OM_ERROR_MEMORY : OM_ERROR_DEVICE;
}

om_status count_devices(int *count) {
    const om_status status = checked(cudaGetDeviceCount(count), "find a GPU");
    *count = status == OM_OK ? least_of(*count, MAX_DEVICES) : 0;
    return status;
}

om_status enter_device(om_place place, int *before) {
    int count;
    OM_TRY(count_devices(&count));
    if (place.device < 0 || place.device >= count) {
        set_error("there is no GPU %d; this machine has %d", place.device, count);
        return OM_ERROR_DEVICE;
    }
    OM_TRY(checked(cudaGetDevice(before), "find the current GPU"));
    return *before == place.device ? OM_OK : checked(cudaSetDevice(place.device), "use that GPU");
}

om_status allocate_scratch(om_place place, size_t bytes, void **memory) {
    OM_TRY(
        checked(create_once(pools[place.device],
                            [&](cudaMemPool_t *pool) { return create_pool(place.device, pool); }),
                "make a memory pool"));
    const om_status status = checked(
        cudaMallocFromPoolAsync(memory, bytes ? bytes : 1, pools[place.device], stream_of(place)),
        "allocate");
    if (status == OM_ERROR_MEMORY)
        set_error("GPU %d is out of memory; %zu more bytes were needed", place.device, bytes);
    if (status != OM_OK)
        *memory = nullptr;
    return status;
}

om_status allocate(om_place place, size_t bytes, void **memory) {
    OM_TRY(allocate_scratch(place, bytes, memory));
    keep_spare_memory(pools[place.device]); /* a failure costs only time */
    return OM_OK;
}

om_status release(om_place place, void *memory) {
    OM_TRY(checked(cudaFreeAsync(memory, stream_of(place)), "free memory"));
    if (pools[place.device])
        keep_spare_memory(pools[place.device]);
    return OM_OK;
}

om_status clear(om_place place, void *memory, size_t bytes) {
    return checked(cudaMemsetAsync(memory, 0, bytes, stream_of(place)), "clear memory");
}

om_status copy(om_place place, void *to, const void *from, size_t bytes) {
    OM_TRY(checked(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream_of(place)), "copy"));
    return checked(cudaStreamSynchronize(stream_of(place)), "finish the stream's work");
}

om_status follow(om_place place, void *earlier_stream) {
    if (earlier_stream == place.stream)
        return OM_OK;
    cudaEvent_t event;
    OM_TRY(checked(cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "make an event"));
    cudaError_t error = earlier_stream == OM_CUDA_ALL_STREAMS
                            ? AllStreams::record(event)
                            : cudaEventRecord(event, static_cast<cudaStream_t>(earlier_stream));
    if (!error)
        error = cudaStreamWaitEvent(stream_of(place), event, 0);
    cudaEventDestroy(event);
    return checked(error, "order two streams");
}

om_status find_fault_note(FaultNote *note) {
    OM_TRY(checked(create_once(fault_word, create_fault_word), "pin memory"));
    note->word = fault_word;
    return OM_OK;
}

om_status synchronize(om_place) {
    static const char *const faults[FAULT_KINDS] = {
        nullptr,
        "a sampler's parameters were invalid for element %lld of its output, which is NaN or 0, "
        "or need a wider type (in Python, pass dtype=)",
        "the weights of row %lld were invalid, and its results are NaN or 0",
        "draw %lld was no class, and is left out of the gradient"};
    OM_TRY(checked(cudaDeviceSynchronize(), "finish the device's work"));
    const int64_t fault =
        fault_word ? __atomic_exchange_n(fault_word.load(), 0, __ATOMIC_RELAXED) : 0;
    if (fault == 0)
        return OM_OK;
    set_error(faults[fault % FAULT_KINDS], (long long)(fault / FAULT_KINDS));
    return OM_ERROR_ARGUMENT;
}

} // namespace om
