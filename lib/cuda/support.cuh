/* What every CUDA source needs: errors, launches, scratch memory, and exporting entry points. */
#ifndef OM_CUDA_SUPPORT_CUH
#define OM_CUDA_SUPPORT_CUH

#include <cuda_runtime.h>

extern "C" {
#include "core/arith.h"
#include "core/cuda.h"
#include "core/status.h"
}

#define DEVICE static __device__ __forceinline__
#define METHOD __device__ __forceinline__
#define ANYWHERE __host__ __device__ __forceinline__
/* For code that is long and seldom run, or that one kernel would repeat many times. */
#define OUT_OF_LINE [[maybe_unused]] static __device__ __noinline__
/* Every kernel takes one job, which it reads in place. */
#define KERNEL(name, Job) \
    __global__ __launch_bounds__(THREADS) void name(const __grid_constant__ Job job)
/* The same, limited to so few registers that a multiprocessor can hold `blocks` blocks. */
#define CROWDED_KERNEL(name, Job, blocks) \
    __global__ __launch_bounds__(THREADS, blocks) void name(const __grid_constant__ Job job)

namespace om {

constexpr int THREADS = 256, LANES = 32, WARPS = THREADS / LANES;
constexpr unsigned ALL_LANES = 0xffffffff;

extern om_error_sink *set_error;

/* Turns a CUDA error into a status, with the message "CUDA cannot <doing>". */
om_status checked(cudaError_t error, const char *doing);

inline cudaStream_t stream_of(om_place place) {
    return static_cast<cudaStream_t>(place.stream);
}

template <class Job>
om_status launch(om_place place, void (*kernel)(Job), int64_t blocks, const Job &job) {
    if (blocks == 0)
        return OM_OK;
    if (blocks > INT32_MAX)
        return checked(cudaErrorInvalidConfiguration, "launch so large a kernel");
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3((unsigned)blocks);
    config.blockDim = dim3(THREADS);
    config.stream = stream_of(place);
    return checked(cudaLaunchKernelEx(&config, kernel, job), "launch a kernel");
}

DEVICE int thread_index() {
    return (int)threadIdx.x;
}

DEVICE int64_t block_index() {
    return blockIdx.x;
}

/* A block's threads share `rounds` * THREADS consecutive items. */
DEVICE int64_t item_index(int round = 0, int rounds = 1) {
    return (block_index() * rounds + round) * THREADS + thread_index();
}

template <class T> ANYWHERE T least_of(T a, T b) {
    return a < b ? a : b;
}

template <class T> ANYWHERE T greatest_of(T a, T b) {
    return a > b ? a : b;
}

/* The sum over a warp. Every lane gets it, with the same bits. */
template <class T> DEVICE T warp_total(T value) {
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}

inline int power_of_two_from(int64_t count, int most) {
    int power = 1;
    while (power < count && power < most)
        power *= 2;
    return power;
}

om_status count_devices(int *count);
om_status allocate(om_place place, size_t bytes, void **memory);
om_status allocate_scratch(om_place place, size_t bytes, void **memory);
om_status release(om_place place, void *memory);
om_status clear(om_place place, void *memory, size_t bytes);
om_status copy(om_place place, void *to, const void *from, size_t bytes);
om_status follow(om_place place, void *earlier_stream);
om_status synchronize(om_place place);

/* Device memory that is freed once the work queued during this object's life is done. */
class Scratch {
  public:
    explicit Scratch(om_place where) : place(where) {
    }
    Scratch(const Scratch &) = delete;
    ~Scratch() {
        if (memory)
            cudaFreeAsync(memory, stream_of(place));
    }

    template <class T> om_status take(int64_t count, T **items) {
        OM_TRY(allocate_scratch(place, (size_t)count * sizeof(T), &memory));
        *items = static_cast<T *>(memory);
        return OM_OK;
    }

  private:
    om_place place;
    void *memory = nullptr;
};

/* An invalid value in a tensor, which a kernel notes for `synchronize` to report. */
enum Fault { BAD_PARAMETER = 1, BAD_WEIGHTS, BAD_DRAW, FAULT_KINDS };

struct FaultNote {
    volatile int64_t *word; /* in the host's memory */

    METHOD void write(Fault kind, int64_t position) const {
        *word = position * FAULT_KINDS + kind;
    }
};

om_status find_fault_note(FaultNote *note);

/* Makes the place's device the current one, and gives the one that was current. */
om_status enter_device(om_place place, int *before);

template <auto FUNCTION> struct OnDevice;

/* Runs a function with its device current, and then restores the caller's device. */
template <class... Arguments, om_status (*FUNCTION)(om_place, Arguments...)>
struct OnDevice<FUNCTION> {
    static om_status call(om_place place, Arguments... arguments) {
        int before = 0;
        OM_TRY(enter_device(place, &before));
        const om_status status = FUNCTION(place, arguments...);
        if (before != place.device)
            cudaSetDevice(before);
        return status;
    }
};

} // namespace om

/* Exports a function as the entry point of the given type; see core/cuda.h. Both macros go outside
 * any anonymous namespace. The first is for a function whose first argument is an om_place. */
#define OM_CUDA_EXPORT(type, function) OM_CUDA_EXPORT_PLAIN(type, om::OnDevice<function>::call)
#define OM_CUDA_EXPORT_PLAIN(type, function) extern "C" OM_API type *const type##_symbol = function

#endif
