#include "norm/weights.h"

#include "core/arith.h"
#include "core/seek.h"
#include "core/status.h"

enum { SPARE_FLOATS = 16 }; /* widening writes whole vectors */

static bool is_dense_float32(const om_tensor *tensor) {
    int64_t stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; stride *= tensor->shape[axis--])
        if (tensor->shape[axis] != 1 && tensor->strides[axis] != stride)
            return false;
    return tensor->dtype == OM_FLOAT32;
}

/* An absent tensor gives ones. */
static void convert(float *to, const om_tensor *from, int64_t length,
                    const norm_tile_kernels *kernels) {
    if (!from) {
        for (int64_t k = 0; k < length; k++)
            to[k] = 1;
        return;
    }
    om_layout layout;
    om_layout_of(&layout, 1, &from, from->rank, from->shape, OM_ROW_MAJOR_ORDER);
    om_layout_pad(&layout, 1);
    const bool has_runs = layout.axes[0].stride[0] == om_element_size(from->dtype);
    const int64_t run = has_runs ? layout.axes[0].length : 1;
    for (int64_t done = 0; done < length; done += run) {
        int64_t offset;
        om_layout_seek(&layout, 0, done, 1, &offset);
        kernels->widen(to + done, (const char *)from->data + offset, run, from->dtype);
    }
}

static const float *prepare(float *to, const om_tensor *from, int64_t length, int64_t repeats,
                            const norm_tile_kernels *kernels) {
    convert(to, from, length, kernels);
    for (int64_t k = length - 1; repeats > 1 && k >= 0; k--) {
        const float value = to[k];
        for (int64_t copy = 0; copy < repeats; copy++)
            to[k * repeats + copy] = value;
    }
    return to;
}

om_status om_norm_prepare_weights(norm_weights *weights, const norm_problem *problem,
                                  int64_t length, int64_t repeats,
                                  const norm_tile_kernels *kernels) {
    const om_tensor *weight = problem->weight, *bias = problem->bias;
    weights->scratch.memory = NULL;
    weights->weight = weight ? weight->data : NULL;
    weights->bias = bias ? bias->data : NULL;
    if (!weight && !bias)
        return OM_OK;
    /* Rounding to bfloat16 would lose some NaNs of float32, which conversion replaces. */
    if (repeats == 1 && problem->x->dtype != OM_BFLOAT16 && weight && is_dense_float32(weight) &&
        (!bias || is_dense_float32(bias)))
        return OM_OK;
    const int64_t each = om_round_up(length * repeats, SPARE_FLOATS) + SPARE_FLOATS;
    const int64_t bytes = (bias ? 2 : 1) * each * (int64_t)sizeof(float);
    float *memory = weights->small;
    if (bytes > (int64_t)sizeof weights->small) {
        weights->scratch = om_scratch_take(bytes);
        memory = (float *)weights->scratch.memory;
        if (!memory)
            return OM_FAIL(OM_ERROR_MEMORY, "there is no memory for a float32 copy of the weight");
    }
    weights->weight = prepare(memory, weight, length, repeats, kernels);
    if (bias)
        weights->bias = prepare(memory + each, bias, length, repeats, kernels);
    return OM_OK;
}
