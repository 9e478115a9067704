/* Max pooling on the CPU. */
#ifndef OPMARK_POOLING_H
#define OPMARK_POOLING_H

#include <opmark/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each pair is for the height and then the width. */
typedef struct om_pool2d_options {
    int64_t kernel_size[2];
    int64_t stride[2];   /* 0 means the kernel's size */
    int64_t padding[2];  /* at most half of the kernel's size */
    int64_t dilation[2]; /* 0 means 1 */
    bool ceil_mode;      /* also count a last window that reaches past the padding */
    int max_threads;     /* 0 means no limit */
} om_pool2d_options;

/* Writes the `x->rank` lengths of the output. */
OM_API om_status om_max_pool2d_shape(int64_t *shape, const om_tensor *x,
                                     const om_pool2d_options *options);

/* The maximum of each window of the last two axes of `x`, which is float32, bfloat16 or float16.
 * A window with a NaN gives NaN. The strides are free, so channels may come first or last.
 *
 * `indices` may be null. It is int64 with the shape of `out`, and receives the place of each
 * maximum as row * width + column: the first of equal maxima, or else the last NaN. */
OM_API om_status om_max_pool2d(const om_tensor *out, const om_tensor *indices, const om_tensor *x,
                               const om_pool2d_options *options);

#ifdef __cplusplus
}
#endif
#endif
