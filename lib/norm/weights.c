#include "norm/weights.h"

#include "core/arith.h"
#include "core/seek.h"
#include "core/status.h"

enum { SPARE_FLOATS = 16 }; /* widening writes whole vectors */

static bool is_dense(const om_tensor *tensor) {
    int64_t stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; stride *= tensor->shape[axis--])
        if (tensor->shape[axis] != 1 && tensor->strides[axis] != stride)
            return false;
    return true;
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

/* Each element is repeated for every row of a tile. */
static const char *prepare(float *to, const om_tensor *from, int64_t length, int64_t repeats,
                           const norm_tile_kernels *kernels) {
    convert(to, from, length, kernels);
    for (int64_t k = length - 1; repeats > 1 && k >= 0; k--) {
        const float value = to[k];
        for (int64_t copy = 0; copy < repeats; copy++)
            to[k * repeats + copy] = value;
    }
    return (const char *)to;
}

static bool can_stay(const norm_problem *problem, const norm_plan *plan) {
    enum { ROWS_THAT_REPAY_WIDENING = 4 };
    const om_tensor *weight = problem->weight, *bias = problem->bias;
    if (plan->tile_step || !weight || !is_dense(weight) ||
        (bias && (bias->dtype != weight->dtype || !is_dense(bias))))
        return false;
    if (weight->dtype != OM_FLOAT32)
        return plan->rows < ROWS_THAT_REPAY_WIDENING || plan->method == NORM_LONG_ROWS;
    /* Rounding to bfloat16 would lose some NaNs of float32, which widening replaces. */
    return problem->x->dtype != OM_BFLOAT16;
}

om_status om_norm_prepare_weights(norm_weight_store *store, const norm_problem *problem,
                                  const norm_plan *plan, const norm_tile_kernels *kernels) {
    const om_tensor *weight = problem->weight, *bias = problem->bias;
    store->scratch = (om_scratch){0};
    store->ready = (norm_weights){.dtype = OM_FLOAT32};
    if (!weight && !bias)
        return OM_OK;
    if (can_stay(problem, plan)) {
        store->ready = (norm_weights){weight->data, bias ? bias->data : NULL, weight->dtype};
        return OM_OK;
    }
    const int64_t length = plan->row.length, repeats = plan->tile_step ? kernels->lanes : 1;
    const int64_t each = om_round_up(length * repeats, SPARE_FLOATS) + SPARE_FLOATS;
    const int64_t bytes = (bias ? 2 : 1) * each * (int64_t)sizeof(float);
    float *memory = store->small;
    if (bytes > (int64_t)sizeof store->small) {
        store->scratch = om_scratch_take(bytes);
        memory = (float *)store->scratch.memory;
        if (!memory)
            return OM_FAIL(OM_ERROR_MEMORY, "there is no memory for a float32 copy of the weight");
    }
    store->ready.weight = prepare(memory, weight, length, repeats, kernels);
    if (bias)
        store->ready.bias = prepare(memory + each, bias, length, repeats, kernels);
    return OM_OK;
}
