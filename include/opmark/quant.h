/* Per-tensor quantization, and comparisons of quantized tensors.
 *
 * A quantized tensor is a tensor of codes, of dtype OM_UINT8, OM_INT8 or OM_INT32 (known elsewhere
 * as quint8, qint8 and qint32), and an om_quantization. Every tensor may have any strides; an
 * output may overlap neither itself nor an input. A call that fails has written nothing. */
#ifndef OPMARK_QUANT_H
#define OPMARK_QUANT_H

#include <opmark/core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Code q stands for float32(q - zero_point) * scale, where the subtraction is exact. */
typedef struct om_quantization {
    float scale;        /* positive and finite */
    int32_t zero_point; /* within the range of the codes' dtype */
} om_quantization;

typedef enum om_comparison { OM_EQ, OM_NE, OM_LT, OM_GT, OM_LE, OM_GE } om_comparison;

/* The check that each function below makes, for a caller that keeps parameters to use later. */
OM_API om_status om_quantization_check(om_dtype codes, om_quantization quantization);

/* out = clamp(round(x / scale) + zero_point). `x`, of any real float dtype, is rounded to float32
 * and divided in float32. Ties round to even, and NaN gives the zero point. `out` has x's shape. */
OM_API om_status om_quantize(const om_tensor *x, om_quantization quantization,
                             const om_tensor *out);

/* Writes the values that `codes` stand for to `out`, which is OM_FLOAT32 and of the same shape. */
OM_API om_status om_dequantize(const om_tensor *codes, om_quantization quantization,
                               const om_tensor *out);

/* Compares the float32 values that `a` and `b` stand for, with `a` on the left. Their dtypes may
 * differ. `out` is OM_BOOL, of the shape that om_qcompare_shape gives. */
OM_API om_status om_qcompare(om_comparison comparison, const om_tensor *a,
                             om_quantization a_quantization, const om_tensor *b,
                             om_quantization b_quantization, const om_tensor *out);

/* The same against a real value, not a code. With NaN, only OM_NE holds. `out` has a's shape. */
OM_API om_status om_qcompare_scalar(om_comparison comparison, const om_tensor *a,
                                    om_quantization a_quantization, float b, const om_tensor *out);

/* The shape to which `a` and `b` broadcast by NumPy's rules. Its rank is the greater of theirs. */
OM_API om_status om_qcompare_shape(const om_tensor *a, const om_tensor *b, int *rank,
                                   int64_t *shape);

#ifdef __cplusplus
}
#endif
#endif
