#include "calls.h"

#include <opmark/opmark.h>
#include <string.h>

#include "core/status.h"

enum { BUFFER_BYTES = 8 << 20, SIDE = 384, DRAWS = 1 << 16 };

typedef struct call_spec {
    const char *name;
    om_status (*run)(const struct call_spec *spec, check_outputs *to);
    int64_t rows, columns;
    int variant;
} call_spec;

/* Floats from 0.25 to 0.75, whose bytes are also valid doubles and quantized values. All threads
 * read them. */
static float *input_memory;
static om_transpose_plan *shared_transpose;
static om_cumsum_plan *shared_cumsum;
static om_fft_plan *shared_fft;

#define SHAPE(...) \
    (int)(sizeof(int64_t[]){__VA_ARGS__} / sizeof(int64_t)), ((int64_t[]){__VA_ARGS__})

static om_tensor input(om_dtype dtype, int rank, const int64_t *shape) {
    om_tensor view;
    om_tensor_init(&view, input_memory, dtype, rank, shape, NULL);
    return view;
}

static om_tensor output(check_outputs *to, om_dtype dtype, int rank, const int64_t *shape) {
    om_tensor view;
    om_tensor_init(&view, to->memory + to->used, dtype, rank, shape, NULL);
    const size_t bytes = ((size_t)om_tensor_elements(&view) * om_dtype_size(dtype) + 63) / 64 * 64;
    memset(view.data, 0xff, bytes);
    to->used += bytes;
    return view;
}

/* MAKE_SHARED leaves its plan for the calls of SHARED_PLAN. */
enum { ONE_SHOT, OWN_PLAN, SHARED_PLAN, MAKE_SHARED };

static om_status transpose(const call_spec *spec, check_outputs *to) {
    const om_tensor in = input(OM_FLOAT32, SHAPE(spec->rows, spec->columns));
    int64_t shape[2];
    OM_TRY(om_transpose_shape(shape, &in, NULL));
    const om_tensor out = output(to, OM_FLOAT32, 2, shape);
    if (spec->variant == ONE_SHOT)
        return om_transpose(&out, &in, NULL);
    if (spec->variant == MAKE_SHARED)
        return om_transpose_plan_create(&shared_transpose, &out, &in, NULL);
    om_transpose_plan *own = NULL;
    if (spec->variant == OWN_PLAN)
        OM_TRY(om_transpose_plan_create(&own, &out, &in, NULL));
    const om_status status = om_transpose_plan_run(own ? own : shared_transpose, out.data, in.data);
    om_transpose_plan_destroy(own);
    return status;
}

/* Along the longer axis. */
static om_status cumsum(const call_spec *spec, check_outputs *to) {
    const om_tensor in = input(OM_FLOAT32, SHAPE(spec->rows, spec->columns));
    const om_tensor out = output(to, OM_FLOAT32, 2, in.shape);
    const int axis = spec->columns > spec->rows;
    if (spec->variant == ONE_SHOT)
        return om_cumsum(&out, &in, axis, 0);
    if (spec->variant == MAKE_SHARED)
        return om_cumsum_plan_create(&shared_cumsum, &out, &in, axis, OM_SCAN_REVERSE);
    om_cumsum_plan *own = NULL;
    if (spec->variant == OWN_PLAN)
        OM_TRY(om_cumsum_plan_create(&own, &out, &in, axis, OM_SCAN_EXCLUSIVE));
    const om_status status = om_cumsum_plan_run(own ? own : shared_cumsum, out.data, in.data);
    om_cumsum_plan_destroy(own);
    return status;
}

static om_status complex_fft(const call_spec *spec, check_outputs *to) {
    const om_tensor in = input(OM_COMPLEX64, SHAPE(spec->rows, spec->columns));
    const om_tensor out = output(to, OM_COMPLEX64, 2, in.shape);
    const om_fft_spec how = {.axis_count = 2, .axes = {0, 1}};
    if (spec->variant == ONE_SHOT)
        return om_fft(&out, &in, &how);
    if (spec->variant == MAKE_SHARED)
        return om_fft_plan_create(&shared_fft, &out, &in, &how);
    om_fft_plan *own = NULL;
    if (spec->variant == OWN_PLAN)
        OM_TRY(om_fft_plan_create(&own, &out, &in, &how));
    const om_status status = om_fft_plan_run(own ? own : shared_fft, out.data, in.data);
    om_fft_plan_destroy(own);
    return status;
}

static om_status real_fft(const call_spec *spec, check_outputs *to) {
    const int64_t bins =
        spec->variant == OM_FFT_REAL_TO_FULL ? spec->columns : spec->columns / 2 + 1;
    const int64_t reals[] = {spec->rows, spec->columns}, spectrum[] = {spec->rows, bins};
    const bool back = spec->variant == OM_FFT_HALF_TO_REAL;
    const om_tensor in = input(back ? OM_COMPLEX128 : OM_FLOAT64, 2, back ? spectrum : reals);
    const om_tensor out = output(to, back ? OM_FLOAT64 : OM_COMPLEX128, 2, back ? reals : spectrum);
    return om_fft(&out, &in,
                  &(om_fft_spec){.kind = spec->variant, .axis_count = 2, .axes = {0, 1}});
}

static const om_quantization fine = {0.01F, 3}, coarse = {0.02F, 7};

static om_status quantize_and_back(const call_spec *spec, check_outputs *to) {
    const om_tensor x = input(OM_FLOAT32, SHAPE(spec->rows, spec->columns));
    const om_tensor codes = output(to, OM_UINT8, 2, x.shape);
    const om_tensor values = output(to, OM_FLOAT32, 2, x.shape);
    OM_TRY(om_quantization_check(codes.dtype, fine));
    OM_TRY(om_quantize(&x, fine, &codes));
    return om_dequantize(&codes, fine, &values);
}

enum { WITH_TENSOR, WITH_TURNED, WITH_SCALAR };

static om_status compare(const call_spec *spec, check_outputs *to) {
    const om_tensor a = input(OM_UINT8, SHAPE(spec->rows, spec->columns));
    om_tensor b = a;
    if (spec->variant == WITH_TURNED)
        b.strides[0] = 1, b.strides[1] = spec->rows;
    int rank;
    int64_t shape[2];
    OM_TRY(om_qcompare_shape(&a, &b, &rank, shape));
    const om_tensor out = output(to, OM_BOOL, rank, shape);
    return spec->variant == WITH_SCALAR ? om_qcompare_scalar(OM_LT, &a, fine, 1, &out)
                                        : om_qcompare(OM_LT, &a, fine, &b, coarse, &out);
}

/* With several rows, each has a parameter of its own. */
static om_status draw_reals(const call_spec *spec, check_outputs *to) {
    const om_tensor each = input(OM_FLOAT32, SHAPE(spec->rows, 1));
    const om_param half = {spec->rows > 1 ? &each : NULL, 0.5}, two = {NULL, 2};
    om_tensor out[5];
    for (int k = 0; k < 5; k++)
        out[k] = output(to, OM_FLOAT32, SHAPE(spec->rows, spec->columns));
    om_rng rng = {.seed = 1};
    OM_TRY(om_random_uniform(&rng, half, two, &out[0]));
    OM_TRY(om_random_normal(&rng, two, half, &out[1]));
    OM_TRY(om_random_exponential(&rng, half, &out[2]));
    OM_TRY(om_random_strict(&rng, OM_RANDOM_NORMAL, half, two, &out[4]));
    return om_random_gamma(&rng, half, two, &out[3]);
}

static om_status draw_integers(const call_spec *spec, check_outputs *to) {
    const om_tensor each = input(OM_FLOAT32, SHAPE(spec->rows, 1));
    const om_param half = {spec->rows > 1 ? &each : NULL, 0.5}, many = {NULL, 20};
    om_tensor out[6];
    for (int k = 0; k < 6; k++)
        out[k] = output(to, OM_INT32, SHAPE(spec->rows, spec->columns));
    om_rng rng = {.seed = 2};
    OM_TRY(om_random_bits(&rng, &out[0]));
    OM_TRY(om_random_randint(&rng, (om_int_param){NULL, -3}, (om_int_param){NULL, 99}, &out[1]));
    OM_TRY(om_random_randint_inclusive(&rng, (om_int_param){NULL, 1}, (om_int_param){NULL, 6},
                                       &out[5]));
    OM_TRY(om_random_poisson(&rng, half, &out[2]));
    OM_TRY(om_random_negative_binomial(&rng, many, half, &out[3]));
    return om_random_generalized_negative_binomial(&rng, many, half, &out[4]);
}

/* The variant is the number of draws from each row. */
static om_status draw_classes(const call_spec *spec, check_outputs *to) {
    const om_tensor probs = input(OM_FLOAT32, SHAPE(spec->rows, spec->columns));
    const om_tensor grad = input(OM_FLOAT32, SHAPE(spec->rows, spec->variant));
    const om_tensor draws = output(to, OM_INT32, 2, grad.shape);
    const om_tensor grad_probs = output(to, OM_FLOAT32, 2, probs.shape);
    OM_TRY(om_random_categorical(&(om_rng){.seed = 3}, &probs, &draws, NULL));
    return om_random_categorical_backward(&grad, &probs, &draws, &grad_probs);
}

static om_status grids(const call_spec *spec, check_outputs *to) {
    const int64_t images = spec->rows, side = spec->columns;
    const om_tensor theta = input(OM_FLOAT32, SHAPE(images, 2, 3));
    const om_tensor flow = input(OM_FLOAT32, SHAPE(images, 2, side, side));
    const om_tensor affine = output(to, OM_FLOAT32, SHAPE(images, side, side, 2));
    const om_tensor warped = output(to, OM_FLOAT32, 4, affine.shape);
    const om_tensor grad_theta = output(to, OM_FLOAT32, 3, theta.shape);
    const om_tensor grad_flow = output(to, OM_FLOAT32, 4, flow.shape);
    OM_TRY(om_affine_grid(&theta, &affine, true));
    OM_TRY(om_affine_grid_backward(&affine, &grad_theta, true));
    OM_TRY(om_warp_grid(&flow, &warped, true));
    return om_warp_grid_backward(&warped, &grad_flow, true);
}

/* The variant is the number of channels. */
static om_status sample(const call_spec *spec, check_outputs *to) {
    const int64_t images = spec->rows, side = spec->columns;
    const om_tensor x = input(OM_FLOAT32, SHAPE(images, spec->variant, side, side));
    const om_tensor grid = input(OM_FLOAT32, SHAPE(images, side, side, 2));
    const om_tensor out = output(to, OM_FLOAT32, 4, x.shape);
    const om_tensor grad_x = output(to, OM_FLOAT32, 4, x.shape);
    const om_tensor grad_grid = output(to, OM_FLOAT32, 4, grid.shape);
    OM_TRY(om_bilinear_sample(&x, &grid, &out, OM_PADDING_ZEROS, true));
    return om_bilinear_sample_backward(&out, &x, &grid, &grad_x, &grad_grid, OM_PADDING_ZEROS,
                                       true);
}

/* The variant is the depth. The weights are transposed, as in a linear layer. */
static om_status linear(const call_spec *spec, check_outputs *to) {
    const om_tensor x = input(OM_FLOAT32, SHAPE(spec->rows, spec->variant));
    const om_tensor bias = input(OM_FLOAT32, SHAPE(spec->columns));
    om_tensor weights = input(OM_FLOAT32, SHAPE(spec->variant, spec->columns));
    weights.strides[0] = 1, weights.strides[1] = spec->variant;
    const om_tensor out = output(to, OM_FLOAT32, SHAPE(spec->rows, spec->columns));
    return om_matmul(&out, &x, &weights, &bias, NULL);
}

/* Queries by keys. The variant is the number of query heads, which share two key heads. */
static om_status attention(const call_spec *spec, check_outputs *to) {
    const om_tensor query = input(OM_FLOAT32, SHAPE(spec->variant, spec->rows, 64));
    const om_tensor key = input(OM_FLOAT32, SHAPE(2, spec->columns, 64));
    const om_tensor out = output(to, OM_FLOAT32, 3, query.shape);
    const om_tensor logsumexp = output(to, OM_FLOAT32, 2, query.shape);
    return om_scaled_dot_product_attention(&out, &logsumexp, &query, &key, &key, NULL, NULL);
}

static om_status max_pool(const call_spec *spec, check_outputs *to) {
    const om_tensor x = input(OM_FLOAT32, SHAPE(spec->rows, spec->columns));
    const om_pool2d_options options = {.kernel_size = {2, 2}};
    int64_t shape[2];
    OM_TRY(om_max_pool2d_shape(shape, &x, &options));
    const om_tensor out = output(to, OM_FLOAT32, 2, shape),
                    indices = output(to, OM_INT64, 2, shape);
    return om_max_pool2d(&out, &indices, &x, &options);
}

static om_status normalize(const call_spec *spec, check_outputs *to) {
    const om_tensor x = input(OM_FLOAT32, SHAPE(spec->rows, spec->columns));
    const om_tensor halves = input(OM_FLOAT16, 2, x.shape);
    const om_tensor bias = input(OM_FLOAT32, SHAPE(spec->columns));
    const om_tensor out = output(to, OM_FLOAT32, 2, x.shape);
    const om_tensor out_halves = output(to, OM_FLOAT16, 2, x.shape);
    OM_TRY(om_layer_norm(&out, NULL, NULL, &x, NULL, &bias, 1e-5, NULL));
    OM_TRY(om_rms_norm(&out, NULL, &out, NULL, 1e-5, NULL));
    OM_TRY(om_log_softmax(&out, &out, 0, NULL));
    return om_softmax(&out_halves, &halves, 1, NULL);
}

/* The second output has gaps, and so needs a temporary tensor. */
static om_status activate(const call_spec *spec, check_outputs *to) {
    const om_tensor x = input(OM_BFLOAT16, SHAPE(spec->rows, spec->columns));
    const om_tensor out = output(to, OM_BFLOAT16, 2, x.shape);
    om_tensor spread = output(to, OM_BFLOAT16, SHAPE(spec->rows, spec->columns, 2));
    spread.rank = 2;
    OM_TRY(om_gelu(&out, &x, NULL));
    OM_TRY(om_gelu_tanh(&out, &out, NULL));
    OM_TRY(om_silu(&out, &out, NULL));
    OM_TRY(om_sigmoid(&out, &out, NULL));
    return om_tanh(&spread, &x, NULL);
}

static void run_members_in_turn(void *context, int members, om_team_work *work, void *job) {
    (void)context;
    while (members-- > 0)
        work(job, members);
}

static om_status normalize_on_a_team(const call_spec *spec, check_outputs *to) {
    OM_TRY(om_set_team(&(om_team){.threads = 3, .run = run_members_in_turn}));
    const om_status status = normalize(spec, to);
    om_set_team(NULL);
    return status;
}

static const call_spec specs[] = {
    {"transpose", transpose, SIDE, SIDE + 3, ONE_SHOT},
    {"transpose of three columns", transpose, DRAWS, 3, OWN_PLAN},
    {"transpose by a shared plan", transpose, SIDE + 1, SIDE, SHARED_PLAN},
    {"cumsum of one line", cumsum, 1, SIDE *SIDE, ONE_SHOT},
    {"cumsum down columns", cumsum, SIDE + 1, SIDE, OWN_PLAN},
    {"cumsum by a shared plan", cumsum, SIDE, SIDE + 1, SHARED_PLAN},
    {"quantize and dequantize", quantize_and_back, SIDE, SIDE, 0},
    {"compare", compare, SIDE, 2 * SIDE, WITH_TENSOR},
    {"compare with a transposed tensor", compare, 2048, 2304, WITH_TURNED},
    {"compare with a scalar", compare, SIDE, 2 * SIDE, WITH_SCALAR},
    {"real draws", draw_reals, 1, DRAWS, 0},
    {"real draws with a parameter each", draw_reals, DRAWS / 2, 1, 0},
    {"integer draws", draw_integers, 1, DRAWS, 0},
    {"integer draws with a parameter each", draw_integers, DRAWS / 4, 1, 0},
    {"classes by table", draw_classes, 8, 100, DRAWS / 16},
    {"classes by search", draw_classes, 32, 5000, 2},
    {"grids of one image", grids, 1, 256, 0},
    {"grids of many images", grids, 16, 64, 0},
    {"samples of one image", sample, 1, 96, 3},
    {"samples of many channels", sample, 4, 24, 32},
    {"matmul of many rows", linear, 48, 100, 256},
    {"matmul of a few rows", linear, 8, 150, 1024},
    {"matmul with a split sum", linear, 17, 17, 6200},
    {"attention of many queries", attention, 40, 100, 2},
    {"attention on a long cache", attention, 1, 1100, 4},
    {"max pooling of long rows", max_pool, 24, 8000, 0},
    {"softmax and norm of many rows", normalize, 200, 180, 0},
    {"softmax and norm of one row", normalize, 1, 40000, 0},
    {"softmax and norm on a team", normalize_on_a_team, 200, 180, 0},
    {"activations", activate, 150, 200, 0},
    {"fft of smooth lengths", complex_fft, 240, 256, ONE_SHOT},
    {"fft of prime lengths", complex_fft, 131, 227, ONE_SHOT},
    {"fft of one line", complex_fft, 1, 3 << 16, ONE_SHOT},
    {"fft of one prime line", complex_fft, 1, 2039, OWN_PLAN},
    {"fft by a shared plan", complex_fft, 512, 105, SHARED_PLAN},
    {"fft of one real line", real_fft, 1, 90000, OM_FFT_REAL_TO_HALF},
    {"fft of one short line", complex_fft, 1, 250, OWN_PLAN},
    {"fft of one real prime line", real_fft, 1, 37, OM_FFT_REAL_TO_HALF},
    {"fft of real prime rows", real_fft, 24, 31, OM_FFT_HALF_TO_REAL},
    {"fft to a full spectrum", real_fft, 375, 135, OM_FFT_REAL_TO_FULL},
    {"fft to reals", real_fft, 384, 190, OM_FFT_HALF_TO_REAL},
};

enum { CALLS = sizeof specs / sizeof *specs };
static uint64_t expected[CALLS];

static uint64_t digest(const check_outputs *outputs) {
    const uint64_t *words = (const uint64_t *)outputs->memory;
    uint64_t sum = 0;
    for (size_t k = 0; k < outputs->used / sizeof *words; k++)
        sum = (sum ^ sum >> 29) * 0x9e3779b97f4a7c15 + words[k];
    return sum;
}

check_outputs check_outputs_new(void) {
    return (check_outputs){om_alloc(BUFFER_BYTES), 0};
}

void check_outputs_free(check_outputs *outputs) {
    om_free(outputs->memory);
}

int check_calls_setup(void **state) {
    (void)state;
    check_rng rng = {1};
    input_memory = om_alloc(BUFFER_BYTES);
    for (size_t k = 0; k < BUFFER_BYTES / sizeof *input_memory; k++)
        input_memory[k] = (float)(0.25 + check_uniform(&rng) / 2);
    check_outputs outputs = check_outputs_new();
    check_ok(om_set_num_threads(1));
    for (int call = 0; call < CALLS; call++) {
        call_spec maker = specs[call];
        maker.variant = MAKE_SHARED;
        if (strstr(maker.name, "shared plan"))
            check_ok(maker.run(&maker, &outputs));
        check_ok(check_call_run(call, &outputs));
        expected[call] = digest(&outputs);
    }
    check_outputs_free(&outputs);
    return 0;
}

int check_calls_teardown(void **state) {
    (void)state;
    om_transpose_plan_destroy(shared_transpose);
    om_cumsum_plan_destroy(shared_cumsum);
    om_fft_plan_destroy(shared_fft);
    om_free(input_memory);
    return 0;
}

int check_call_count(void) {
    return CALLS;
}

const char *check_call_name(int call) {
    return specs[call].name;
}

int check_call_named(const char *name) {
    for (int call = 0; call < CALLS; call++)
        if (strcmp(specs[call].name, name) == 0)
            return call;
    check_fail("no call is named '%s'", name);
}

om_status check_call_run(int call, check_outputs *outputs) {
    outputs->used = 0;
    return specs[call].run(&specs[call], outputs);
}

bool check_call_is_right(int call, const check_outputs *outputs) {
    return digest(outputs) == expected[call];
}
