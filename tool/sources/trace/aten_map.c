#include "sources/trace/aten_map.h"

#include <math.h>
#include <string.h>

/* Adds the parameters. `in` are the call's arguments in the order of aten's schema, as the comment
 * on each function names them; those that the call lacks are empty. */
typedef bool drafter(const argument *in, id_builder *to);

enum { IN_PLACE = 0 };

struct counterpart {
    const char *event;
    const char *start; /* of the id; empty where the arguments decide the operator */
    drafter *write;
    int out; /* the place of out=, without which the call allocates its result */
};

static bool same(const char *a, const char *b) {
    return a && b && strcmp(a, b) == 0;
}

static bool same_dims(const argument *a, const argument *b) {
    return a->dims.count == b->dims.count &&
           memcmp(a->dims.at, b->dims.at, (size_t)a->dims.count * sizeof *a->dims.at) == 0;
}

static bool is_true(const argument *flag) {
    bool value;
    return text_to_bool(flag->value, &value) && value;
}

/* Null unless the value is the number of one of the names. */
static const char *named_by(const argument *number, const char *const *names) {
    int64_t index;
    if (!text_to_int(number->value, &index) || index < 0)
        return NULL;
    for (; *names && index > 0; index--)
        names++;
    return *names;
}

static bool moves_axes(const argument *from, const extents *order, const extents *perm) {
    int64_t previous = -1;
    for (int k = 0; k < perm->count; k++) {
        if (from->dims.at[order->at[perm->at[k]]] == 1)
            continue;
        if (perm->at[k] < previous)
            return true;
        previous = perm->at[k];
    }
    return false;
}

/* destination, source. Sorting each one's axes by stride shows how it is stored. */
static bool permuting_copy(const argument *in, id_builder *to) {
    const argument *into = &in[0], *from = &in[1];
    if (!same(argument_dtype(into), argument_dtype(from)) || !same_dims(into, from))
        return false;
    const extents read = argument_axis_order(from), written = argument_axis_order(into);
    argument stored = *from;
    extents place = {0}, perm = {read.count};
    for (int k = 0; k < read.count; k++) {
        stored.dims.at[k] = from->dims.at[read.at[k]];
        stored.strides.at[k] = from->strides.at[read.at[k]];
        place.at[read.at[k]] = k;
        if (stored.dims.at[k] == 0 || (stored.dims.at[k] > 1 && stored.strides.at[k] == 0))
            return false; /* empty, or a broadcast */
    }
    for (int k = 0; k < perm.count; k++)
        perm.at[k] = place.at[written.at[k]];
    if (!argument_is_dense(into, &written) || !moves_axes(from, &read, &perm))
        return false;
    id_add_list(to, "perm", &perm);
    return id_add_strided(to, &stored);
}

/* input, axis, dtype, out. A case sums floats in their own dtype and integers in int64. */
static bool cumsum(const argument *in, id_builder *to) {
    const char *dtype = argument_dtype(&in[0]);
    const char *natural = dtype && strstr(dtype, "float") ? dtype : "int64";
    const char *summed = *in[3].type    ? argument_dtype(&in[3])
                         : *in[2].value ? argument_as_dtype(&in[2])
                                        : natural;
    return same(summed, natural) && id_add_strided(to, &in[0]) && id_add_number(to, "axis", &in[1]);
}

static bool cumsum_in_place(const argument *in, id_builder *to) {
    to->approximate = true;
    return cumsum((const argument[]){in[0], in[1], in[2], in[0]}, to);
}

/* input, axes, and the scaling: none, by the root of the length, or by the length. */
static bool transform(const char *op, const argument *in, const argument *input, id_builder *to) {
    const char *norm = op[0] == 'i' ? named_by(&in[2], NAMES("forward", "ortho", "backward"))
                                    : named_by(&in[2], NAMES("backward", "ortho", "forward"));
    extents axes;
    if (!norm || !argument_as_ints(&in[1], &axes))
        return false;
    id_add(to, "%s/norm=%s", op, norm);
    id_add_list(to, "axes", &axes);
    return id_add_strided(to, input);
}

/* Then: whether it is forward. */
static bool complex_fft(const argument *in, id_builder *to) {
    return transform(is_true(&in[3]) ? "fftn" : "ifftn", in, &in[0], to);
}

/* Then: whether it keeps half of the spectrum. */
static bool real_fft(const argument *in, id_builder *to) {
    return transform(is_true(&in[3]) ? "rfftn" : "fftn", in, &in[0], to);
}

/* Then: the output's length. Bins beyond that length are not read. */
static bool inverse_real_fft(const argument *in, id_builder *to) {
    extents axes;
    int64_t length;
    if (!argument_as_ints(&in[1], &axes) || !text_to_int(in[3].value, &length) || length < 1)
        return false;
    argument bins = in[0];
    const int64_t last = axes.at[axes.count - 1];
    if (last < 0 || last >= bins.dims.count || bins.dims.at[last] <= length / 2)
        return false;
    bins.dims.at[last] = length / 2 + 1;
    if (!transform("irfftn", in, &bins, to))
        return false;
    id_add(to, "/odd=%d", (int)(length % 2));
    return true;
}

/* images, grid, mode, padding, align_corners. */
static bool sampler(const argument *in, id_builder *to) {
    const char *padding = named_by(&in[3], NAMES("zeros", "border", "reflection"));
    if (!named_by(&in[2], NAMES("bilinear")) || !padding || in[1].dims.count != 4)
        return false;
    id_add(to, "/padding=%s/grid=smooth", padding);
    id_add_list(to, "target_shape", &(extents){2, {in[1].dims.at[1], in[1].dims.at[2]}});
    to->approximate = true;
    return id_add_dense(to, &in[0]) && id_add_flag(to, "align_corners", &in[4]);
}

/* The gradient comes first. */
static bool sampler_backward(const argument *in, id_builder *to) {
    return sampler(in + 1, to);
}

/* theta or the gradient, the images' size, align_corners. */
static bool affine_grid(const argument *in, id_builder *to) {
    const char *dtype = argument_dtype(&in[0]);
    extents size;
    if (!dtype || !argument_as_ints(&in[1], &size) || size.count != 4)
        return false;
    id_add(to, "/transform_type=affine/dtype=%s", dtype);
    id_add_list(to, "shape", &(extents){2, {size.at[0], 6}});
    id_add_list(to, "target_shape", &(extents){2, {size.at[2], size.at[3]}});
    to->approximate = true;
    return id_add_flag(to, "align_corners", &in[2]);
}

/* The tensor to fill, then the law's parameters. */
static bool fill(const argument *in, const char *const *parameters, id_builder *to) {
    for (int k = 0; parameters[k]; k++)
        if (!id_add_number(to, parameters[k], &in[1 + k]))
            return false;
    return id_add_dense(to, &in[0]);
}

static bool uniform(const argument *in, id_builder *to) {
    return fill(in, NAMES("low", "high"), to);
}

static bool normal(const argument *in, id_builder *to) {
    return fill(in, NAMES("loc", "scale"), to);
}

static bool exponential(const argument *in, id_builder *to) {
    return fill(in, NAMES("lam"), to);
}

/* low, high and a generator, or only the last two. A high of None is not covered. */
static bool integers(const argument *in, id_builder *to) {
    const bool has_low = in[3].given;
    if (!fill(in, has_low ? NAMES("low", "high") : NAMES("high"), to))
        return false;
    id_add(to, "%s", has_low ? "" : "/low=0");
    return true;
}

/* A law whose parameters are tensors: a row for each set of them, and in it the draws that it is
 * broadcast to. The table has values that stand in for theirs. */
static bool draw_rows(const argument *in, int parameters, id_builder *to) {
    const char *dtype = NULL;
    double lengths[OM_MAX_RANK] = {0}, rows = 1, draws = 1;
    bool varies[OM_MAX_RANK] = {false};
    for (const argument *tensor = in; tensor < in + parameters; tensor++) {
        if (!argument_dtype(tensor))
            continue;
        dtype = dtype ? dtype : argument_dtype(tensor);
        for (int back = 0, axis = tensor->dims.count - 1; axis >= 0; back++, axis--) {
            if (tensor->dims.at[axis] == 0)
                return false;
            lengths[back] = fmax(lengths[back], (double)tensor->dims.at[axis]);
            varies[back] |= tensor->dims.at[axis] > 1 && tensor->strides.at[axis] != 0;
        }
    }
    for (int back = 0; back < OM_MAX_RANK; back++)
        *(varies[back] ? &rows : &draws) *= fmax(lengths[back], 1);
    if (!dtype || rows * draws > 0x1p53)
        return false;
    id_add(to, "/dtype=%s/rows=%.0f", dtype, rows);
    id_add_list(to, "shape", &(extents){draws > 1, {(int64_t)draws}});
    to->approximate = true;
    return true;
}

static bool draw_by_one(const argument *in, id_builder *to) {
    return draw_rows(in, 1, to);
}

/* With two scalars it has no tensor, and its inner normal_ is the case. */
static bool draw_by_two(const argument *in, id_builder *to) {
    return draw_rows(in, 2, to);
}

/* weights, draws, replacement; which makes no difference to a single draw. */
static bool multinomial(const argument *in, id_builder *to) {
    const char *dtype = argument_dtype(&in[0]);
    if (!dtype || !(is_true(&in[2]) || same(in[1].value, "1")))
        return false;
    id_add(to, "/dtype=int64/probs_dtype=%s", dtype);
    id_add_list(to, "probs", &in[0].dims);
    to->approximate = !argument_is_dense(&in[0], NULL);
    return id_add_number(to, "shape", &in[1]);
}

/* input, scale, zero point, dtype. The middle two may be tensors, whose values are not recorded. */
static bool quantize(const argument *in, id_builder *to) {
    const char *dtype = argument_as_dtype(&in[3]);
    if (!dtype || !same(argument_dtype(&in[0]), "float32"))
        return false;
    id_add(to, "/dtype=%s", dtype);
    id_add_list(to, "shape", &in[0].dims);
    id_add_list(to, "strides", &in[0].strides);
    to->approximate = !*in[1].value;
    return to->approximate ||
           (id_add_number(to, "scale", &in[1]) && id_add_number(to, "zero_point", &in[2]));
}

static bool dequantize(const argument *in, id_builder *to) {
    if (!argument_is_quantized(&in[0]))
        return false;
    to->approximate = true;
    return id_add_strided(to, &in[0]);
}

/* A quantized tensor, and another or a number. */
static bool compare(const argument *in, id_builder *to) {
    if (!dequantize(in, to))
        return false;
    if (!argument_is_quantized(&in[1]))
        return id_add_number(to, "scalar", &in[1]);
    id_add(to, "/other_dtype=%s", argument_dtype(&in[1]));
    id_add_list(to, "other_shape", &in[1].dims);
    return true;
}

static const counterpart counterparts[] = {
    {"copy_", "transpose", permuting_copy, IN_PLACE},
    {"cumsum", "cumsum", cumsum, 3},
    {"cumsum_", "cumsum", cumsum_in_place, IN_PLACE},
    {"_fft_c2c", "", complex_fft, 4},
    {"_fft_r2c", "", real_fft, 4},
    {"_fft_c2r", "", inverse_real_fft, 4},
    {"grid_sampler_2d", "BilinearSampler", sampler, 5},
    {"grid_sampler_2d_backward", "BilinearSampler_backward", sampler_backward, 7},
    {"affine_grid_generator", "GridGenerator", affine_grid, 3},
    {"affine_grid_generator_backward", "GridGenerator_backward", affine_grid, 3},
    {"uniform_", "random_uniform", uniform, IN_PLACE},
    {"normal_", "random_normal", normal, IN_PLACE},
    {"exponential_", "random_exponential", exponential, IN_PLACE},
    {"random_", "random_randint", integers, IN_PLACE},
    {"normal", "sample_normal/mu=0/sigma=1", draw_by_two, 3},
    {"poisson", "sample_poisson/lam=4", draw_by_one, 2},
    {"_standard_gamma", "sample_gamma/alpha=2/beta=1", draw_by_one, 2},
    {"multinomial", "sample_multinomial", multinomial, 4},
    {"quantize_per_tensor", "quantize", quantize, 4},
    {"dequantize", "dequantize", dequantize, 1},
    {"eq", "eq", compare, 2},
    {"ne", "ne", compare, 2},
    {"lt", "lt", compare, 2},
    {"gt", "gt", compare, 2},
    {"le", "le", compare, 2},
    {"ge", "ge", compare, 2},
};

const counterpart *counterpart_of(const char *event_name) {
    if (strncmp(event_name, "aten::", 6) != 0)
        return NULL;
    for (int k = 0; k < COUNT_OF(counterparts); k++)
        if (same(event_name + 6, counterparts[k].event))
            return &counterparts[k];
    return NULL;
}

bool counterpart_draft(const counterpart *is, const event *call, id_builder *to) {
    to->id[0] = '\0';
    to->approximate = false;
    id_add(to, "%s", is->start);
    if (!call->has_shapes || !is->write(call->arguments, to))
        return false;
    to->approximate |= !call->has_strides;
    if (!argument_dtype(&call->arguments[is->out]))
        id_add(to, "/out=fresh");
    return true;
}
