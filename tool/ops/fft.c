/* The N-dimensional Fourier transforms, as scipy.fft defines them. dtype and shape are the input's.
 */
#include <inttypes.h>
#include <math.h>

#include "model/case.h"
#include "model/elements.h"
#include "model/values.h"
#include "model/variant_list.h"
#include "verify/fft/projection.h"

#define FFT_PARAMS(...)                                                           \
    {"dtype", PARAM_DTYPE, __VA_ARGS__}, {"shape", PARAM_SHAPE}, STRIDES_PARAM,   \
        {"axes", PARAM_INTS, .optional = true, .keyword = true},                  \
        {"norm", PARAM_CHOICE, "backward", NAMES("backward", "ortho", "forward"), \
         .keyword = true},                                                        \
    {                                                                             \
        "data", PARAM_CHOICE, "positive", NAMES("positive", "signed")             \
    }

static const param_def any_params[] = {
    FFT_PARAMS("complex64", NAMES("complex64", "complex128", "float32", "float64")),
    OUT_PARAM,
    {0},
};
static const param_def real_params[] = {
    FFT_PARAMS("float32", NAMES("float32", "float64")),
    OUT_PARAM,
    {0},
};
static const param_def half_params[] = {
    FFT_PARAMS("complex64", NAMES("complex64", "complex128")),
    {"odd", PARAM_BOOL, "false"},
    OUT_PARAM,
    {0},
};

static const int FORWARD = -1, INVERSE = 1;

static bool is_single(om_dtype dtype) {
    return dtype == OM_FLOAT32 || dtype == OM_COMPLEX64;
}

static bool is_real(om_dtype dtype) {
    return dtype == OM_FLOAT32 || dtype == OM_FLOAT64;
}

/* L, the product of the signal's lengths. */
static double points_of(const transform *is) {
    double points = 1;
    for (int axis = 0; axis < is->input->rank; axis++)
        points *= is->lengths[axis] ? (double)is->lengths[axis] : 1;
    return points;
}

static transform transform_of(const bench_case *c) {
    int64_t axes[OM_MAX_RANK];
    const int count = case_ints(c, "axes", axes), last = (int)axes[count - 1];
    transform is = {&c->inputs[0].view, &c->outputs[0].view, .sign = *(const int *)c->op->variant,
                    .half_axis = c->op->params == half_params ? last : -1};
    for (int k = 0; k < count; k++)
        is.lengths[axes[k]] = is.input->shape[axes[k]];
    if (is.half_axis >= 0)
        is.lengths[last] = 2 * (is.lengths[last] - 1) + case_bool(c, "odd");
    const bool divides = case_is(c, "norm", is.sign == INVERSE ? "backward" : "forward");
    is.scale = case_is(c, "norm", "ortho") ? 1 / sqrtl(points_of(&is))
               : divides                   ? 1 / (long double)points_of(&is)
                                           : 1;
    return is;
}

static bool normalise_axes(bench_case *c, int64_t *axes, int *count, fault *why) {
    const om_tensor *input = &c->inputs[0].view;
    for (int axis = 0; axis < input->rank; axis++)
        axes[axis] = axis;
    *count = case_has(c, "axes") ? case_ints(c, "axes", axes) : input->rank;
    if (*count == 0)
        return REFUSE(why, "there is no axis to transform");
    if (!case_put_axes(c, "axes", axes, *count, input->rank, why))
        return false;
    for (int k = 0; k < *count; k++) {
        const bool halved = c->op->params == half_params && k == *count - 1;
        if (input->shape[axes[k]] <= (halved && !case_bool(c, "odd")))
            return REFUSE(why, "along axis %" PRId64 " the signal has length 0", axes[k]);
    }
    return true;
}

/* Each axis other than the last one listed is transformed alone, and is added to the list or taken
 * from it. The latter keeps the output's shape, so ignoring it gives a wrong answer, not an error.
 */
static void add_variants(const bench_case *c, variant_list *list) {
    const om_tensor *input = &c->inputs[0].view;
    int64_t axes[OM_MAX_RANK];
    const int count = case_ints(c, "axes", axes);
    variants_set_base(list, "data=signed");
    for (int axis = 0; axis < input->rank; axis++) {
        if (axis == axes[count - 1] || input->shape[axis] < 2)
            continue;
        int64_t others[OM_MAX_RANK + 1] = {axis};
        int kept = 0;
        for (int k = 0; k < count; k++)
            if (axes[k] != axis)
                others[++kept] = axes[k];
        const bool listed = kept < count;
        variants_add(list, "axes=%s", text_of_ints(others + listed, kept + !listed, ',').text);
        variants_add(list, "axes=%d", axis);
    }
}

static bool describe(bench_case *c, fault *why) {
    const om_dtype dtype = case_dtype(c, "dtype");
    int64_t axes[OM_MAX_RANK], shape[OM_MAX_RANK];
    int count;
    if (!case_add_strided_input(c, dtype, why) || !normalise_axes(c, axes, &count, why))
        return false;
    case_list_variants(c);
    const transform is = transform_of(c);
    const int rank = case_ints(c, "shape", shape), last = (int)axes[count - 1];
    shape[last] = is.lengths[last];
    double signal_elements = 1;
    for (int axis = 0; axis < rank; axis++)
        signal_elements *= (double)shape[axis];
    if (c->op->params == real_params)
        shape[last] = shape[last] / 2 + 1;
    const bool gives_reals = is.half_axis >= 0;
    const om_dtype outputs[2][2] = {{OM_COMPLEX128, OM_COMPLEX64}, {OM_FLOAT64, OM_FLOAT32}};
    if (!case_add_output(c, outputs[gives_reals][is_single(dtype)], rank, shape, why))
        return false;
    c->elements = (int64_t)signal_elements;
    c->flops = (gives_reals || is_real(dtype) ? 2.5 : 5) * signal_elements * log2(points_of(&is));
    c->check_bytes = c->elements ? projection_bytes(&is) : 0;
    if (gives_reals)
        c->note = text_short("length %" PRId64, is.lengths[last]);
    return true;
}

static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    case_tensor reals = c->inputs[input];
    const int parts = is_real(reals.view.dtype) ? 1 : 2;
    reals.view.dtype = is_single(reals.view.dtype) ? OM_FLOAT32 : OM_FLOAT64;
    fill_uniform(&reals, parts * first, parts * count, seed,
                 case_is(c, "data", "signed") ? -0.5 : 0);
}

/* A sound transform errs by a few roundings. The rest of the tolerance is for the projection, which
 * can be several times the error where the last axis is short. */
static void check(const bench_case *c, readback *outputs, verdict *result) {
    if (c->elements == 0)
        return;
    const transform is = transform_of(c);
    const double roundoff = roundoff_of(is_single(is.input->dtype) ? OM_FLOAT32 : OM_FLOAT64);
    const double tolerance = roundoff * (32 + 4 * log2(points_of(&is)));
    const double error = projection_error(&is, outputs, result->memo++);
    /* The first check's weights and inputs are the same for all backends. */
    if (result->memo == 1 || !(error <= tolerance))
        result->error = error;
    if (isnan(error))
        verdict_fail(result, "the output holds NaN or infinity");
    else if (error > tolerance)
        verdict_fail(result, "the relative L2 error is %.2g, but must be within %.2g", error,
                     tolerance);
}

#define FFT_FUNCTIONS \
    .describe = describe, .fill = fill, .check = check, .add_variants = add_variants

const op_def fft_ops[] = {
    {"fftn", "The Fourier transform; of a real input, both halves", any_params, &FORWARD,
     FFT_FUNCTIONS},
    {"ifftn", "The inverse Fourier transform", any_params, &INVERSE, FFT_FUNCTIONS},
    {"rfftn", "Real values to half a spectrum", real_params, &FORWARD, FFT_FUNCTIONS},
    {"irfftn", "n bins of half a spectrum to 2(n - 1) real values, or one more if odd", half_params,
     &INVERSE, FFT_FUNCTIONS},
    {0},
};
