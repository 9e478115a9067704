/* GridGenerator, forward and backward, as MXNet defines it. */
#include <inttypes.h>

#include "model/case.h"
#include "model/elements.h"
#include "model/values.h"
#include "model/variant_list.h"
#include "verify/expect.h"

#define SHARED_PARAMS                                                                              \
    {"dtype", PARAM_DTYPE, "float32", NAMES("float32", "float64"),                                 \
     .meaning = "The type of all the tensors"},                                                    \
        {"transform_type",                                                                         \
         PARAM_CHOICE,                                                                             \
         NULL,                                                                                     \
         NAMES("affine", "warp"),                                                                  \
         .keyword = true,                                                                          \
         .meaning = "Whether `data` holds matrices or a flow"},                                    \
        {"shape", PARAM_SHAPE,                                                                     \
         .meaning = "The shape of `data`: Bx6 for `affine`, Bx2xHxW for `warp`"},                  \
        {"target_shape", PARAM_SHAPE, .optional = true, .meaning = "HxW, which `affine` needs"}, { \
        "align_corners", PARAM_BOOL, "true",                                                       \
            .keyword = true,                                                                       \
            .meaning = "-1 and 1 are the centres of the outer pixels, not their outer edges"       \
    }

static const param_def forward_params[] = {SHARED_PARAMS, OUT_PARAM, {0}};
static const param_def backward_params[] = {SHARED_PARAMS, GRAD_PARAM, OUT_PARAM, {0}};

static bool is_backward(const bench_case *c) {
    return c->op->params == backward_params;
}

static bool find_grid_shape(bench_case *c, const int64_t *data, int rank, int64_t *grid,
                            fault *why) {
    grid[0] = data[0], grid[1] = 2;
    if (case_is(c, "transform_type", "warp")) {
        if (rank != 4 || data[1] != 2)
            return REFUSE(why, "for warp, shape must be Bx2xHxW");
        json_object_del(c->params, "target_shape");
        grid[2] = data[2], grid[3] = data[3];
    } else if (rank != 2 || data[1] != 6) {
        return REFUSE(why, "for affine, shape must be Bx6");
    } else if (case_ints(c, "target_shape", grid + 2) != 2) {
        return REFUSE(why, "for affine, target_shape must be HxW");
    }
    const int64_t least = case_bool(c, "align_corners") ? 2 : 1;
    return (grid[2] >= least && grid[3] >= least) ||
           REFUSE(why,
                  "the grid is %" PRId64 "x%" PRId64 ", but each side must be at least %" PRId64,
                  grid[2], grid[3], least);
}

static bool describe(bench_case *c, fault *why) {
    int64_t data[OM_MAX_RANK] = {0}, grid[2 + OM_MAX_RANK];
    const int rank = case_ints(c, "shape", data);
    const om_dtype dtype = case_dtype(c, "dtype");
    if (!find_grid_shape(c, data, rank, grid, why))
        return false;
    if (!is_backward(c))
        return case_add_tensor(c, &(tensor_spec){"data", TENSOR_INPUT, dtype, rank, data}, why) &&
               case_add_tensor(c, &(tensor_spec){"out", TENSOR_OUTPUT, dtype, 4, grid}, why);
    if (!case_add_tensor(c, &(tensor_spec){"grad", TENSOR_INPUT, dtype, 4, grid}, why))
        return false;
    c->elements = c->inputs[0].span;
    return case_add_tensor(c, &(tensor_spec){"out", TENSOR_OUTPUT, dtype, rank, data}, why);
}

/* The other transform_type takes another shape. A gradient of ones would hide a missing product. */
static void add_variants(const bench_case *c, variant_list *list) {
    if (is_backward(c))
        variants_set_base(list, "grad=normal");
    variants_add_base(list);
    variants_add(list, "%s",
                 case_is(c, "transform_type", "warp")
                     ? "transform_type=affine/shape=3x6/target_shape=13x21"
                     : "transform_type=warp/shape=3x2x13x21");
}

static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    if (is_backward(c))
        fill_gradient(c, input, first, count, seed);
    else
        fill_normal(&c->inputs[input], first, count, seed);
}

/* Pixel k of a side has its centre at start + k * step. */
typedef struct side {
    int64_t length;
    double start, step;
} side;

typedef struct reference {
    const om_tensor *input;
    side sides[2]; /* x, then y */
    double roundoff;
    expectation *out;
} reference;

static side side_of(int64_t length, bool align_corners) {
    const double step = 2 / (double)(length - align_corners);
    return (side){length, align_corners ? -1 : step / 2 - 1, step};
}

static double centre(const side *along, int64_t pixel) {
    return along->start + (double)pixel * along->step;
}

/* This and the next three functions each check one plane of the grid: an image's x or its y. */
static void check_affine(const reference *ref, int64_t plane) {
    double row[3];
    for (int k = 0; k < 3; k++)
        row[k] = element_real(ref->input, 3 * plane + k);
    const double tolerance = 8 * ref->roundoff * (fabs(row[0]) + fabs(row[1]) + fabs(row[2]));
    for (int64_t i = 0; i < ref->sides[1].length; i++)
        for (int64_t j = 0; j < ref->sides[0].length; j++)
            expect_next(ref->out,
                        row[0] * centre(&ref->sides[0], j) + row[1] * centre(&ref->sides[1], i) +
                            row[2],
                        tolerance);
}

/* Any order of summation is allowed; its errors add up like a random walk. */
static void check_affine_backward(const reference *ref, int64_t plane) {
    const int64_t width = ref->sides[0].length, pixels = width * ref->sides[1].length;
    long double sums[3] = {0};
    double squares = 0;
    for (int64_t at = 0; at < pixels; at++) {
        const double grad = element_real(ref->input, plane * pixels + at);
        sums[0] += grad * centre(&ref->sides[0], at % width);
        sums[1] += grad * centre(&ref->sides[1], at / width);
        sums[2] += grad;
        squares += grad * grad;
    }
    const double magnitude = fabs((double)sums[2]) + 4 * sqrt(squares); /* of any partial sum */
    for (int k = 0; k < 3; k++)
        expect_next(ref->out, (double)sums[k],
                    ref->roundoff * (8 + sqrt((double)pixels)) * magnitude);
}

static void check_warp(const reference *ref, int64_t plane) {
    const side *along = &ref->sides[plane % 2];
    int64_t at = plane * ref->sides[0].length * ref->sides[1].length;
    for (int64_t i = 0; i < ref->sides[1].length; i++) {
        for (int64_t j = 0; j < ref->sides[0].length; j++) {
            const double shift = element_real(ref->input, at++) * along->step;
            expect_next(ref->out, centre(along, plane % 2 ? i : j) + shift,
                        8 * ref->roundoff * (2 + fabs(shift)));
        }
    }
}

static void check_warp_backward(const reference *ref, int64_t plane) {
    const int64_t pixels = ref->sides[0].length * ref->sides[1].length;
    for (int64_t at = plane * pixels; at < (plane + 1) * pixels; at++) {
        const double expected = element_real(ref->input, at) * ref->sides[plane % 2].step;
        expect_next(ref->out, expected, 4 * ref->roundoff * fabs(expected));
    }
}

static void check(const bench_case *c, readback *outputs, verdict *result) {
    static void (*const checks[2][2])(const reference *, int64_t) = {
        {check_affine, check_affine_backward}, {check_warp, check_warp_backward}};
    const om_tensor *input = &c->inputs[0].view;
    const int64_t *grid = is_backward(c) ? input->shape : c->outputs[0].view.shape;
    const bool align_corners = case_bool(c, "align_corners");
    const bool warp = case_is(c, "transform_type", "warp");
    expectation out = {c, outputs, 0, result};
    const reference ref = {input,
                           {side_of(grid[3], align_corners), side_of(grid[2], align_corners)},
                           roundoff_of(input->dtype),
                           &out};
    for (int64_t plane = 0; plane < 2 * grid[0]; plane++)
        checks[warp][is_backward(c)](&ref, plane);
    expect_finish(&out);
}

/* The original shows no dtype, which is always float32 there. */
static json_t *opperf_inputs(const bench_case *c) {
    json_t *inputs = json_pack("{sO}", "data", json_object_get(c->params, "shape"));
    json_object_set_new(inputs, "shape", json_null());
    if (case_is(c, "dtype", "float32"))
        json_object_set_new(inputs, "dtype", json_null());
    return inputs;
}

static const char *const examples[] = {
    "transform_type: affine, shape: 3x6, target_shape: 19x6",
    "transform_type: warp, shape: 3x2x9x21",
    NULL,
};

static const char *const edge_cases[] = {
    "transform_type: warp, shape: 3x2x9x21, align_corners: false",
    "transform_type: warp, shape: 1x2x2x2, dtype: float64, out: fresh, align_corners: [false, "
    "true]",
    "transform_type: affine, shape: 3x6, target_shape: 19x6, align_corners: false",
    "transform_type: affine, shape: 1x6, target_shape: 5x40, dtype: float64, out: fresh, "
    "align_corners: [false, true]",
    NULL,
};

#define COMMON                                                                        \
    .describe = describe, .fill = fill, .check = check, .add_variants = add_variants, \
    .upstream.opperf_inputs = opperf_inputs

const op_def grid_ops[] = {
    {"GridGenerator", "A sampling grid from affine matrices or from a flow", forward_params,
     .backward = "GridGenerator_backward", COMMON,
     .definition =
         "`out` is Bx2xHxW, with x in channel 0 and y in channel 1, where the image spans -1 to 1. "
         "With `affine`, each row of `data` is a 2x3 matrix, which multiplies (x, y, 1) of each "
         "pixel's centre. With `warp`, `data` moves each pixel's centre by that many pixels.",
     .examples = examples, .edge_cases = edge_cases},
    {"GridGenerator_backward", "The gradient of the matrices or of the flow", backward_params,
     COMMON,
     .definition =
         "`grad` is the gradient of the grid, and `out` is that of the forward pass's `data`."},
    {0},
};
