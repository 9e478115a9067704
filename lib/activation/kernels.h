/* What the front end asks of the kernels. */
#ifndef OM_ACTIVATION_KERNELS_H
#define OM_ACTIVATION_KERNELS_H

#include "core/floats.h"

typedef enum activation {
    ACTIVATION_GELU,
    ACTIVATION_GELU_TANH,
    ACTIVATION_SILU,
    ACTIVATION_TANH,
    ACTIVATION_SIGMOID,
    ACTIVATIONS
} activation;

/* How far ahead both tensors are prefetched. The CPU's own prefetcher stops at the end of each
 * page, and these loops are too long for it to see the next one coming. */
enum { ACTIVATION_PREFETCH_BYTES = 2048 };

/* `count` runs of `length` contiguous elements. The steps from run to run are in bytes. */
typedef struct activation_runs {
    char *out;
    const char *x;
    int64_t length, count;
    int64_t out_step, x_step;
} activation_runs;

typedef void activation_kernel(const activation_runs *runs);

typedef struct activation_kernels {
    activation_kernel *apply[ACTIVATIONS][OM_FLOAT_TYPES];
} activation_kernels;

#endif
