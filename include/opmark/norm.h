/* Softmax and normalization on the CPU. `out` and `x` have one shape, free strides, and one dtype:
 * float32, bfloat16 or float16. The arithmetic is in float32. `options` may be null. */
#ifndef OPMARK_NORM_H
#define OPMARK_NORM_H

#include <opmark/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct om_softmax_options {
    int max_threads; /* 0 means no limit */
} om_softmax_options;

/* exp(x) / sum(exp(x)) along `axis`, and its logarithm. A negative axis counts from the end. */
OM_API om_status om_softmax(const om_tensor *out, const om_tensor *x, int axis,
                            const om_softmax_options *options);
OM_API om_status om_log_softmax(const om_tensor *out, const om_tensor *x, int axis,
                                const om_softmax_options *options);

typedef struct om_norm_options {
    int axis_count;  /* how many of the last axes are normalized; 0 means 1 */
    int max_threads; /* 0 means no limit */
} om_norm_options;

/* out = (x - mean) * rstd * weight + bias, where rstd = 1 / sqrt(variance + eps).
 *
 * `weight` and `bias` have the shape of the normalized axes. `mean` and `rstd` have the shape of
 * `x`, with a length of 1 on those axes. Each of the four may be null, and has the dtype of `x` or
 * float32. `weight` and `bias` need not be aligned. */
OM_API om_status om_layer_norm(const om_tensor *out, const om_tensor *mean, const om_tensor *rstd,
                               const om_tensor *x, const om_tensor *weight, const om_tensor *bias,
                               double eps, const om_norm_options *options);

/* out = x * rstd * weight, where rstd = 1 / sqrt(mean(x^2) + eps). The rest is as above. */
OM_API om_status om_rms_norm(const om_tensor *out, const om_tensor *rstd, const om_tensor *x,
                             const om_tensor *weight, double eps, const om_norm_options *options);

#ifdef __cplusplus
}
#endif
#endif
