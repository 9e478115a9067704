/* Checks the arguments of attention, and describes them as a problem. */
#include <math.h>
#include <opmark/attention.h>

#include "attention/run.h"
#include "core/arith.h"
#include "core/floats.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/seek.h"
#include "core/status.h"

static const char *const NAMES[OPERANDS] = {"out", "logsumexp", "query", "key", "value", "mask"};

/* The length of axis `back`, where 0 is the last axis. A missing axis has length 1. */
static int64_t length_from_end(const om_tensor *tensor, int back) {
    return back < tensor->rank ? tensor->shape[tensor->rank - 1 - back] : 1;
}

static om_status check_memory(const om_tensor *const *tensors, om_extent *extents) {
    for (int k = 0; k < OPERANDS; k++) {
        extents[k] = (om_extent){0};
        if (!tensors[k] && (k == LOGSUMEXP || k == MASK))
            continue;
        OM_TRY((k < QUERY ? om_check_output : om_check_input)(tensors[k], NAMES[k], &extents[k]));
        OM_TRY(om_check_on_cpu(tensors[k], NAMES[k]));
        for (int output = 0; output < QUERY && output < k; output++)
            OM_TRY(om_check_disjoint(&extents[output], NAMES[output], &extents[k], NAMES[k]));
    }
    return OM_OK;
}

static om_status check_dtypes(const om_tensor *const *tensors) {
    const om_dtype dtype = tensors[QUERY]->dtype;
    if (dtype != OM_FLOAT32 && dtype != OM_BFLOAT16 && dtype != OM_FLOAT16)
        return OM_FAIL(OM_ERROR_DTYPE, "query is %s; it must be float32, bfloat16 or float16",
                       om_dtype_name(dtype));
    const om_tensor *mask = tensors[MASK];
    if (mask && mask->dtype != OM_BOOL && mask->dtype != OM_FLOAT32 && mask->dtype != dtype)
        return OM_FAIL(OM_ERROR_DTYPE, "mask is %s; it must be bool, float32 or the query's dtype",
                       om_dtype_name(mask->dtype));
    for (int k = VALUE; k >= 0; k--) {
        const om_dtype wanted = k == LOGSUMEXP ? OM_FLOAT32 : dtype;
        if (tensors[k] && tensors[k]->dtype != wanted)
            return OM_FAIL(OM_ERROR_DTYPE, "%s is %s, but must be %s", NAMES[k],
                           om_dtype_name(tensors[k]->dtype), om_dtype_name(wanted));
    }
    return OM_OK;
}

static om_status mismatch(const om_tensor *const *tensors, int one, int other, const char *rule) {
    return OM_FAIL(OM_ERROR_SHAPE, "%s has shape %s and %s has %s; %s", NAMES[one],
                   om_format_shape(tensors[one]->rank, tensors[one]->shape).text, NAMES[other],
                   om_format_shape(tensors[other]->rank, tensors[other]->shape).text, rule);
}

/* Whether the axes of `tensor`, but for its last `skipped`, broadcast to those of `shape`. */
static bool broadcasts(const om_tensor *tensor, int skipped, int rank, const int64_t *shape) {
    bool fits = tensor->rank <= rank;
    for (int back = skipped; fits && back < tensor->rank; back++)
        fits = length_from_end(tensor, back) == 1 ||
               length_from_end(tensor, back) == shape[rank - 1 - back];
    return fits;
}

static om_status check_shapes(const om_tensor *const *tensors) {
    const om_tensor *query = tensors[QUERY], *key = tensors[KEY], *value = tensors[VALUE];
    const int rank = query->rank;
    for (int k = QUERY; k <= VALUE; k++) {
        if (tensors[k]->rank < 2)
            return OM_FAIL(OM_ERROR_SHAPE, "%s has rank %d; it must have at least 2", NAMES[k],
                           tensors[k]->rank);
        if (!broadcasts(tensors[k], 3, rank, query->shape))
            return mismatch(tensors, k, QUERY, "the batch axes must broadcast to the query's");
    }
    if (length_from_end(key, 0) != length_from_end(query, 0))
        return mismatch(tensors, KEY, QUERY, "their last axes must have the same length");
    const int64_t heads = length_from_end(query, 2), key_heads = length_from_end(key, 2);
    if (key_heads == 0 ? heads != 0 : heads % key_heads != 0)
        return mismatch(tensors, KEY, QUERY, "the key's heads must divide the query's");
    if (length_from_end(value, 1) != length_from_end(key, 1) ||
        length_from_end(value, 2) != key_heads)
        return mismatch(tensors, VALUE, KEY, "they must have the same heads and positions");

    int64_t shape[OM_MAX_RANK];
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = axis < rank - 1 ? query->shape[axis] : length_from_end(value, 0);
    OM_TRY(om_check_shape(tensors[OUT], "out", rank, shape));
    if (tensors[LOGSUMEXP])
        OM_TRY(om_check_shape(tensors[LOGSUMEXP], "logsumexp", rank - 1, shape));
    shape[rank - 1] = length_from_end(key, 1);
    const om_tensor *mask = tensors[MASK];
    if (mask && !broadcasts(mask, 0, rank, shape))
        return OM_FAIL(OM_ERROR_SHAPE, "mask has shape %s, but must broadcast to %s",
                       om_format_shape(mask->rank, mask->shape).text,
                       om_format_shape(rank, shape).text);
    return OM_OK;
}

/* In bytes, along the query's axis `back`. The log-sum-exp lacks the last axis. */
static int64_t stride_of(const om_tensor *tensor, int operand, int back) {
    back -= operand == LOGSUMEXP;
    return tensor && back >= 0 ? om_broadcast_stride(tensor, back, om_element_size(tensor->dtype))
                               : 0;
}

/* An empty tensor must be passed as absent, since its strides mean nothing. */
static void describe_layout(attention_problem *problem, const om_tensor *const *tensors,
                            const om_tensor *query) {
    om_axis axis = {.length = length_from_end(query, 2) / problem->group};
    for (int k = 0; k < OPERANDS; k++) {
        const om_tensor *tensor = tensors[k];
        const int64_t head = stride_of(tensor, k, 2);
        problem->operands[k] = (attention_operand){
            tensor ? tensor->data : NULL, head, stride_of(tensor, k, 1), stride_of(tensor, k, 0)};
        axis.stride[k] = k == KEY || k == VALUE ? head : head * problem->group;
    }
    om_layout_init(&problem->groups, OPERANDS);
    om_layout_append(&problem->groups, &axis);
    for (int back = 3; back < query->rank; back++) {
        axis.length = length_from_end(query, back);
        for (int k = 0; axis.length > 1 && k < OPERANDS; k++)
            axis.stride[k] = stride_of(tensors[k], k, back);
        om_layout_append(&problem->groups, &axis);
    }
    om_layout_pad(&problem->groups, 1);
}

om_status om_scaled_dot_product_attention(const om_tensor *out, const om_tensor *logsumexp,
                                          const om_tensor *query, const om_tensor *key,
                                          const om_tensor *value, const om_tensor *mask,
                                          const om_attention_options *options) {
    static const om_attention_options defaults;
    options = options ? options : &defaults;
    OM_TRY(om_check_max_threads(options->max_threads));
    const om_tensor *tensors[OPERANDS] = {out, logsumexp, query, key, value, mask};
    om_extent extents[OPERANDS];
    OM_TRY(check_memory(tensors, extents));
    OM_TRY(check_dtypes(tensors));
    OM_TRY(check_shapes(tensors));
    if (extents[OUT].elements == 0 && extents[LOGSUMEXP].elements == 0)
        return om_use_method("empty");

    attention_problem problem;
    const int64_t queries = length_from_end(query, 1), keys = length_from_end(key, 1);
    problem.dtype = query->dtype;
    problem.mask_dtype = mask ? mask->dtype : OM_BOOL;
    problem.causal = options->causal;
    problem.group = length_from_end(query, 2) / length_from_end(key, 2);
    problem.rows = problem.group * queries;
    problem.keys = options->causal ? om_min(keys, queries) : keys;
    problem.depth = length_from_end(query, 0);
    problem.width = length_from_end(value, 0);
    problem.scale =
        (float)(options->has_scale ? options->scale : 1 / sqrt((double)om_max(problem.depth, 1)));
    for (int k = 0; k < OPERANDS; k++)
        tensors[k] = extents[k].elements ? tensors[k] : NULL;
    describe_layout(&problem, tensors, query);

    const int before = om_limit_threads(options->max_threads);
    const om_status status = om_attention_run(&problem);
    om_restore_thread_limit(before);
    return status;
}
