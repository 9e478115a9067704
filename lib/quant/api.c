/* The public functions. Each checks its arguments, chooses a kernel (method.c) and runs it
 * (run.c), or passes the call to the GPU. */
#include <opmark/quant.h>

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "core/arith.h"
#include "core/cuda.h"
#include "core/dispatch.h"
#include "core/dtype.h"
#include "core/status.h"
#include "core/tensor.h"
#include "quant/method.h"
#include "quant/problem.h"
#include "quant/run.h"
#include "quant/small.h"

OM_DISPATCH_TABLE(quant_compare_kernels, om_quant_compare_kernels);
OM_DISPATCH_TABLE(quant_interval_kernels, om_quant_interval_kernels);
OM_DISPATCH_TABLE(quant_convert_kernels, om_quant_convert_kernels);

/* Building a quant_lookup takes about as long as it saves on this many elements. */
enum { ELEMENTS_WORTH_LOOKUP = 1 << 13 };

/* `owner` is the start of each message, such as "b's ". */
static inline om_status check_quantization(om_dtype dtype, om_quantization quantization,
                                           const char *owner) {
    if (dtype != OM_UINT8 && dtype != OM_INT8 && dtype != OM_INT32)
        return OM_FAIL(OM_ERROR_DTYPE, "%scodes are %s; they must be uint8, int8 or int32", owner,
                       om_dtype_name(dtype));
    if (!(quantization.scale > 0 && quantization.scale <= FLT_MAX))
        return OM_FAIL(OM_ERROR_ARGUMENT, "%sscale is %g; it must be positive and finite", owner,
                       quantization.scale);
    const int64_t lowest = quant_lowest_code(dtype), highest = quant_highest_code(dtype);
    if (quantization.zero_point < lowest || quantization.zero_point > highest)
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%szero_point is %" PRId32 "; for %s it must be from %" PRId64
                       " to %" PRId64,
                       owner, quantization.zero_point, om_dtype_name(dtype), lowest, highest);
    return OM_OK;
}

om_status om_quantization_check(om_dtype codes, om_quantization quantization) {
    return check_quantization(codes, quantization, "");
}

static om_status check_out_dtype(const om_tensor *out, om_dtype dtype) {
    if (out->dtype == dtype)
        return OM_OK;
    return OM_FAIL(OM_ERROR_DTYPE, "out is %s; it must be %s", om_dtype_name(out->dtype),
                   om_dtype_name(dtype));
}

/* One input, and an output of its shape. */
static om_status check_unary(const om_tensor *in, const char *name, const om_tensor *out,
                             int64_t *elements) {
    om_extent read, written;
    OM_TRY(om_check_input(in, name, &read));
    OM_TRY(om_check_output(out, "out", &written));
    OM_TRY(om_check_same_device(out, "out", in, name));
    OM_TRY(om_check_shape(out, "out", in->rank, in->shape));
    *elements = written.elements;
    return om_check_disjoint(&written, "out", &read, name);
}

static om_status check_comparison(om_comparison comparison, const om_tensor *out) {
    if ((unsigned)comparison > OM_GE)
        return OM_FAIL(OM_ERROR_ARGUMENT, "%d is not a comparison", (int)comparison);
    return check_out_dtype(out, OM_BOOL);
}

static om_status broadcast(const om_tensor *a, const om_tensor *b, int *rank, int64_t *shape) {
    const int axes = *rank = (int)om_max(a->rank, b->rank);
    for (int back = 1; back <= axes; back++) {
        const int64_t a_length = back <= a->rank ? a->shape[a->rank - back] : 1;
        const int64_t b_length = back <= b->rank ? b->shape[b->rank - back] : 1;
        if (a_length != b_length && a_length != 1 && b_length != 1)
            return OM_FAIL(OM_ERROR_SHAPE, "the shapes %s and %s do not broadcast",
                           om_format_shape(a->rank, a->shape).text,
                           om_format_shape(b->rank, b->shape).text);
        shape[axes - back] = a_length == 1 ? b_length : a_length;
    }
    return OM_OK;
}

/* Two inputs, and an output of the shape that they broadcast to. */
static om_status check_binary(const om_tensor *a, const om_tensor *b, const om_tensor *out,
                              int64_t *elements) {
    om_extent a_extent, b_extent, written;
    int64_t shape[OM_MAX_RANK];
    int rank;
    OM_TRY(om_check_input(a, "a", &a_extent));
    OM_TRY(om_check_input(b, "b", &b_extent));
    OM_TRY(om_check_output(out, "out", &written));
    OM_TRY(om_check_same_device(b, "b", a, "a"));
    OM_TRY(om_check_same_device(out, "out", a, "a"));
    OM_TRY(broadcast(a, b, &rank, shape));
    OM_TRY(om_check_shape(out, "out", rank, shape));
    *elements = written.elements;
    OM_TRY(om_check_disjoint(&written, "out", &a_extent, "a"));
    return om_check_disjoint(&written, "out", &b_extent, "b");
}

om_status om_qcompare_shape(const om_tensor *a, const om_tensor *b, int *rank, int64_t *shape) {
    om_extent extent;
    OM_TRY(om_check_layout(a, "a", &extent));
    OM_TRY(om_check_layout(b, "b", &extent));
    if (!rank || !shape)
        return OM_FAIL(OM_ERROR_ARGUMENT, "rank or shape is null");
    return broadcast(a, b, rank, shape);
}

/* `b` may be null. */
static om_status run_on_gpu(quant_problem *problem, const om_tensor *out, const om_tensor *a,
                            const om_tensor *b) {
    problem->dtypes[QUANT_OUT] = out->dtype;
    problem->dtypes[QUANT_A] = a->dtype;
    problem->dtypes[QUANT_B] = b ? b->dtype : a->dtype;
    om_quant_loop_init(&problem->loop, out, a, b);
    return OM_CUDA_CALL(om_cuda_quant, out->device.index, problem);
}

om_status om_quantize(const om_tensor *x, om_quantization quantization, const om_tensor *out) {
    int64_t elements;
    om_isa isa;
    OM_TRY(check_unary(x, "x", out, &elements));
    if (!om_dtype_is_float(x->dtype))
        return OM_FAIL(OM_ERROR_DTYPE, "x is %s; it must be of a real float type",
                       om_dtype_name(x->dtype));
    OM_TRY(check_quantization(out->dtype, quantization, ""));
    OM_TRY(om_get_isa(&isa));
    if (elements == 0)
        return om_use_method("empty");
    if (om_on_gpu(out))
        return run_on_gpu(
            &(quant_problem){.op = QUANT_QUANTIZE, .codings[QUANT_OUT] = quantization}, out, x,
            NULL);
    const quant_convert_kernels *kernels = om_quant_convert_kernels[isa];
    /* Within these bounds on the scale, the remainder in the kernel's divide_by_fma cannot
     * underflow for any quotient that affects a code. */
    const float scale = quantization.scale;
    const quant_parameters parameters = {.a = quant_coding_of((quant_operand){out, quantization}),
                                         .inverse =
                                             scale > 0x1p-60f && scale < 0x1p60f ? 1 / scale : NAN};
    quant_kernel *kernel = (quant_has_words(out) ? kernels->to_words : kernels->to_bytes)[x->dtype];
    return om_quant_run(&(quant_call){isa, QUANT_KIND_QUANTIZE, kernel, &parameters}, out, x, NULL);
}

om_status om_dequantize(const om_tensor *codes, om_quantization quantization,
                        const om_tensor *out) {
    int64_t elements;
    om_isa isa;
    OM_TRY(check_unary(codes, "codes", out, &elements));
    OM_TRY(check_quantization(codes->dtype, quantization, ""));
    OM_TRY(check_out_dtype(out, OM_FLOAT32));
    OM_TRY(om_get_isa(&isa));
    if (elements == 0)
        return om_use_method("empty");
    if (om_on_gpu(out))
        return run_on_gpu(
            &(quant_problem){.op = QUANT_DEQUANTIZE, .codings[QUANT_A] = quantization}, out, codes,
            NULL);
    const quant_convert_kernels *kernels = om_quant_convert_kernels[isa];
    const quant_parameters parameters = {.a =
                                             quant_coding_of((quant_operand){codes, quantization})};
    quant_kernel *kernel = quant_has_words(codes) ? kernels->from_words : kernels->from_bytes;
    return om_quant_run(&(quant_call){isa, QUANT_KIND_DEQUANTIZE, kernel, &parameters}, out, codes,
                        NULL);
}

/* `small` is the number of elements if small.h accepted the tensors, and otherwise 0. */
__attribute__((always_inline)) static inline om_status
run_comparison(const quant_call *call, const om_tensor *out, const om_tensor *a, const om_tensor *b,
               int64_t small) {
    return small ? quant_run_small(call, out, a, b, small) : om_quant_run(call, out, a, b);
}

static inline om_status compare_with_scalar(om_isa isa, om_comparison comparison, quant_operand a,
                                            float b, const om_tensor *out, int64_t small) {
    const quant_interval_kernels *kernels = om_quant_interval_kernels[isa];
    quant_parameters parameters;
    om_quant_choose_interval(comparison, a, b, &parameters);
    quant_kernel *kernel = quant_has_words(a.codes) ? kernels->words : kernels->bytes;
    return run_comparison(&(quant_call){isa, QUANT_KIND_INTERVAL, kernel, &parameters}, out,
                          a.codes, NULL, small);
}

om_status om_qcompare_scalar(om_comparison comparison, const om_tensor *a,
                             om_quantization a_quantization, float b, const om_tensor *out) {
    int64_t elements = quant_small_output(out);
    const bool small = elements && quant_small_input(a, out, elements);
    om_isa isa;
    if (!small)
        OM_TRY(check_unary(a, "a", out, &elements));
    OM_TRY(check_quantization(a->dtype, a_quantization, "a's "));
    OM_TRY(check_comparison(comparison, out));
    OM_TRY(om_get_isa(&isa));
    if (elements == 0)
        return om_use_method("empty");
    if (om_on_gpu(out))
        return run_on_gpu(&(quant_problem){.op = QUANT_COMPARE,
                                           .comparison = comparison,
                                           .codings[QUANT_A] = a_quantization,
                                           .scalar = b},
                          out, a, NULL);
    return compare_with_scalar(isa, comparison, (quant_operand){a, a_quantization}, b, out,
                               small ? elements : 0);
}

static float first_value(quant_operand operand) {
    const om_tensor *codes = operand.codes;
    const int64_t code = codes->dtype == OM_INT32  ? *(const int32_t *)codes->data
                         : codes->dtype == OM_INT8 ? (int64_t) * (const int8_t *)codes->data
                                                   : *(const uint8_t *)codes->data;
    return quant_value(code, operand.quantization.zero_point, operand.quantization.scale);
}

/* Chooses the kernel for two tensors, and runs it. */
static om_status compare_tensors(om_isa isa, om_comparison comparison, quant_operand a,
                                 quant_operand b, const om_tensor *out, int64_t elements,
                                 bool small) {
    const quant_compare_kernels *kernels = om_quant_compare_kernels[isa];
    const bool try_lookup = kernels->lookup_pays && elements >= ELEMENTS_WORTH_LOOKUP;
    quant_parameters parameters;
    const quant_choice choice = om_quant_choose_method(comparison, a, b, try_lookup, &parameters);
    const quant_call call = {.isa = isa,
                             .kind = choice.method == QUANT_SAME_BYTES     ? QUANT_KIND_CODES
                                     : choice.method == QUANT_LOOKUP_BYTES ? QUANT_KIND_LOOKUP
                                                                           : QUANT_KIND_FLOATS,
                             .kernel = choice.equal ? kernels->methods[choice.method].equal
                                                    : kernels->methods[choice.method].less,
                             .parameters = &parameters};
    return run_comparison(&call, out, choice.a, choice.b, small ? elements : 0);
}

om_status om_qcompare(om_comparison comparison, const om_tensor *a, om_quantization a_quantization,
                      const om_tensor *b, om_quantization b_quantization, const om_tensor *out) {
    static const om_comparison mirrored[] = {OM_EQ, OM_NE, OM_GT, OM_LT, OM_GE, OM_LE};
    int64_t elements = quant_small_output(out);
    const bool small =
        elements && quant_small_input(a, out, elements) && quant_small_input(b, out, elements);
    om_isa isa;
    if (!small)
        OM_TRY(check_binary(a, b, out, &elements));
    OM_TRY(check_quantization(a->dtype, a_quantization, "a's "));
    OM_TRY(check_quantization(b->dtype, b_quantization, "b's "));
    OM_TRY(check_comparison(comparison, out));
    OM_TRY(om_get_isa(&isa));
    if (elements == 0)
        return om_use_method("empty");
    if (om_on_gpu(out))
        return run_on_gpu(&(quant_problem){.op = QUANT_COMPARE,
                                           .comparison = comparison,
                                           .codings = {[QUANT_A] = a_quantization, b_quantization}},
                          out, a, b);
    const quant_operand left = {a, a_quantization}, right = {b, b_quantization};
    /* A tensor of one element is a scalar, for which there are faster kernels. */
    if (!small && om_tensor_elements(b) == 1)
        return compare_with_scalar(isa, comparison, left, first_value(right), out, 0);
    if (!small && om_tensor_elements(a) == 1)
        return compare_with_scalar(isa, mirrored[comparison], right, first_value(left), out, 0);
    return compare_tensors(isa, comparison, left, right, out, elements, small);
}
