/* BilinearSampler, forward and backward, as MXNet defines it, with the paddings of PyTorch. */
#include <stdlib.h>
#include <string.h>

#include "model/case.h"
#include "model/elements.h"
#include "model/values.h"
#include "model/variant_list.h"
#include "verify/expect.h"

#define SHARED_PARAMS                                                                            \
    {"dtype", PARAM_DTYPE, "float32", NAMES("float32", "float64"),                               \
     .meaning = "The type of all the tensors"},                                                  \
        {"shape", PARAM_SHAPE, .meaning = "The shape of the images, BxCxHxW"},                   \
        {"target_shape", PARAM_SHAPE, .optional = true,                                          \
         .meaning = "The height and width of the grid; by default, those of the images"},        \
        {"padding",       PARAM_CHOICE,                                                          \
         "zeros",         NAMES("zeros", "border", "reflection"),                                \
         .keyword = true, .meaning = "What lies outside an image"},                              \
        {"align_corners", PARAM_BOOL, "true", .keyword = true,                                   \
         .meaning = "-1 and 1 are the centres of the outer pixels, not their outer edges"},      \
        {"grid", PARAM_CHOICE, "normal", NAMES("normal", "uniform", "smooth"),                   \
         .meaning = "Random points, half of which miss the image; random points in it; or a "    \
                    "smooth warp"},                                                              \
    {                                                                                            \
        "channels", PARAM_CHOICE, NULL, NAMES("first", "last"),                                  \
            .optional = true,                                                                    \
            .meaning = "With `last`, the images, the samples and their gradients lie in memory " \
                       "as BxHxWxC"                                                              \
    }

static const param_def forward_params[] = {SHARED_PARAMS, OUT_PARAM, {0}};
static const param_def backward_params[] = {SHARED_PARAMS, GRAD_PARAM, OUT_PARAM, {0}};

/* No pixel is larger: normal_at cannot give more. */
static const double PEAK = 8.6;

/* What the reference adds up for one pixel of the images' gradient. */
typedef struct pixel_sum {
    double sum, magnitude, drift, terms;
} pixel_sum;

static bool is_backward(const bench_case *c) {
    return c->op->params == backward_params;
}

static bool has_channels_last(const bench_case *c) {
    return case_has(c, "channels") && case_is(c, "channels", "last");
}

/* A tensor of BxCxHxW, in the case's layout. */
static bool add_images(bench_case *c, const char *name, tensor_role role, const int64_t *shape,
                       fault *why) {
    tensor_spec spec = {name, role, case_dtype(c, "dtype"), 4, shape};
    int64_t strides[] = {0, 1, 0, shape[1]};
    if (has_channels_last(c) && !__builtin_mul_overflow(shape[1], shape[3], &strides[2]) &&
        !__builtin_mul_overflow(strides[2], shape[2], &strides[0]))
        spec.strides = strides; /* otherwise the shape is refused as too large */
    return case_add_tensor(c, &spec, why);
}

static bool describe(bench_case *c, fault *why) {
    int64_t images[OM_MAX_RANK], size[OM_MAX_RANK];
    if (case_ints(c, "shape", images) != 4 || images[2] < 1 || images[3] < 1)
        return REFUSE(why, "shape must be BxCxHxW, with at least one pixel");
    size[0] = images[2], size[1] = images[3];
    if (case_has(c, "target_shape") && case_ints(c, "target_shape", size) != 2)
        return REFUSE(why, "target_shape must be HxW");
    if (size[0] == images[2] && size[1] == images[3])
        json_object_del(c->params, "target_shape");
    if (!has_channels_last(c) || images[1] < 2)
        json_object_del(c->params, "channels");

    const int64_t grid[] = {images[0], 2, size[0], size[1]};
    const int64_t sampled[] = {images[0], images[1], size[0], size[1]};
    const om_dtype dtype = case_dtype(c, "dtype");
    if ((is_backward(c) && !add_images(c, "grad", TENSOR_INPUT, sampled, why)) ||
        !add_images(c, "data", TENSOR_INPUT, images, why) ||
        !case_add_tensor(c, &(tensor_spec){"grid", TENSOR_INPUT, dtype, 4, grid}, why))
        return false;
    if (!is_backward(c))
        return add_images(c, "out", TENSOR_OUTPUT, sampled, why);
    c->elements = c->inputs[0].span;
    const int64_t interleaved = has_channels_last(c) ? images[1] : 1;
    c->check_bytes =
        c->inputs[1].span ? interleaved * images[2] * images[3] * (int64_t)sizeof(pixel_sum) : 0;
    return add_images(c, "grad_data", TENSOR_OUTPUT, images, why) &&
           case_add_tensor(c, &(tensor_spec){"grad_grid", TENSOR_OUTPUT, dtype, 4, grid}, why);
}

/* A gradient of ones would hide a missing product with it, and a smooth grid hardly leaves the
 * image, so it would hide the padding. */
static void add_variants(const bench_case *c, variant_list *list) {
    if (is_backward(c))
        variants_add(list, "grad=normal");
    variants_set_base(list, "grid=normal%s", is_backward(c) ? "/grad=normal" : "");
}

/* A slight turn and zoom with a ripple, as in a real warp; the seed moves it by a little. */
static void fill_smooth(const case_tensor *grid, int64_t first, int64_t count, uint64_t seed) {
    const int64_t height = grid->view.shape[2], width = grid->view.shape[3];
    for (int64_t at = first; at < first + count; at++) {
        const int64_t plane = at / width / height;
        const double x = (double)(2 * (at % width) + 1) / (double)width - 1;
        const double y = (double)(2 * (at / width % height) + 1) / (double)height - 1;
        const double along = plane % 2 ? y : x, across = plane % 2 ? -x : y;
        const double turn = 0.2 * sin((double)(plane - plane % 2) + 1);
        const double shift = 0.002 * uniform_at(seed, (uint64_t)plane);
        fill_one(grid, at, 0.95 * along + turn * across + 0.03 * sin(5 * across) + shift);
    }
}

static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    seed = random_at(seed, (uint64_t)input);
    if (is_backward(c) && input == 0)
        fill_gradient(c, input, first, count, seed);
    else if (input == c->input_count - 1 && case_is(c, "grid", "smooth"))
        fill_smooth(&c->inputs[input], first, count, seed);
    else if (input == c->input_count - 1 && case_is(c, "grid", "uniform"))
        for (int64_t at = first; at < first + count; at++)
            fill_one(&c->inputs[input], at, 2 * uniform_at(seed, (uint64_t)at) - 1);
    else
        fill_normal(&c->inputs[input], first, count, seed);
}

typedef struct reference {
    const om_tensor *grad, *images, *grid;
    int64_t channels, height, width, points;
    int64_t interleaved; /* planes whose elements alternate in memory: all channels, or 1 */
    bool align_corners, clips, reflects;
    double roundoff;
} reference;

/* Where element `at` of a plane of `size` elements is in its tensor. */
static int64_t position_in(const reference *ref, int64_t plane, int64_t size, int64_t at) {
    const int64_t channel = plane % ref->interleaved;
    return (plane - channel) * size + at * ref->interleaved + channel;
}

static double grad_at(const reference *ref, int64_t plane, int64_t point) {
    return element_real(ref->grad, position_in(ref, plane, ref->points, point));
}

/* Where a point falls along one side of the image. */
typedef struct place {
    int64_t pixel;   /* the one before the point; may lie outside the image */
    double fraction; /* of the way to the next */
    double slope;    /* pixels per unit of the grid */
    double slack;    /* pixels by which a backend's rounding may move it */
    bool on_kink;    /* so near a pixel's centre, where the slope jumps, that it may fall on either
                        side */
} place;

static place locate(const reference *ref, double coordinate, int64_t length) {
    const double last = (double)(length - 1), span = ref->align_corners ? last : last + 1;
    place at = {.slope = span / 2, .slack = 4 * ref->roundoff * span * (fabs(coordinate) + 1)};
    if (ref->reflects) {
        const double phase = coordinate + 1 - 4 * floor((coordinate + 1) / 4);
        coordinate = phase > 2 ? 3 - phase : phase - 1;
        at.slope *= phase > 2 ? -1 : 1;
    }
    double position = (coordinate * span + last) / 2;
    const double low = ref->clips ? 0 : -2, high = ref->clips ? last : last + 2;
    at.on_kink = position > low - at.slack && position < high + at.slack &&
                 fabs(position - floor(position + 0.5)) <= at.slack;
    if (position <= low || position >= high) {
        position = position <= low ? low : high;
        at.slope = 0;
    }
    at.pixel = (int64_t)floor(position);
    at.fraction = position - floor(position);
    return at;
}

/* The four pixels around a point: (y, x), (y, x + 1), (y + 1, x) and (y + 1, x + 1). */
typedef struct taps {
    place x, y;
    int64_t offsets[4]; /* -1 outside the image */
    double weights[4];
    double drift; /* how far rounding may move a weight */
} taps;

static taps taps_at(const reference *ref, int64_t batch, int64_t point) {
    const int64_t at = 2 * batch * ref->points + point;
    taps found = {locate(ref, element_real(ref->grid, at), ref->width),
                  locate(ref, element_real(ref->grid, at + ref->points), ref->height)};
    for (int k = 0; k < 4; k++) {
        const int64_t x = found.x.pixel + k % 2, y = found.y.pixel + k / 2;
        const bool inside = x >= 0 && x < ref->width && y >= 0 && y < ref->height;
        found.offsets[k] = inside ? y * ref->width + x : -1;
        found.weights[k] = (k % 2 ? found.x.fraction : 1 - found.x.fraction) *
                           (k / 2 ? found.y.fraction : 1 - found.y.fraction);
    }
    found.drift = 8 * ref->roundoff + found.x.slack + found.y.slack;
    return found;
}

/* Reads the four pixels. Returns a bound on the summed magnitudes of those that a backend may have
 * used, which on a kink can be two others. */
static double read_pixels(const reference *ref, const taps *at, int64_t plane, double *values) {
    double magnitude = at->x.on_kink || at->y.on_kink ? 2 * PEAK : 0;
    for (int k = 0; k < 4; k++) {
        const int64_t position = position_in(ref, plane, ref->height * ref->width, at->offsets[k]);
        values[k] = at->offsets[k] < 0 ? 0 : element_real(ref->images, position);
        magnitude += fabs(values[k]);
    }
    return magnitude;
}

/* The interleaved planes from `first` on. */
static void check_samples(const reference *ref, int64_t first, expectation *out) {
    for (int64_t point = 0; point < ref->points; point++) {
        const taps at = taps_at(ref, first / ref->channels, point);
        for (int64_t plane = first; plane < first + ref->interleaved; plane++) {
            double values[4], sum = 0;
            const double magnitude = read_pixels(ref, &at, plane, values);
            for (int k = 0; k < 4; k++)
                sum += at.weights[k] * values[k];
            expect_next(out, sum, at.drift * magnitude);
        }
    }
}

/* Adds one plane's terms to `sums`, which interleave as the planes do. Returns its `stray`. */
static double scatter_plane(const reference *ref, int64_t plane, pixel_sum *sums) {
    double stray = 0; /* what a point on a kink may give to a pixel that is not one of its four */
    for (int64_t point = 0; point < ref->points; point++) {
        const taps at = taps_at(ref, plane / ref->channels, point);
        const double grad = grad_at(ref, plane, point);
        if (at.x.on_kink || at.y.on_kink)
            stray = fmax(stray, 4 * at.drift * fabs(grad));
        for (int k = 0; k < 4; k++) {
            if (at.offsets[k] < 0)
                continue;
            pixel_sum *to = &sums[at.offsets[k] * ref->interleaved + plane % ref->interleaved];
            *to = (pixel_sum){to->sum + grad * at.weights[k],
                              to->magnitude + fabs(grad) * at.weights[k],
                              to->drift + fabs(grad) * at.drift, to->terms + 1};
        }
    }
    return stray;
}

static void check_image_gradient(const reference *ref, int64_t first, pixel_sum *sums,
                                 expectation *out) {
    const int64_t count = ref->interleaved * ref->height * ref->width;
    memset(sums, 0, (size_t)count * sizeof *sums);
    double stray = 0;
    for (int64_t plane = first; plane < first + ref->interleaved; plane++)
        stray = fmax(stray, scatter_plane(ref, plane, sums));
    for (const pixel_sum *of = sums; of < sums + count; of++)
        expect_next(out, of->sum, stray + of->drift + ref->roundoff * of->terms * of->magnitude);
}

static void check_grid_gradient(const reference *ref, int64_t batch, bool of_y, expectation *out) {
    for (int64_t point = 0; point < ref->points; point++) {
        const taps at = taps_at(ref, batch, point);
        const place *along = of_y ? &at.y : &at.x, *across = of_y ? &at.x : &at.y;
        double sum = 0, magnitude = 0;
        for (int64_t plane = batch * ref->channels; plane < (batch + 1) * ref->channels; plane++) {
            const double grad = grad_at(ref, plane, point);
            double values[4];
            magnitude += fabs(grad) * read_pixels(ref, &at, plane, values);
            const double near = values[of_y ? 2 : 1] - values[0];
            const double far = values[3] - values[of_y ? 1 : 2];
            sum += grad * (near + across->fraction * (far - near));
        }
        const double drift = at.drift + ref->roundoff * (double)ref->channels;
        if (along->on_kink)
            expect_any_number(out);
        else
            expect_next(out, sum * along->slope, drift * magnitude * fabs(along->slope));
    }
}

static void check(const bench_case *c, readback *outputs, verdict *result) {
    const om_tensor *images = &c->inputs[c->input_count - 2].view;
    const om_tensor *grid = &c->inputs[c->input_count - 1].view;
    const reference ref = {.grad = &c->inputs[0].view,
                           .images = images,
                           .grid = grid,
                           .channels = images->shape[1],
                           .height = images->shape[2],
                           .width = images->shape[3],
                           .points = grid->shape[2] * grid->shape[3],
                           .interleaved = has_channels_last(c) ? images->shape[1] : 1,
                           .align_corners = case_bool(c, "align_corners"),
                           .clips = !case_is(c, "padding", "zeros"),
                           .reflects = case_is(c, "padding", "reflection"),
                           .roundoff = roundoff_of(images->dtype)};
    expectation out = {c, outputs, 0, result};
    pixel_sum *sums = zeroed((size_t)c->check_bytes, 1);
    for (int64_t plane = 0; plane < images->shape[0] * ref.channels; plane += ref.interleaved) {
        if (is_backward(c))
            check_image_gradient(&ref, plane, sums, &out);
        else
            check_samples(&ref, plane, &out);
    }
    free(sums);
    expect_finish(&out);
    if (!is_backward(c))
        return;
    out = (expectation){c, outputs, 1, result};
    for (int64_t plane = 0; plane < 2 * images->shape[0]; plane++)
        check_grid_gradient(&ref, plane / 2, plane % 2, &out);
    expect_finish(&out);
}

/* In the original, `grid` is the grid's shape, and the dtype is always float32 and not shown. */
static json_t *opperf_inputs(const bench_case *c) {
    const om_tensor *grid = &case_tensor_named(c, "grid")->view;
    json_t *inputs = json_pack("{sO so sn}", "data", json_object_get(c->params, "shape"), "grid",
                               json_of_ints(grid->shape, grid->rank), "shape");
    if (!case_is(c, "grid", "normal"))
        json_object_set(inputs, "grid_values", json_object_get(c->params, "grid"));
    if (case_is(c, "dtype", "float32"))
        json_object_set_new(inputs, "dtype", json_null());
    return inputs;
}

#define EVERY_MODE "padding: [zeros, border, reflection], align_corners: [false, true], "

static const char *const edge_cases[] = {
    EVERY_MODE "shape: 2x3x17x30, target_shape: 40x21",
    EVERY_MODE "shape: 1x2x9x12, grid: smooth, dtype: float64, out: fresh",
    EVERY_MODE "shape: 5x1x1x1",
    "shape: 2x3x17x30, target_shape: 9x21, channels: last, out: [given, fresh]",
    NULL,
};

#define COMMON                                                                        \
    .describe = describe, .fill = fill, .check = check, .add_variants = add_variants, \
    .upstream.opperf_inputs = opperf_inputs

const op_def bilinear_ops[] = {
    {"BilinearSampler", "Interpolates images at the points of a grid", forward_params,
     .backward = "BilinearSampler_backward", COMMON,
     .definition = "`data` holds the images. `grid` is Bx2xHxW, with x in channel 0 and y in "
                   "channel 1, where an image spans -1 to 1. Each element of `out` is the weighted "
                   "mean of the four pixels around its point.",
     .examples = NAMES("shape: 2x3x17x30, target_shape: 40x21"), .edge_cases = edge_cases},
    {"BilinearSampler_backward", "The gradients of the images and of the grid", backward_params,
     COMMON,
     .definition = "`grad` is the gradient of the forward pass's `out`. The outputs are the "
                   "gradients of `data` and of `grid`."},
    {0},
};
