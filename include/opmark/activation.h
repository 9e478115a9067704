/* Activation functions on the CPU. `out` and `x` have one shape, free strides, and one dtype:
 * float32, bfloat16 or float16. The arithmetic is in float32. `out` may be `x` itself, and
 * `options` may be null. */
#ifndef OPMARK_ACTIVATION_H
#define OPMARK_ACTIVATION_H

#include <opmark/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct om_activation_options {
    int max_threads; /* 0 means no limit */
} om_activation_options;

/* x (1 + erf(x / sqrt(2))) / 2 */
OM_API om_status om_gelu(const om_tensor *out, const om_tensor *x,
                         const om_activation_options *options);
/* x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2 */
OM_API om_status om_gelu_tanh(const om_tensor *out, const om_tensor *x,
                              const om_activation_options *options);
/* x / (1 + exp(-x)) */
OM_API om_status om_silu(const om_tensor *out, const om_tensor *x,
                         const om_activation_options *options);
OM_API om_status om_tanh(const om_tensor *out, const om_tensor *x,
                         const om_activation_options *options);
/* 1 / (1 + exp(-x)) */
OM_API om_status om_sigmoid(const om_tensor *out, const om_tensor *x,
                            const om_activation_options *options);

#ifdef __cplusplus
}
#endif
#endif
