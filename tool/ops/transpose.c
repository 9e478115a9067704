#include <inttypes.h>
#include <string.h>

#include "model/case.h"
#include "model/elements.h"
#include "model/values.h"
#include "model/variant_list.h"

static const param_def params[] = {
    {"dtype", PARAM_DTYPE, "float32",
     NAMES("bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64",
           "float16", "bfloat16", "float32", "float64", "complex64", "complex128")},
    {"shape", PARAM_SHAPE},
    STRIDES_PARAM,
    {"perm", PARAM_INTS, .optional = true, .keyword = true},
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

/* Swaps two axes of the output. Of equal lengths they keep its shape, so that a backend which
 * ignores the swap gives a wrong answer rather than an error. */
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
    if (!case_add_strided_input(c, case_dtype(c, "dtype"), why) ||
        !normalise_perm(c, c->inputs[0].view.rank, why))
        return false;
    const om_tensor permuted = permuted_input(c);
    return case_add_output(c, permuted.dtype, permuted.rank, permuted.shape, why) &&
           case_list_variants(c);
}

static void fill(const bench_case *c, int input, int64_t first, int64_t count, uint64_t seed) {
    fill_bits(&c->inputs[input], first, count, seed);
}

/* Exact, bit for bit. The error is the share of elements that differ. */
static void check(const bench_case *c, readback *outputs, verdict *result) {
    const om_tensor permuted = permuted_input(c);
    const size_t size = om_dtype_size(permuted.dtype);
    window_bytes expected, got;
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

const op_def transpose_ops[] = {
    {"transpose", "Copies a tensor with its axes reordered", params, .describe = describe,
     .fill = fill, .check = check, .add_variants = add_variants},
    {0},
};
