/* What the CUDA peers share. They work on the default stream, as the stopwatch does. */
#ifndef BACKENDS_CUDA_PEER_CUH
#define BACKENDS_CUDA_PEER_CUH

#include <cuda_runtime.h>
#include <jansson.h>
#include <string.h>

extern "C" {
#include "backend.h"
}

constexpr int THREADS = 256;

inline bool succeeded(backend_call *call, cudaError_t error) {
    return error == cudaSuccess || BACKEND_REFUSE(call, "CUDA: %s", cudaGetErrorString(error));
}

inline const json_t *param(const backend_call *call, const char *name) {
    return json_object_get(call->params, name);
}

inline int64_t elements_of(const om_tensor &tensor, int first_axis = 0) {
    int64_t count = 1;
    for (int axis = first_axis; axis < tensor.rank; axis++)
        count *= tensor.shape[axis];
    return count;
}

template <class... Parameters, class... Arguments>
bool launch(backend_call *call, void (*kernel)(Parameters...), int64_t threads,
            Arguments... arguments) {
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3((unsigned)(threads / THREADS + 1));
    config.blockDim = dim3(THREADS);
    return succeeded(call, cudaLaunchKernelEx(&config, kernel, arguments...));
}

#define CUDA_PEER(start, ops) \
    extern "C" OM_API const backend module_backend = {start, ops, GPU_ONLY}

#endif
