/* The N-dimensional Fourier transforms, as scipy.fft defines them. */
#include <inttypes.h>
#include <math.h>

#include "model/case.h"
#include "model/elements.h"
#include "model/values.h"
#include "model/variant_list.h"
#include "sources/trace/aten_mapping.h"
#include "verify/fft/projection.h"

#define FFT_PARAMS(...)                                                                            \
    {"dtype", PARAM_DTYPE, __VA_ARGS__, .meaning = "The type of `x`"},                             \
        {"shape", PARAM_SHAPE, .meaning = "The shape of `x`"}, STRIDES_PARAM,                      \
        {"axes",          PARAM_INTS,        .optional = true,                                     \
         .keyword = true, .role = ROLE_AXES, .meaning = "The axes to transform; by default, all"}, \
        {"norm",                                                                                   \
         PARAM_CHOICE,                                                                             \
         "backward",                                                                               \
         NAMES("backward", "ortho", "forward"),                                                    \
         .keyword = true,                                                                          \
         .meaning = "Which direction divides by the number of points; with `ortho`, each divides " \
                    "by its root"},                                                                \
    {                                                                                              \
        "data", PARAM_CHOICE, "positive", NAMES("positive", "signed"),                             \
            .meaning = "Inputs lie in [0, 1), or in [-0.5, 0.5)"                                   \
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
    {"odd", PARAM_BOOL, "false",
     .meaning = "The last of the axes has 2n - 1 values in `out`, not 2n - 2"},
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

/* The product of the transformed lengths of the signal. */
static double points_of(const transform *is) {
    double points = 1;
    for (int axis = 0; axis < is->input->rank; axis++)
        points *= is->lengths[axis] ? (double)is->lengths[axis] : 1;
    return points;
}

static transform transform_of(const bench_case *c) {
    int64_t axes[OM_MAX_RANK];
    const int count = case_ints(c, "axes", axes), last = (int)axes[count - 1];
    transform is = {&c->inputs[0].view, &c->outputs[0].view, .sign = *(const int *)c->op->context,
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
    if (!case_add_shaped_input(c, "x", dtype, why) || !normalise_axes(c, axes, &count, why))
        return false;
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
    if (!case_add_tensor(c,
                         &(tensor_spec){"out", TENSOR_OUTPUT,
                                        outputs[gives_reals][is_single(dtype)], rank, shape},
                         why))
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

/* A sound transform errs by a few roundings. The rest of the tolerance allows for the random
 * projection, which can be several times the true error where the last axis is short. */
static void check(const bench_case *c, readback *outputs, verdict *result) {
    if (c->elements == 0)
        return;
    const transform is = transform_of(c);
    const double roundoff = roundoff_of(is_single(is.input->dtype) ? OM_FLOAT32 : OM_FLOAT64);
    const double tolerance = roundoff * (32 + 4 * log2(points_of(&is)));
    const double error = projection_error(&is, outputs, result->memo++);
    /* Report the first check's error: its weights and inputs are the same for all backends. */
    if (result->memo == 1 || !(error <= tolerance))
        result->error = error;
    if (isnan(error))
        verdict_fail(result, "the output holds NaN or infinity");
    else if (error > tolerance)
        verdict_fail(result, "the relative L2 error is %.2g, but must be within %.2g", error,
                     tolerance);
}

/* ATen's three transforms all start with (input, axes, scaling). The scaling divides by nothing, by
 * the root of the number of points, or by that number. */
static bool traced_transform(const argument *in, const argument *input, id_builder *to) {
    const char *norm = to->op->context == &INVERSE
                           ? argument_as_choice(&in[2], NAMES("forward", "ortho", "backward"))
                           : argument_as_choice(&in[2], NAMES("backward", "ortho", "forward"));
    extents axes;
    if (!norm || !argument_as_ints(&in[1], &axes))
        return false;
    id_add(to, "/norm=%s", norm);
    id_add_list(to, "axes", &axes);
    return id_add_strided(to, input);
}

/* The fourth argument of _fft_c2c says whether it is forward. That of _fft_r2c says whether it
 * keeps only half of the spectrum. */
static bool traced_if_flag(const argument *in, id_builder *to) {
    return argument_is_true(&in[3]) && traced_transform(in, &in[0], to);
}

static bool traced_unless_flag(const argument *in, id_builder *to) {
    return !argument_is_true(&in[3]) && traced_transform(in, &in[0], to);
}

/* The fourth argument is the output's length. Bins beyond those that it needs are not read. */
static bool traced_half_to_real(const argument *in, id_builder *to) {
    extents axes;
    int64_t length;
    if (!argument_as_ints(&in[1], &axes) || !text_to_int(in[3].value, &length) || length < 1)
        return false;
    argument bins = in[0];
    const int64_t last = axes.at[axes.count - 1];
    if (last < 0 || last >= bins.dims.count || bins.dims.at[last] <= length / 2)
        return false;
    bins.dims.at[last] = length / 2 + 1;
    if (!traced_transform(in, &bins, to))
        return false;
    id_add(to, "/odd=%d", (int)(length % 2));
    return true;
}

#define MAPPING(event, write)                                                                   \
    {                                                                                           \
        event, write, 4, .comes_from = "The transforms of `torch.fft`, and their gradients",    \
                         .not_covered = "The padding, cast or conjugation around the transform" \
    }

static const aten_mapping fftn_aten[] = {
    MAPPING("_fft_c2c", traced_if_flag), MAPPING("_fft_r2c", traced_unless_flag), {0}};
static const aten_mapping ifftn_aten[] = {MAPPING("_fft_c2c", traced_unless_flag), {0}};
static const aten_mapping rfftn_aten[] = {MAPPING("_fft_r2c", traced_if_flag), {0}};
static const aten_mapping irfftn_aten[] = {MAPPING("_fft_c2r", traced_half_to_real), {0}};

static const char *spectral_name(const bench_case *c) {
    const bool inverse = c->op->context == &INVERSE;
    if (c->op->params != any_params)
        return inverse ? "irfft" : "rfft";
    return inverse ? "ifft" : is_real(c->inputs[0].view.dtype) ? "fft_real" : "fft_complex";
}

#define COMMON_EDGES                                                               \
    "shape: [[2], [67], [360]]", "shape: 0x3x10, axes: 2",                         \
        "shape: 6x9x10, axes: [[0], [1], [2], [0, 1], [0, 2], [2, 0], [0, 1, 2]]", \
        "shape: 12x7, strides: [2, 48], norm: [ortho, forward], out: fresh"
#define OTHER_DTYPE_EDGES \
    "dtype: [float32, float64, complex128], shape: 6x9x10, axes: [[1], [2, 0]]"

#define FFT_COMMON                                                                    \
    .describe = describe, .fill = fill, .check = check, .add_variants = add_variants, \
    .examples = NAMES("shape: 6x9x10, axes: [2, 0], norm: ortho"),                    \
    .upstream.spectral_name = spectral_name

const op_def fft_ops[] = {
    {"fftn", "The Fourier transform; the full spectrum, even of real values", any_params,
     .context = &FORWARD, FFT_COMMON,
     .definition = "`out = scipy.fft.fftn(x, axes=axes, norm=norm)`. It is complex, with the "
                   "precision of `x`.",
     .edge_cases = NAMES(COMMON_EDGES, OTHER_DTYPE_EDGES,
                         "dtype: float32, shape: 5x8x3, axes: [[2], [0, 1], [0, 1, 2]]"),
     .aten = fftn_aten},
    {"ifftn", "The inverse Fourier transform", any_params, .context = &INVERSE, FFT_COMMON,
     .definition = "`out = scipy.fft.ifftn(x, axes=axes, norm=norm)`. It is complex, with the "
                   "precision of `x`.",
     .edge_cases = NAMES(COMMON_EDGES, OTHER_DTYPE_EDGES), .aten = ifftn_aten},
    {"rfftn", "Real values to half a spectrum", real_params, .context = &FORWARD, FFT_COMMON,
     .definition = "`out = scipy.fft.rfftn(x, axes=axes, norm=norm)`. Along the last of the axes, "
                   "n values give n / 2 + 1 bins, rounded down.",
     .edge_cases = NAMES(COMMON_EDGES, "dtype: float64, shape: 200x101"), .aten = rfftn_aten},
    {"irfftn", "Half a spectrum to real values", half_params, .context = &INVERSE, FFT_COMMON,
     .definition =
         "`out = scipy.fft.irfftn(x, s, axes, norm)`. Along the last of the axes, n bins give 2n - "
         "2 values, or one more if `odd`. A plug-in takes the lengths `s` from the shape of `out`.",
     .edge_cases =
         NAMES(COMMON_EDGES, "dtype: [complex64, complex128], shape: [[1], [5, 4]], odd: true"),
     .aten = irfftn_aten},
    {0},
};
