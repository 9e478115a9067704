/* Tensor views, status codes, memory, threads and CPU dispatch: what every family shares. */
#ifndef OPMARK_CORE_H
#define OPMARK_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define OM_API __attribute__((visibility("default")))
#define OM_MAX_RANK 32
#define OM_MAX_THREADS 1024

OM_API const char *om_version(void);

typedef enum om_status {
    OM_OK = 0,
    OM_ERROR_ARGUMENT, /* a null pointer, or a parameter outside its range */
    OM_ERROR_DTYPE,
    OM_ERROR_SHAPE,
    OM_ERROR_OVERLAP, /* an output shares memory with an input or with itself */
    OM_ERROR_MEMORY,
    OM_ERROR_DEVICE,
} om_status;

/* Describes the calling thread's latest failure. Valid until that thread's next om_ call. */
OM_API const char *om_last_error(void);

typedef enum om_dtype {
    OM_BOOL, /* one byte, 0 or 1 */
    OM_INT8,
    OM_UINT8,
    OM_INT16,
    OM_UINT16,
    OM_INT32,
    OM_UINT32,
    OM_INT64,
    OM_UINT64,
    OM_FLOAT16,
    OM_BFLOAT16,
    OM_FLOAT32,
    OM_FLOAT64,
    OM_COMPLEX64,
    OM_COMPLEX128,
    OM_DTYPE_COUNT
} om_dtype;

/* Bytes per element, or 0 for a value that is not a dtype. */
OM_API size_t om_dtype_size(om_dtype dtype);
/* NumPy's name for the type, or "invalid" for a value that is not a dtype. */
OM_API const char *om_dtype_name(om_dtype dtype);

typedef enum om_device_kind { OM_DEVICE_CPU, OM_DEVICE_CUDA } om_device_kind;

typedef struct om_device {
    om_device_kind kind;
    int index;
} om_device;

/* A view of memory that the caller owns. `data` addresses element (0, ..., 0) and is aligned to the
 * element (to its real part, if complex). Strides count elements and may be negative or zero. */
typedef struct om_tensor {
    void *data;
    om_dtype dtype;
    om_device device;
    int rank;
    int64_t shape[OM_MAX_RANK];
    int64_t strides[OM_MAX_RANK];
} om_tensor;

/* Describes CPU memory; for GPU memory, set `device` afterwards. If `strides` is null, the tensor
 * is dense and row-major. */
OM_API om_status om_tensor_init(om_tensor *tensor, void *data, om_dtype dtype, int rank,
                                const int64_t *shape, const int64_t *strides);
OM_API int64_t om_tensor_elements(const om_tensor *tensor);

/* Memory aligned to a cache line, on huge pages when it is large. Null if memory has run out. */
OM_API void *om_alloc(size_t bytes);
OM_API void om_free(void *memory);

/* Threads that one call may use, from 1 to OM_MAX_THREADS. The default is OPMARK_NUM_THREADS, or
 * else the number of CPUs that the process may run on. No result depends on the count. */
OM_API om_status om_set_num_threads(int threads);
OM_API int om_get_num_threads(void);

typedef enum om_isa {
    OM_ISA_BASELINE,
    OM_ISA_AVX2,   /* x86-64-v3 */
    OM_ISA_AVX512, /* x86-64-v4 */
    OM_ISA_NEON,   /* any 64-bit Arm */
    OM_ISA_COUNT
} om_isa;

OM_API const char *om_isa_name(om_isa isa);
OM_API bool om_isa_supported(om_isa isa);
/* The instruction set in use: the best one, unless OPMARK_ISA or om_set_isa chose another. Fails,
 * as every operator then does, if OPMARK_ISA names one that this CPU cannot run. */
OM_API om_status om_get_isa(om_isa *isa);
OM_API om_status om_set_isa(om_isa isa);

/* Names the method that the calling thread's latest successful operator call used, such as "tiles"
 * or "cuda". A '+' joins methods that were used together. It is "" before the first call, and is
 * valid until that thread's next om_ call. The names are for diagnosis, and may change. */
OM_API const char *om_last_method(void);

#ifdef __cplusplus
}
#endif
#endif
