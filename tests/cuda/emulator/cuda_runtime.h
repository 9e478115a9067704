/* As much of CUDA as opmark uses, for compiling the real kernel sources with a C++ compiler and
 * running them on the CPU. For tests only: its events count launches, and measure no time.
 *
 * Work is deferred until something waits for its stream, so that a missing wait shows. All streams
 * are non-blocking: none waits for the default stream unasked. Under ASan, the host faults if it
 * touches device memory. docs/internals/cuda.md lists the variables that inject failures. */
#ifndef EMULATED_CUDA_RUNTIME_H
#define EMULATED_CUDA_RUNTIME_H

#include <functional>
#include <math.h>
#include <stdint.h>
#include <string.h>

#pragma GCC visibility push(default)

#define CUDART_VERSION 13000
#define __host__
#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define __forceinline__ inline
#define __noinline__
#define __shared__ static /* blocks run one at a time */

enum cudaError_t {
    cudaSuccess,
    cudaErrorInvalidValue,
    cudaErrorMemoryAllocation,
    cudaErrorInvalidConfiguration,
    cudaErrorInsufficientDriver,
    cudaErrorIllegalAddress,
    cudaErrorNotReady,
};
enum cudaMemcpyKind { cudaMemcpyDefault, cudaMemcpyDeviceToDevice };
enum { cudaEventDefault, cudaEventDisableTiming, cudaHostAllocPortable = 1, cudaHostAllocMapped };
enum { cudaMemAllocationTypePinned, cudaMemLocationTypeDevice, cudaMemPoolAttrReleaseThreshold };
enum { cudaMemPoolAttrUsedMemCurrent = cudaMemPoolAttrReleaseThreshold + 1 };
enum { cudaEnableDefault, cudaStreamNonBlocking, cudaDevAttrComputeMode };
enum { cudaComputeModeExclusiveProcess = 3 };
enum { cudaLimitPersistingL2CacheSize };

using cudaStream_t = struct EmulatedStream *;
using cudaEvent_t = struct EmulatedEvent *;
using cudaMemPool_t = struct EmulatedPool *;

struct dim3 {
    unsigned x;
    explicit dim3(unsigned length = 1) : x(length) {
    }
};

struct cudaLaunchConfig_t {
    dim3 gridDim = dim3(), blockDim = dim3();
    cudaStream_t stream = nullptr;
};

struct cudaMemPoolProps {
    int allocType;
    struct {
        int type, id;
    } location;
};

struct cudaDeviceProp {
    char name[256];
    size_t totalGlobalMem;
    int l2CacheSize;
};

extern dim3 threadIdx, blockIdx;

namespace emulator {

/* From the runtime. */
cudaError_t enqueue(cudaStream_t stream, std::function<void()> work);
cudaError_t launch(const cudaLaunchConfig_t &config, std::function<void()> thread);
bool is_allocated(const void *memory, size_t bytes);

/* From the threads. */
void run_grid(unsigned blocks, unsigned threads, const std::function<void()> &thread);
uint64_t exchange(uint64_t value, unsigned lane);
__attribute__((noreturn)) void fail(const char *why);

template <class T> T shuffle(unsigned mask, T value, unsigned lane) {
    if (mask != 0xffffffff)
        fail("only whole warps can shuffle");
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = exchange(bits, lane);
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <class To, class From> To same_bits(From value) {
    To result;
    memcpy(&result, &value, sizeof result);
    return result;
}

} // namespace emulator

template <class... Parameters, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *config, void (*kernel)(Parameters...),
                               Arguments... arguments) {
    static_assert((sizeof(Parameters) + ...) <= 4096, "too many bytes of parameters");
    return emulator::launch(*config, [=] { kernel(arguments...); });
}

const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaDriverGetVersion(int *version);
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaGetDevice(int *device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceSetLimit(int limit, size_t value);
cudaError_t cudaCtxResetPersistingL2Cache();
cudaError_t cudaDeviceSynchronize();
cudaError_t cudaDeviceGetAttribute(int *value, int attribute, int device);
cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned flags, void *status);
cudaError_t cudaMemGetInfo(size_t *unused, size_t *total);
cudaError_t cudaMemPoolGetAttribute(cudaMemPool_t pool, int attribute, void *value);
extern "C" cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags);
extern "C" cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamQuery(cudaStream_t stream);
extern "C" cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end);
cudaError_t cudaEventDestroy(cudaEvent_t event);
extern "C" cudaError_t cudaMalloc(void **memory, size_t bytes);
extern "C" cudaError_t cudaFree(void *memory);
cudaError_t cudaHostAlloc(void **memory, size_t bytes, unsigned flags);
cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const cudaMemPoolProps *properties);
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, int attribute, void *value);
cudaError_t cudaMallocFromPoolAsync(void **memory, size_t bytes, cudaMemPool_t, cudaStream_t);
cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream);
cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind, cudaStream_t);

void __syncthreads();
long long clock64();

template <class T> T __shfl_sync(unsigned mask, T value, int lane) {
    return emulator::shuffle(mask, value, lane % 32);
}

template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned distance) {
    const unsigned lane = threadIdx.x % 32;
    return emulator::shuffle(mask, value, lane >= distance ? lane - distance : lane);
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits) {
    return emulator::shuffle(mask, value, (threadIdx.x ^ bits) % 32);
}

inline void __syncwarp() {
    emulator::exchange(0, 0);
}

/* Every lower block has finished, so a wait would never end. */
inline void __nanosleep(unsigned) {
    emulator::fail("a block waits for something that no lower block has done");
}

template <class T> T atomicAdd(T *at, T value) {
    const T before = *at;
    *at += value;
    return before;
}

template <class T> T __ldg(const T *at) {
    return *at;
}

inline uint32_t __byte_perm(uint32_t low, uint32_t high, uint32_t selector) {
    uint32_t result = 0;
    for (int k = 0; k < 4; k++)
        result |= (uint32_t)(uint8_t)(((uint64_t)high << 32 | low) >> 8 * (selector >> 4 * k & 7))
                  << 8 * k;
    return result;
}

inline int __ffs(int bits) {
    return __builtin_ffs(bits);
}

inline uint32_t __umulhi(uint32_t a, uint32_t b) {
    return (uint32_t)((uint64_t)a * b >> 32);
}

inline uint64_t __umul64hi(uint64_t a, uint64_t b) {
    return (uint64_t)((unsigned __int128)a * b >> 64);
}

#define __float_as_int emulator::same_bits<int, float>
#define __uint_as_float emulator::same_bits<float, uint32_t>
#define __longlong_as_double emulator::same_bits<double, long long>

inline void sincospi(double x, double *sine, double *cosine) {
    sincos(M_PI * x, sine, cosine);
}

#pragma GCC visibility pop
#endif
