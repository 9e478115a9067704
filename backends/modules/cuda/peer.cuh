/* What the CUDA peers share. They work on the default stream, which is the one that is timed. */
#ifndef BACKENDS_CUDA_PEER_CUH
#define BACKENDS_CUDA_PEER_CUH

#include <cuda_runtime.h>

#include "backend.h"

constexpr int THREADS = 256;

inline om_plugin_result result_of(om_plugin_call *call, cudaError_t error) {
    return error == cudaSuccess ? OM_PLUGIN_OK
                                : BACKEND_FAIL(call, "CUDA: %s", cudaGetErrorString(error));
}

inline om_plugin_result select_device(om_plugin_start *start) {
    const cudaError_t error = cudaSetDevice(start->device.index);
    if (error != cudaSuccess)
        snprintf(start->text, sizeof start->text, "CUDA: %s", cudaGetErrorString(error));
    return error == cudaSuccess ? OM_PLUGIN_OK : OM_PLUGIN_FAILED;
}

inline int64_t elements_of(const om_tensor &tensor, int first_axis = 0) {
    int64_t count = 1;
    for (int axis = first_axis; axis < tensor.rank; axis++)
        count *= tensor.shape[axis];
    return count;
}

template <class... Parameters, class... Arguments>
om_plugin_result launch(om_plugin_call *call, void (*kernel)(Parameters...), int64_t threads,
                        Arguments... arguments) {
    cudaLaunchConfig_t config = {};
    config.gridDim = dim3((unsigned)(threads / THREADS + 1));
    config.blockDim = dim3(THREADS);
    return result_of(call, cudaLaunchKernelEx(&config, kernel, arguments...));
}

#endif
