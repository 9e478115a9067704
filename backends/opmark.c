/* libopmark, through its one-shot functions: every timed call validates and plans. Fourier
 * transforms are planned ahead, as FFTW's and MKL's are. */
#include <opmark/opmark.h>

#include "backend.h"
#include "opmark_aten/aten.h"

static om_plugin_result result_of(om_plugin_call *call, om_status status) {
    return status == OM_OK ? OM_PLUGIN_OK : BACKEND_FAIL(call, "%s", om_last_error());
}

/* Returns how many there are. */
static int read_axes(om_plugin_call *call, const char *name, int *axes) {
    const om_plugin_param *param = om_plugin_get(call, name);
    for (int k = 0; k < param->count; k++)
        axes[k] = (int)param->ints[k];
    return param->count;
}

typedef struct transpose_state {
    int perm[OM_MAX_RANK];
} transpose_state;

static om_plugin_result prepare_transpose(om_plugin_call *call) {
    read_axes(call, "perm", BACKEND_STATE(call, transpose_state)->perm);
    return OM_PLUGIN_OK;
}

static om_plugin_result run_transpose(om_plugin_call *call) {
    const transpose_state *state = BACKEND_STATE(call, transpose_state);
    return result_of(call, om_transpose(&call->outputs[0], &call->inputs[0], state->perm));
}

typedef struct cumsum_state {
    int axis;
    unsigned flags;
} cumsum_state;

static om_plugin_result prepare_cumsum(om_plugin_call *call) {
    *BACKEND_STATE(call, cumsum_state) = (cumsum_state){
        (int)backend_int(call, "axis"), (backend_bool(call, "exclusive") ? OM_SCAN_EXCLUSIVE : 0) |
                                            (backend_bool(call, "reverse") ? OM_SCAN_REVERSE : 0)};
    return OM_PLUGIN_OK;
}

static om_plugin_result run_cumsum(om_plugin_call *call) {
    const cumsum_state *state = BACKEND_STATE(call, cumsum_state);
    return result_of(call,
                     om_cumsum(&call->outputs[0], &call->inputs[0], state->axis, state->flags));
}

typedef struct quant_state {
    om_quantization a, b;
    float scalar;
} quant_state;

static om_plugin_result prepare_quant(om_plugin_call *call) {
    BACKEND_STATE(call, quant_state)->a = (om_quantization){
        (float)backend_real(call, "scale"), (int32_t)backend_int(call, "zero_point")};
    return OM_PLUGIN_OK;
}

static om_plugin_result prepare_compare(om_plugin_call *call) {
    quant_state *state = BACKEND_STATE(call, quant_state);
    if (call->input_count > 1)
        state->b = (om_quantization){(float)backend_real(call, "other_scale"),
                                     (int32_t)backend_int(call, "other_zero_point")};
    else
        state->scalar = (float)backend_real(call, "scalar");
    return prepare_quant(call);
}

static om_plugin_result run_compare(om_plugin_call *call) {
    const quant_state *state = BACKEND_STATE(call, quant_state);
    const om_tensor *a = &call->inputs[0], *out = &call->outputs[0];
    const om_comparison which = (om_comparison)call->op->tag;
    return result_of(call, call->input_count > 1
                               ? om_qcompare(which, a, state->a, &call->inputs[1], state->b, out)
                               : om_qcompare_scalar(which, a, state->a, state->scalar, out));
}

static om_plugin_result run_quantize(om_plugin_call *call) {
    const quant_state *state = BACKEND_STATE(call, quant_state);
    return result_of(call, om_quantize(&call->inputs[0], state->a, &call->outputs[0]));
}

static om_plugin_result run_dequantize(om_plugin_call *call) {
    const quant_state *state = BACKEND_STATE(call, quant_state);
    return result_of(call, om_dequantize(&call->inputs[0], state->a, &call->outputs[0]));
}

enum { UNIFORM, NORMAL, GAMMA, EXPONENTIAL, POISSON, NEGATIVE_BINOMIAL, GENERALIZED };

/* `names` are the parameters of random_X. sample_X has inputs in their place. */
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
    void *scales; /* 1 / lam for each row: the library's exponential takes a scale, not a rate */
} random_state;

static om_plugin_result prepare_rng(om_plugin_call *call) {
    BACKEND_STATE(call, random_state)->rng.seed = call->seed;
    return OM_PLUGIN_OK;
}

static om_plugin_result prepare_randint(om_plugin_call *call) {
    random_state *state = BACKEND_STATE(call, random_state);
    state->low.value = backend_int(call, "low");
    state->high.value = backend_int(call, "high");
    return prepare_rng(call);
}

static om_plugin_result prepare_random(om_plugin_call *call) {
    random_state *state = BACKEND_STATE(call, random_state);
    const char *const *names = distributions[call->op->tag].names;
    prepare_rng(call);
    for (int k = 0; k < 2 && names[k]; k++)
        state->params[k].value = backend_real(call, names[k]);
    if (call->op->tag == EXPONENTIAL)
        state->params[0].value = 1 / state->params[0].value;
    return OM_PLUGIN_OK;
}

static om_plugin_result prepare_sample(om_plugin_call *call) {
    random_state *state = BACKEND_STATE(call, random_state);
    prepare_rng(call);
    for (int k = 0; k < call->input_count; k++) {
        om_tensor *column = &state->columns[k];
        *column = call->inputs[k];
        while (column->rank < call->outputs[0].rank)
            column->shape[column->rank++] = 1;
        state->params[k].tensor = column;
    }
    if (call->op->tag != EXPONENTIAL)
        return OM_PLUGIN_OK;
    const om_tensor *rates = &call->inputs[0];
    const size_t bytes = (size_t)rates->shape[0] * om_dtype_size(rates->dtype);
    if (call->gpu ? call->gpu->allocate(&state->scales, bytes) != NULL
                  : !(state->scales = om_alloc(bytes)))
        return BACKEND_FAIL(call, "out of memory");
    return OM_PLUGIN_OK;
}

static void release_sample(om_plugin_call *call) {
    (call->gpu ? call->gpu->release : om_free)(BACKEND_STATE(call, random_state)->scales);
}

static void invert(const om_plugin_call *call, const om_tensor *rates, void *scales) {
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

static om_plugin_result run_random(om_plugin_call *call) {
    random_state *state = BACKEND_STATE(call, random_state);
    const struct distribution *is = &distributions[call->op->tag];
    const om_param *params = state->params;
    for (int k = 0; k < call->input_count; k++)
        state->columns[k].data = call->inputs[k].data;
    if (state->scales) {
        invert(call, &call->inputs[0], state->scales);
        state->columns[0].data = state->scales;
    }
    return result_of(call, is->of_one
                               ? is->of_one(&state->rng, params[0], &call->outputs[0])
                               : is->of_two(&state->rng, params[0], params[1], &call->outputs[0]));
}

static om_plugin_result run_randint(om_plugin_call *call) {
    random_state *state = BACKEND_STATE(call, random_state);
    return result_of(call,
                     om_random_randint(&state->rng, state->low, state->high, &call->outputs[0]));
}

static om_plugin_result run_multinomial(om_plugin_call *call) {
    const om_tensor *out = call->outputs;
    return result_of(call, om_random_categorical(&BACKEND_STATE(call, random_state)->rng,
                                                 &call->inputs[0], &out[0],
                                                 call->output_count > 1 ? &out[1] : NULL));
}

static om_plugin_result run_multinomial_backward(om_plugin_call *call) {
    const om_tensor *in = call->inputs;
    return result_of(call,
                     om_random_categorical_backward(&in[0], &in[1], &in[2], &call->outputs[0]));
}

typedef struct spatial_state {
    bool warp, align_corners;
    om_padding padding;
} spatial_state;

static om_plugin_result prepare_grid(om_plugin_call *call) {
    *BACKEND_STATE(call, spatial_state) = (spatial_state){
        backend_is(call, "transform_type", "warp"), backend_bool(call, "align_corners")};
    return OM_PLUGIN_OK;
}

static om_plugin_result prepare_bilinear(om_plugin_call *call) {
    *BACKEND_STATE(call, spatial_state) = (spatial_state){
        .align_corners = backend_bool(call, "align_corners"),
        .padding = backend_is(call, "padding", "border")       ? OM_PADDING_BORDER
                   : backend_is(call, "padding", "reflection") ? OM_PADDING_REFLECTION
                                                               : OM_PADDING_ZEROS};
    return OM_PLUGIN_OK;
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

static om_plugin_result run_grid(om_plugin_call *call) {
    const spatial_state *state = BACKEND_STATE(call, spatial_state);
    const om_tensor *data = &call->inputs[0], grid = as_points(&call->outputs[0]);
    if (state->warp)
        return result_of(call, om_warp_grid(data, &grid, state->align_corners));
    const om_tensor theta = as_matrices(data);
    return result_of(call, om_affine_grid(&theta, &grid, state->align_corners));
}

static om_plugin_result run_grid_backward(om_plugin_call *call) {
    const spatial_state *state = BACKEND_STATE(call, spatial_state);
    const om_tensor *out = &call->outputs[0], grad = as_points(&call->inputs[0]);
    if (state->warp)
        return result_of(call, om_warp_grid_backward(&grad, out, state->align_corners));
    const om_tensor theta = as_matrices(out);
    return result_of(call, om_affine_grid_backward(&grad, &theta, state->align_corners));
}

static om_plugin_result run_bilinear(om_plugin_call *call) {
    const spatial_state *state = BACKEND_STATE(call, spatial_state);
    const om_tensor grid = as_points(&call->inputs[1]);
    return result_of(call, om_bilinear_sample(&call->inputs[0], &grid, &call->outputs[0],
                                              state->padding, state->align_corners));
}

static om_plugin_result run_bilinear_backward(om_plugin_call *call) {
    const spatial_state *state = BACKEND_STATE(call, spatial_state);
    const om_tensor grid = as_points(&call->inputs[2]), grad_grid = as_points(&call->outputs[1]);
    return result_of(call, om_bilinear_sample_backward(&call->inputs[0], &call->inputs[1], &grid,
                                                       &call->outputs[0], &grad_grid,
                                                       state->padding, state->align_corners));
}

enum { FFTN, IFFTN, RFFTN, IRFFTN };

typedef struct fft_state {
    om_fft_plan *plan;
} fft_state;

static om_plugin_result prepare_fft(om_plugin_call *call) {
    const int which = call->op->tag;
    const om_tensor *in = &call->inputs[0];
    om_fft_spec spec = {.kind = which == IRFFTN                       ? OM_FFT_HALF_TO_REAL
                                : which == RFFTN                      ? OM_FFT_REAL_TO_HALF
                                : in->dtype == call->outputs[0].dtype ? OM_FFT_COMPLEX
                                                                      : OM_FFT_REAL_TO_FULL,
                        .direction = which == IFFTN ? OM_FFT_INVERSE : OM_FFT_USUAL,
                        .norm = backend_is(call, "norm", "ortho")     ? OM_FFT_NORM_ORTHO
                                : backend_is(call, "norm", "forward") ? OM_FFT_NORM_FORWARD
                                                                      : OM_FFT_NORM_BACKWARD};
    spec.axis_count = read_axes(call, "axes", spec.axes);
    om_fft_plan **plan = &BACKEND_STATE(call, fft_state)->plan;
    const om_status status = om_fft_plan_create(plan, &call->outputs[0], in, &spec);
    if (status == OM_OK || status == OM_ERROR_MEMORY)
        return result_of(call, status);
    return BACKEND_DECLINE(call, "%s", om_last_error()); /* cuFFT lacks some plans */
}

static om_plugin_result run_fft(om_plugin_call *call) {
    const om_fft_plan *plan = BACKEND_STATE(call, fft_state)->plan;
    return result_of(call, om_fft_plan_run(plan, call->outputs[0].data, call->inputs[0].data));
}

static void release_fft(om_plugin_call *call) {
    om_fft_plan_destroy(BACKEND_STATE(call, fft_state)->plan);
    om_fft_clear_cache(); /* or the next case inherits scratch memory */
}

static om_plugin_result start(om_plugin_start *start) {
    om_isa isa;
    if (om_set_num_threads(start->threads) != OM_OK || om_get_isa(&isa) != OM_OK) {
        snprintf(start->text, sizeof start->text, "%s", om_last_error());
        return OM_PLUGIN_FAILED;
    }
    start->threads = om_get_num_threads();
    snprintf(start->text, sizeof start->text, "%s (%s)", om_version(),
             start->device.kind == OM_DEVICE_CUDA ? "cuda" : om_isa_name(isa));
    return OM_PLUGIN_OK;
}

/* The module may be given a libopmark from before this function existed. */
#ifdef AS_MODULE
#pragma weak om_last_method
#endif

static const char *last_method(om_plugin_call *call) {
    (void)call;
    const char *(*const ask)(void) = om_last_method;
    const char *method = ask ? ask() : "";
    return *method ? method : NULL;
}

static const om_plugin_op ops[] = {
    {"transpose", run_transpose, prepare_transpose},
    {"cumsum", run_cumsum, prepare_cumsum},
    {"eq", run_compare, prepare_compare, .tag = OM_EQ},
    {"ne", run_compare, prepare_compare, .tag = OM_NE},
    {"lt", run_compare, prepare_compare, .tag = OM_LT},
    {"gt", run_compare, prepare_compare, .tag = OM_GT},
    {"le", run_compare, prepare_compare, .tag = OM_LE},
    {"ge", run_compare, prepare_compare, .tag = OM_GE},
    {"quantize", run_quantize, prepare_quant},
    {"dequantize", run_dequantize, prepare_quant},
    {"random_uniform", run_random, prepare_random, .tag = UNIFORM},
    {"random_normal", run_random, prepare_random, .tag = NORMAL},
    {"random_gamma", run_random, prepare_random, .tag = GAMMA},
    {"random_exponential", run_random, prepare_random, .tag = EXPONENTIAL},
    {"random_poisson", run_random, prepare_random, .tag = POISSON},
    {"random_negative_binomial", run_random, prepare_random, .tag = NEGATIVE_BINOMIAL},
    {"random_generalized_negative_binomial", run_random, prepare_random, .tag = GENERALIZED},
    {"random_randint", run_randint, prepare_randint},
    {"sample_uniform", run_random, prepare_sample, release_sample, UNIFORM},
    {"sample_normal", run_random, prepare_sample, release_sample, NORMAL},
    {"sample_gamma", run_random, prepare_sample, release_sample, GAMMA},
    {"sample_exponential", run_random, prepare_sample, release_sample, EXPONENTIAL},
    {"sample_poisson", run_random, prepare_sample, release_sample, POISSON},
    {"sample_negative_binomial", run_random, prepare_sample, release_sample, NEGATIVE_BINOMIAL},
    {"sample_generalized_negative_binomial", run_random, prepare_sample, release_sample,
     GENERALIZED},
    {"sample_multinomial", run_multinomial, prepare_rng},
    {"sample_multinomial_backward", run_multinomial_backward},
    {"GridGenerator", run_grid, prepare_grid},
    {"GridGenerator_backward", run_grid_backward, prepare_grid},
    {"BilinearSampler", run_bilinear, prepare_bilinear},
    {"BilinearSampler_backward", run_bilinear_backward, prepare_bilinear},
    {"fftn", run_fft, prepare_fft, release_fft, FFTN},
    {"ifftn", run_fft, prepare_fft, release_fft, IFFTN},
    {"rfftn", run_fft, prepare_fft, release_fft, RFFTN},
    {"irfftn", run_fft, prepare_fft, release_fft, IRFFTN},
    ATEN_OPS,
    {0},
};

/* For -b opmark@PATH this file is built once more, as a module that calls whichever libopmark its
 * worker has loaded. */
#ifdef AS_MODULE
MODULE_BACKEND(.ops = ops, .any_device = true, .start = start, .last_method = last_method);
#else
BUILT_IN_BACKEND(opmark, .ops = ops, .any_device = true, .start = start,
                 .last_method = last_method);
#endif
