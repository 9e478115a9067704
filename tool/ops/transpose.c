/* transpose: a copy with the axes reordered. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "model/case.h"
#include "model/elements.h"
#include "model/values.h"
#include "model/variant_list.h"
#include "sources/trace/aten_mapping.h"

static const param_def params[] = {
    {"dtype", PARAM_DTYPE, "float32",
     NAMES("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64",
           "float16", "bfloat16", "float32", "float64", "complex64", "complex128"),
     .meaning = "The type of the elements"},
    {"shape", PARAM_SHAPE, .meaning = "The shape of `x`"},
    STRIDES_PARAM,
    {"perm", PARAM_INTS, .optional = true, .keyword = true, .role = ROLE_PERMUTATION,
     .meaning = "Axis k of `out` is axis perm[k] of `x`; by default the axes are reversed"},
    OUT_PARAM,
    {0},
};

static bool normalise_perm(bench_case *c, int rank, fault *why) {
    int64_t perm[OM_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        perm[axis] = rank - 1 - axis;
    const int count = case_has(c, "perm") ? case_ints(c, "perm", perm) : rank;
    if (count != rank)
        return REFUSE(why, "perm has %d entries, but shape has %d", count, rank);
    return case_put_axes(c, "perm", perm, rank, rank, why);
}

/* The input, seen in the output's order. */
static om_tensor permuted_input(const bench_case *c) {
    const om_tensor *input = &c->inputs[0].view;
    om_tensor view = *input;
    int64_t perm[OM_MAX_RANK];
    const int rank = case_ints(c, "perm", perm);
    for (int axis = 0; axis < rank; axis++) {
        view.shape[axis] = input->shape[perm[axis]];
        view.strides[axis] = input->strides[perm[axis]];
    }
    return view;
}

/* Swaps two axes of the output. Axes of equal length are best: they keep its shape, so a backend
 * that ignores the swap gives a wrong answer rather than an error. */
static void add_swap(const bench_case *c, variant_list *list) {
    const om_tensor *out = &c->outputs[0].view;
    int64_t perm[OM_MAX_RANK];
    case_ints(c, "perm", perm);
    int best = 0, left = 0, right = 0;
    for (int b = 1; b < out->rank; b++)
        for (int a = 0; a < b; a++) {
            const bool shows = out->shape[a] > 1 && out->shape[b] > 1;
            const int merit = shows + (shows && out->shape[a] == out->shape[b]);
            if (merit > best)
                best = merit, left = a, right = b;
        }
    if (best == 0)
        return;
    const int64_t moved = perm[left];
    perm[left] = perm[right], perm[right] = moved;
    variants_add(list, "perm=%s", text_of_ints(perm, out->rank, ',').text);
}

/* Adds the permutation that rotates the first `count` axes and keeps the others. */
static void add_rotation(variant_list *list, int rank, int count) {
    int64_t perm[OM_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        perm[axis] = axis < count ? (axis + 1) % count : axis;
    variants_add(list, "perm=%s", text_of_ints(perm, rank, ',').text);
}

/* A rotation differs from its inverse. Kernels have one path for a last axis that moves and another
 * for one that stays. */
static void add_variants(const bench_case *c, variant_list *list) {
    const int rank = c->inputs[0].view.rank;
    add_swap(c, list);
    if (rank < 3)
        return;
    add_rotation(list, rank, rank);
    add_rotation(list, rank, rank - 1);
}

static bool describe(bench_case *c, fault *why) {
    if (!case_add_shaped_input(c, "x", case_dtype(c, "dtype"), why) ||
        !normalise_perm(c, c->inputs[0].view.rank, why))
        return false;
    const om_tensor permuted = permuted_input(c);
    return case_add_tensor(
        c, &(tensor_spec){"out", TENSOR_OUTPUT, permuted.dtype, permuted.rank, permuted.shape},
        why);
}

static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    fill_bits(&c->inputs[input], first, count, seed);
}

/* The output must match bit for bit. The error is the share of elements that differ. */
static void check(const bench_case *c, readback *outputs, verdict *result) {
    const om_tensor permuted = permuted_input(c);
    const size_t size = om_dtype_size(permuted.dtype);
    static window_bytes expected, got;
    int64_t differing = 0, first_differing = 0;
    for (int64_t first = 0; first < c->elements; first += WINDOW) {
        const int64_t count = window_at(first, c->elements);
        elements_gather(&permuted, first, count, expected.at);
        outputs->read(outputs, 0, first, count, got.at);
        if (memcmp(expected.at, got.at, (size_t)count * size) == 0)
            continue;
        for (int64_t k = 0; k < count; k++)
            if (memcmp(expected.at + k * size, got.at + k * size, size) != 0 && differing++ == 0)
                first_differing = first + k;
    }
    if (differing == 0)
        return;
    result->error = (double)differing / (double)c->elements;
    verdict_fail(result, "%" PRId64 " of %" PRId64 " elements differ, the first at %s", differing,
                 c->elements, index_at(&permuted, first_differing).text);
}

/* Whether the copy changes the order of any two axes that are longer than 1. */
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

static bool same_dims(const argument *a, const argument *b) {
    return a->dims.count == b->dims.count &&
           memcmp(a->dims.at, b->dims.at, (size_t)a->dims.count * sizeof *a->dims.at) == 0;
}

/* copy_(destination, source). Sorting the axes of each by stride shows how it is stored. */
static bool permuting_copy(const argument *in, id_builder *to) {
    const argument *into = &in[0], *from = &in[1];
    if (!argument_has_dtype(into, argument_dtype(from)) || !same_dims(into, from))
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

/* For calls that allocate a tensor in a memory format, and then make the copy that is the case. */
static bool copy_to_format(const argument *source, const argument *memory_format, id_builder *to) {
    const char *format = argument_as_choice(memory_format, MEMORY_FORMATS);
    if (!format || strcmp(format, "preserve_format") == 0)
        return false;
    const int rank = source->dims.count;
    const bool channels_last = text_starts_with(format, "channels_last");
    argument pair[2] = {*source, *source};
    double stride = 1;
    for (int k = rank - 1; k >= 0; k--) {
        const int axis = !channels_last || k == 0 ? k : k == rank - 1 ? 1 : k + 1;
        pair[0].strides.at[axis] = (int64_t)fmin(stride, 0x1p53);
        stride *= (double)source->dims.at[axis];
    }
    return permuting_copy(pair, to);
}

/* clone(source, memory_format). */
static bool permuting_clone(const argument *in, id_builder *to) {
    return copy_to_format(&in[0], &in[1], to);
}

/* _to_copy(source, dtype, layout, device, pin_memory, non_blocking, memory_format). */
static bool permuting_to(const argument *in, id_builder *to) {
    return (!*in[1].value || argument_has_dtype(&in[0], argument_as_dtype(&in[1]))) &&
           copy_to_format(&in[0], &in[6], to);
}

#define PERMUTING(event, write)                                                                    \
    {                                                                                              \
        event, write, IN_PLACE,                                                                    \
            .comes_from =                                                                          \
                "`contiguous` or `reshape` of a permuted view, or a change to `channels_last`",    \
            .not_covered = "Copies that keep the order of the axes, cast, broadcast, or write to " \
                           "a slice with gaps"                                                     \
    }

static const aten_mapping aten[] = {
    PERMUTING("clone", permuting_clone),
    PERMUTING("_to_copy", permuting_to),
    PERMUTING("copy_", permuting_copy),
    {0},
};

static const char *const edge_cases[] = {
    "dtype: [bool, int16, bfloat16, complex128], shape: 3x1x17x5, out: [given, fresh]",
    "shape: [(), 7, 3x0x2]",
    "shape: 6x5x4, strides: [[1, 12, 60], [0, 8, 2]], perm: [1, 0, 2]",
    NULL,
};

const op_def transpose_ops[] = {
    {"transpose", "Copies a tensor with its axes reordered", params,
     .definition = "`out` is a row-major copy of `x.transpose(perm)`. It must match bit for bit.",
     .describe = describe, .fill = fill, .check = check, .add_variants = add_variants,
     .examples = NAMES("dtype: int64, shape: 6x5x4, strides: [1, 6, 30], perm: [1, 0, 2]"),
     .edge_cases = edge_cases, .aten = aten},
    {0},
};
