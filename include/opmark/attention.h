/* Fused attention on the CPU. */
#ifndef OPMARK_ATTENTION_H
#define OPMARK_ATTENTION_H

#include <opmark/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct om_attention_options {
    bool causal;    /* query i sees only the keys j <= i, as in PyTorch */
    bool has_scale; /* if not, the scale is 1 / sqrt(E) */
    double scale;
    int max_threads; /* 0 means no limit */
} om_attention_options;

/* out = softmax(scale * query key^T + mask) value, without storing the scores.
 *
 *     query [..., H, L, E]    key [..., G, S, E]    value [..., G, S, F]    out [..., H, L, F]
 *
 * G divides H, and each key head serves H / G neighbouring query heads. The strides are free. These
 * four have one dtype: float32, bfloat16 or float16. The arithmetic is in float32. The batch axes
 * of `key` and `value` may broadcast to the query's.
 *
 * `mask` may be null, and broadcasts to [..., H, L, S]. A bool mask is true where a key takes part.
 * A mask of float32 or of the query's dtype is added. A query that sees no key gives zeros.
 *
 * `logsumexp` may be null. It is float32 [..., H, L], and receives what a backward pass needs:
 * the log of the sum of exp(score) for each query, or 0 if it sees no key.
 *
 * `options` may be null. */
OM_API om_status om_scaled_dot_product_attention(const om_tensor *out, const om_tensor *logsumexp,
                                                 const om_tensor *query, const om_tensor *key,
                                                 const om_tensor *value, const om_tensor *mask,
                                                 const om_attention_options *options);

#ifdef __cplusplus
}
#endif
#endif
