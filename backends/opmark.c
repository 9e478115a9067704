/* libopmark, through its one-shot functions: every timed call validates and plans. Fourier
 * transforms are planned ahead, as FFTW's and MKL's are. */
#include <opmark/opmark.h>
#include <string.h>

#include "backend.h"
#include "base/text.h"

static bool succeeded(backend_call *call, om_status status) {
    return status == OM_OK || BACKEND_REFUSE(call, "%s", om_last_error());
}

typedef struct transpose_state {
    int perm[OM_MAX_RANK];
} transpose_state;

static bool prepare_transpose(backend_call *call) {
    const json_t *perm = json_object_get(call->params, "perm");
    for (size_t axis = 0; axis < json_array_size(perm); axis++)
        BACKEND_STATE(call, transpose_state)->perm[axis] =
            (int)json_integer_value(json_array_get(perm, axis));
    return true;
}

static bool run_transpose(backend_call *call) {
    const transpose_state *state = BACKEND_STATE(call, transpose_state);
    return succeeded(call, om_transpose(&call->outputs[0], &call->inputs[0], state->perm));
}

typedef struct cumsum_state {
    int axis;
    unsigned flags;
} cumsum_state;

static bool prepare_cumsum(backend_call *call) {
    *BACKEND_STATE(call, cumsum_state) =
        (cumsum_state){(int)json_number(call->params, "axis"),
                       (json_flag(call->params, "exclusive") ? OM_SCAN_EXCLUSIVE : 0) |
                           (json_flag(call->params, "reverse") ? OM_SCAN_REVERSE : 0)};
    return true;
}

static bool run_cumsum(backend_call *call) {
    const cumsum_state *state = BACKEND_STATE(call, cumsum_state);
    return succeeded(call,
                     om_cumsum(&call->outputs[0], &call->inputs[0], state->axis, state->flags));
}

static bool param_is(const backend_call *call, const char *name, const char *choice) {
    return strcmp(json_text(call->params, name), choice) == 0;
}

static int64_t param_int(const backend_call *call, const char *name) {
    return json_integer_value(json_object_get(call->params, name));
}

typedef struct quant_state {
    om_quantization a, b;
    float scalar;
} quant_state;

static bool prepare_quant(backend_call *call) {
    *BACKEND_STATE(call, quant_state) = (quant_state){
        {(float)json_number(call->params, "scale"), (int32_t)param_int(call, "zero_point")},
        {(float)json_number(call->params, "other_scale"),
         (int32_t)param_int(call, "other_zero_point")},
        (float)json_number(call->params, "scalar")};
    return true;
}

static bool run_compare(backend_call *call) {
    const quant_state *state = BACKEND_STATE(call, quant_state);
    const om_tensor *a = &call->inputs[0], *b = &call->inputs[1], *out = &call->outputs[0];
    const om_comparison which = (om_comparison)call->op->variant;
    return succeeded(call, call->input_count > 1
                               ? om_qcompare(which, a, state->a, b, state->b, out)
                               : om_qcompare_scalar(which, a, state->a, state->scalar, out));
}

static bool run_quantize(backend_call *call) {
    const quant_state *state = BACKEND_STATE(call, quant_state);
    return succeeded(call, om_quantize(&call->inputs[0], state->a, &call->outputs[0]));
}

static bool run_dequantize(backend_call *call) {
    const quant_state *state = BACKEND_STATE(call, quant_state);
    return succeeded(call, om_dequantize(&call->inputs[0], state->a, &call->outputs[0]));
}

enum { UNIFORM, NORMAL, GAMMA, EXPONENTIAL, POISSON, NEGATIVE_BINOMIAL, GENERALIZED };

/* The names are those of the scalar form's parameters; the per-row form has inputs instead. */
static const struct distribution {
    const char *names[2];
    om_status (*of_one)(om_rng *, om_param, const om_tensor *);
    om_status (*of_two)(om_rng *, om_param, om_param, const om_tensor *);
} distributions[] = {
    [UNIFORM] = {{"low", "high"}, .of_two = om_random_uniform},
    [NORMAL] = {{"loc", "scale"}, .of_two = om_random_normal},
    [GAMMA] = {{"alpha", "beta"}, .of_two = om_random_gamma},
    [EXPONENTIAL] = {{"lam"}, .of_one = om_random_exponential},
    [POISSON] = {{"lam"}, .of_one = om_random_poisson},
    [NEGATIVE_BINOMIAL] = {{"k", "p"}, .of_two = om_random_negative_binomial},
    [GENERALIZED] = {{"mu", "alpha"}, .of_two = om_random_generalized_negative_binomial},
};

typedef struct random_state {
    om_rng rng;
    om_param params[2];
    om_tensor columns[2]; /* the per-row parameters, shaped to broadcast over their rows */
    om_int_param low, high;
    void *scales; /* the library takes the exponential's scale, and the operator its rate */
} random_state;

static bool prepare_rng(backend_call *call) {
    *BACKEND_STATE(call, random_state) = (random_state){.rng = {.seed = call->seed},
                                                        .low = {.value = param_int(call, "low")},
                                                        .high = {.value = param_int(call, "high")}};
    return true;
}

static bool prepare_random(backend_call *call) {
    random_state *state = BACKEND_STATE(call, random_state);
    const char *const *names = distributions[call->op->variant].names;
    prepare_rng(call);
    for (int k = 0; k < 2 && names[k]; k++)
        state->params[k].value = json_number(call->params, names[k]);
    if (call->op->variant == EXPONENTIAL)
        state->params[0].value = 1 / state->params[0].value;
    return true;
}

static bool prepare_sample(backend_call *call) {
    random_state *state = BACKEND_STATE(call, random_state);
    prepare_rng(call);
    for (int k = 0; k < 2; k++) {
        om_tensor *column = &state->columns[k];
        *column = call->inputs[k];
        while (column->rank < call->outputs[0].rank)
            column->shape[column->rank++] = 1;
        state->params[k].tensor = column;
    }
    if (call->op->variant != EXPONENTIAL)
        return true;
    const om_tensor *rates = &call->inputs[0];
    const size_t bytes = (size_t)rates->shape[0] * om_dtype_size(rates->dtype);
    if (call->gpu ? call->gpu->allocate(&state->scales, bytes) != NULL
                  : !(state->scales = om_alloc(bytes)))
        return BACKEND_REFUSE(call, "out of memory");
    return true;
}

static void release_sample(backend_call *call) {
    (call->gpu ? call->gpu->release : om_free)(BACKEND_STATE(call, random_state)->scales);
}

static void invert(const backend_call *call, const om_tensor *rates, void *scales) {
    if (call->gpu)
        call->gpu->reciprocals(scales, rates->data, (size_t)rates->shape[0],
                               rates->dtype == OM_FLOAT32);
    else if (rates->dtype == OM_FLOAT32)
        for (int64_t row = 0; row < rates->shape[0]; row++)
            ((float *)scales)[row] = 1 / ((const float *)rates->data)[row];
    else
        for (int64_t row = 0; row < rates->shape[0]; row++)
            ((double *)scales)[row] = 1 / ((const double *)rates->data)[row];
}

static bool run_random(backend_call *call) {
    random_state *state = BACKEND_STATE(call, random_state);
    const struct distribution *is = &distributions[call->op->variant];
    const om_param *params = state->params;
    state->columns[0].data = state->scales ? state->scales : call->inputs[0].data;
    state->columns[1].data = call->inputs[1].data;
    if (state->scales)
        invert(call, &call->inputs[0], state->scales);
    return succeeded(call, is->of_one
                               ? is->of_one(&state->rng, params[0], &call->outputs[0])
                               : is->of_two(&state->rng, params[0], params[1], &call->outputs[0]));
}

static bool run_randint(backend_call *call) {
    random_state *state = BACKEND_STATE(call, random_state);
    return succeeded(call,
                     om_random_randint(&state->rng, state->low, state->high, &call->outputs[0]));
}

static bool run_multinomial(backend_call *call) {
    const om_tensor *out = call->outputs;
    return succeeded(call, om_random_categorical(&BACKEND_STATE(call, random_state)->rng,
                                                 &call->inputs[0], &out[0],
                                                 call->output_count > 1 ? &out[1] : NULL));
}

static bool run_multinomial_backward(backend_call *call) {
    const om_tensor *in = call->inputs;
    return succeeded(call,
                     om_random_categorical_backward(&in[0], &in[1], &in[2], &call->outputs[0]));
}

typedef struct spatial_state {
    bool warp, align_corners;
    om_padding padding;
} spatial_state;

static bool prepare_spatial(backend_call *call) {
    *BACKEND_STATE(call, spatial_state) = (spatial_state){
        param_is(call, "transform_type", "warp"), json_flag(call->params, "align_corners"),
        param_is(call, "padding", "border")       ? OM_PADDING_BORDER
        : param_is(call, "padding", "reflection") ? OM_PADDING_REFLECTION
                                                  : OM_PADDING_ZEROS};
    return true;
}

/* (B, 2, H, W) seen as (B, H, W, 2). */
static om_tensor as_points(const om_tensor *grid) {
    const int64_t *shape = grid->shape, *strides = grid->strides;
    return (om_tensor){grid->data,
                       grid->dtype,
                       grid->device,
                       .rank = 4,
                       .shape = {shape[0], shape[2], shape[3], 2},
                       .strides = {strides[0], strides[2], strides[3], strides[1]}};
}

/* (B, 6) seen as (B, 2, 3). */
static om_tensor as_matrices(const om_tensor *rows) {
    return (om_tensor){
        rows->data,          rows->dtype, rows->device, .rank = 3, .shape = {rows->shape[0], 2, 3},
        .strides = {6, 3, 1}};
}

static bool run_grid(backend_call *call) {
    const spatial_state *state = BACKEND_STATE(call, spatial_state);
    const om_tensor *data = &call->inputs[0], grid = as_points(&call->outputs[0]);
    if (state->warp)
        return succeeded(call, om_warp_grid(data, &grid, state->align_corners));
    const om_tensor theta = as_matrices(data);
    return succeeded(call, om_affine_grid(&theta, &grid, state->align_corners));
}

static bool run_grid_backward(backend_call *call) {
    const spatial_state *state = BACKEND_STATE(call, spatial_state);
    const om_tensor *out = &call->outputs[0], grad = as_points(&call->inputs[0]);
    if (state->warp)
        return succeeded(call, om_warp_grid_backward(&grad, out, state->align_corners));
    const om_tensor theta = as_matrices(out);
    return succeeded(call, om_affine_grid_backward(&grad, &theta, state->align_corners));
}

static bool run_bilinear(backend_call *call) {
    const spatial_state *state = BACKEND_STATE(call, spatial_state);
    const om_tensor grid = as_points(&call->inputs[1]);
    return succeeded(call, om_bilinear_sample(&call->inputs[0], &grid, &call->outputs[0],
                                              state->padding, state->align_corners));
}

static bool run_bilinear_backward(backend_call *call) {
    const spatial_state *state = BACKEND_STATE(call, spatial_state);
    const om_tensor grid = as_points(&call->inputs[2]), grad_grid = as_points(&call->outputs[1]);
    return succeeded(call, om_bilinear_sample_backward(&call->inputs[0], &call->inputs[1], &grid,
                                                       &call->outputs[0], &grad_grid,
                                                       state->padding, state->align_corners));
}

enum { FFTN, IFFTN, RFFTN, IRFFTN };

typedef struct fft_state {
    om_fft_plan *plan;
} fft_state;

static bool prepare_fft(backend_call *call) {
    const int which = call->op->variant;
    const om_tensor *in = &call->inputs[0];
    const json_t *axes = json_object_get(call->params, "axes");
    om_fft_spec spec = {.kind = which == IRFFTN                       ? OM_FFT_HALF_TO_REAL
                                : which == RFFTN                      ? OM_FFT_REAL_TO_HALF
                                : in->dtype == call->outputs[0].dtype ? OM_FFT_COMPLEX
                                                                      : OM_FFT_REAL_TO_FULL,
                        .direction = which == IFFTN ? OM_FFT_INVERSE : OM_FFT_USUAL,
                        .norm = param_is(call, "norm", "ortho")     ? OM_FFT_NORM_ORTHO
                                : param_is(call, "norm", "forward") ? OM_FFT_NORM_FORWARD
                                                                    : OM_FFT_NORM_BACKWARD,
                        .axis_count = (int)json_array_size(axes)};
    for (int k = 0; k < spec.axis_count; k++)
        spec.axes[k] = (int)json_integer_value(json_array_get(axes, (size_t)k));
    om_fft_plan **plan = &BACKEND_STATE(call, fft_state)->plan;
    return succeeded(call, om_fft_plan_create(plan, &call->outputs[0], in, &spec));
}

static bool run_fft(backend_call *call) {
    const om_fft_plan *plan = BACKEND_STATE(call, fft_state)->plan;
    return succeeded(call, om_fft_plan_run(plan, call->outputs[0].data, call->inputs[0].data));
}

static void release_fft(backend_call *call) {
    om_fft_plan_destroy(BACKEND_STATE(call, fft_state)->plan);
    om_fft_clear_cache(); /* or the next case inherits scratch memory */
}

static bool start(backend_start *start) {
    om_isa isa;
    if (om_set_num_threads(start->threads) != OM_OK || om_get_isa(&isa) != OM_OK) {
        snprintf(start->text, sizeof start->text, "%s", om_last_error());
        return false;
    }
    start->threads = om_get_num_threads();
    snprintf(start->text, sizeof start->text, "%s (%s)", om_version(),
             start->device.kind == OM_DEVICE_CUDA ? "cuda" : om_isa_name(isa));
    return true;
}

static const backend_op ops[] = {
    {"transpose", prepare_transpose, run_transpose},
    {"cumsum", prepare_cumsum, run_cumsum},
    {"eq", prepare_quant, run_compare, .variant = OM_EQ},
    {"ne", prepare_quant, run_compare, .variant = OM_NE},
    {"lt", prepare_quant, run_compare, .variant = OM_LT},
    {"gt", prepare_quant, run_compare, .variant = OM_GT},
    {"le", prepare_quant, run_compare, .variant = OM_LE},
    {"ge", prepare_quant, run_compare, .variant = OM_GE},
    {"quantize", prepare_quant, run_quantize},
    {"dequantize", prepare_quant, run_dequantize},
    {"random_uniform", prepare_random, run_random, .variant = UNIFORM},
    {"random_normal", prepare_random, run_random, .variant = NORMAL},
    {"random_gamma", prepare_random, run_random, .variant = GAMMA},
    {"random_exponential", prepare_random, run_random, .variant = EXPONENTIAL},
    {"random_poisson", prepare_random, run_random, .variant = POISSON},
    {"random_negative_binomial", prepare_random, run_random, .variant = NEGATIVE_BINOMIAL},
    {"random_generalized_negative_binomial", prepare_random, run_random, .variant = GENERALIZED},
    {"random_randint", prepare_rng, run_randint},
    {"sample_uniform", prepare_sample, run_random, release_sample, UNIFORM},
    {"sample_normal", prepare_sample, run_random, release_sample, NORMAL},
    {"sample_gamma", prepare_sample, run_random, release_sample, GAMMA},
    {"sample_exponential", prepare_sample, run_random, release_sample, EXPONENTIAL},
    {"sample_poisson", prepare_sample, run_random, release_sample, POISSON},
    {"sample_negative_binomial", prepare_sample, run_random, release_sample, NEGATIVE_BINOMIAL},
    {"sample_generalized_negative_binomial", prepare_sample, run_random, release_sample,
     GENERALIZED},
    {"sample_multinomial", prepare_rng, run_multinomial},
    {"sample_multinomial_backward", NULL, run_multinomial_backward},
    {"GridGenerator", prepare_spatial, run_grid},
    {"GridGenerator_backward", prepare_spatial, run_grid_backward},
    {"BilinearSampler", prepare_spatial, run_bilinear},
    {"BilinearSampler_backward", prepare_spatial, run_bilinear_backward},
    {"fftn", prepare_fft, run_fft, release_fft, FFTN},
    {"ifftn", prepare_fft, run_fft, release_fft, IFFTN},
    {"rfftn", prepare_fft, run_fft, release_fft, RFFTN},
    {"irfftn", prepare_fft, run_fft, release_fft, IRFFTN},
    {0},
};

/* Built once more as a module, which calls whichever libopmark its worker has loaded. */
#ifdef AS_MODULE
OM_API const backend module_backend = {start, ops, CPU_OR_GPU};
#else
const backend opmark_backend = {start, ops, CPU_OR_GPU};
#endif
