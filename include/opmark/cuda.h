/* Running on an NVIDIA GPU. This header needs no CUDA toolkit.
 *
 * Every operator takes tensors whose `device` is {OM_DEVICE_CUDA, index}; those of one call share a
 * device. The call checks its arguments, queues its work on the calling thread's stream, and
 * returns without waiting. The thread's current CUDA device stays as it was.
 *
 * The kernels are in libopmark_cuda.so, which is loaded on first use. Without it, a driver or a
 * GPU, these functions and those calls give OM_ERROR_DEVICE and say what is missing. */
#ifndef OPMARK_CUDA_H
#define OPMARK_CUDA_H

#include <opmark/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Leaves `*count` 0 on failure. */
OM_API om_status om_cuda_device_count(int *count);

/* The cudaStream_t of the calling thread's later calls. It starts as null, the default stream. */
OM_API void om_cuda_set_stream(void *stream);
OM_API void *om_cuda_get_stream(void);

/* Makes the stream `later` wait for the work now queued on `earlier`. The caller does not wait.
 * With OM_CUDA_ALL_STREAMS as `earlier`, that includes streams that have since been destroyed. */
#define OM_CUDA_ALL_STREAMS ((void *)3)
OM_API om_status om_cuda_order_streams(int device, void *later, void *earlier);

/* Waits for all work on a device. Reports a kernel that failed and, once, an invalid value that a
 * sampler met in a tensor: only the GPU can see those without the call having to wait. */
OM_API om_status om_cuda_synchronize(int device);

/* Memory, in the order of the calling thread's stream. Any other device memory serves as well. */
OM_API om_status om_cuda_alloc(int device, size_t bytes, void **memory);
OM_API om_status om_cuda_free(int device, void *memory);
OM_API om_status om_cuda_clear(int device, void *memory, size_t bytes);
/* To or from the host. Returns when the copy is complete. */
OM_API om_status om_cuda_copy(int device, void *to, const void *from, size_t bytes);

#ifdef __cplusplus
}
#endif
#endif
