/* Matrix products on the CPU. */
#ifndef OPMARK_MATMUL_H
#define OPMARK_MATMUL_H

#include <opmark/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct om_matmul_options {
    int max_threads; /* 0 means no limit */
} om_matmul_options;

/* out[..., i, j] = the sum over k of a[..., i, k] * b[..., k, j], plus bias[..., i, j].
 *
 * `a` and `b` have two axes or more. Their leading axes broadcast to those of `out`, and `bias`,
 * which may be null, broadcasts to all of `out`. The strides are free, so a transposed operand is
 * only a view. All the tensors have one dtype: float32, bfloat16 or float16. Sums are kept in
 * float32 and rounded once. `options` may be null.
 *
 * `a`, `b` and `bias` need not be aligned, so weights can be used where a mapped file has them. */
OM_API om_status om_matmul(const om_tensor *out, const om_tensor *a, const om_tensor *b,
                           const om_tensor *bias, const om_matmul_options *options);

#ifdef __cplusplus
}
#endif
#endif
