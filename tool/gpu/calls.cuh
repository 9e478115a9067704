/* Launching kernels, and CUDA's errors as text. */
#ifndef TOOL_GPU_CALLS_CUH
#define TOOL_GPU_CALLS_CUH

#include <cuda_runtime.h>
#include <stdint.h>
#include <stdio.h>

constexpr int THREADS = 256;

template <class... Parameters, class... Arguments>
cudaError_t launch(void (*kernel)(Parameters...), size_t blocks, unsigned threads,
                   Arguments... arguments) {
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3((unsigned)blocks);
    config.blockDim = dim3(threads);
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

inline const char *explain(cudaError_t error) {
    static char text[256];
    if (error == cudaSuccess)
        return nullptr;
    cudaGetLastError();
    snprintf(text, sizeof text, "CUDA: %s", cudaGetErrorString(error));
    return text;
}

inline const char *explain(const char *failure) {
    return failure;
}

inline int own_gpu;

/* A framework can leave the thread on another GPU, or on none. */
inline cudaError_t return_to_own_gpu() {
    return cudaSetDevice(own_gpu);
}

#define TRY(call)                                \
    do {                                         \
        if (const char *failure = explain(call)) \
            return failure;                      \
    } while (0)

#endif
