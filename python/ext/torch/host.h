/* PyTorch's tensors, settings and threads, in libopmark's terms. Nothing here needs the GIL. */
#ifndef PYTHON_TORCH_HOST_H
#define PYTHON_TORCH_HOST_H

#include "boxed.h"

/* Sets of dtypes have a bit for each om_dtype. */
enum {
    ANY_DTYPE = (1 << OM_DTYPE_COUNT) - 1,
    MODEL_FLOATS = 1 << OM_FLOAT16 | 1 << OM_BFLOAT16 | 1 << OM_FLOAT32,
    WIDE_FLOATS = 1 << OM_FLOAT32 | 1 << OM_FLOAT64,
    COMPLEX_FLOATS = 1 << OM_COMPLEX64 | 1 << OM_COMPLEX128,
};

typedef struct host_facts {
    const void *tensor_type, *parameter_type; /* in Python */
    /* The dtypes that PyTorch multiplies with instructions that we do not use. */
    unsigned faster_products;
    bool has_mkl; /* it decides the strides of Fourier transforms */
} host_facts;

extern host_facts host;

/* None, or a tensor that is undefined. */
bool host_is_absent(const aten_value *value);

/* Describes an ordinary CPU tensor that has elements and one of these dtypes. That rules out
 * subclasses, named axes, and tensors that are lazily negated, conjugated or zero. */
bool host_view(const aten_value *value, unsigned dtypes, om_tensor *tensor, bool writable);

/* A quick test, which holds only for ordinary tensors. */
bool host_is_contiguous(const aten_value *value);

/* A tensor on the heap, with the dtype, shape and strides of `tensor`, whose `data` is then set.
 * Null on failure. */
torch_tensor *host_allocate(om_tensor *tensor);

/* From PyTorch's number for it. The result is OM_DTYPE_COUNT if we have no such dtype. */
om_dtype host_dtype(int64_t number);

bool host_needs_derivative(const aten_value *args, int count);

/* Whether a call that arrives above autograd, with these dispatch keys, can go straight to a
 * kernel: no derivative is wanted, and no mode or transform waits below. */
bool host_is_unobserved(uint64_t keys, const aten_value *args, int count);

/* Whether PyTorch's products should beat ours, through instructions that we do not use. */
bool host_multiplies_faster(om_dtype dtype);

/* torch.get_num_threads(), which may differ from thread to thread. */
int host_threads(void);

/* Runs the calling thread's libopmark calls on PyTorch's threads, until om_set_team(NULL). */
void host_lend_threads(int threads);

#endif
