/* The public functions, and their checks. */
#include <opmark/norm.h>

#include "core/method.h"
#include "core/parallel.h"
#include "core/status.h"
#include "norm/run.h"

static om_status run(const norm_problem *problem, int64_t elements, int max_threads) {
    OM_TRY(om_check_max_threads(max_threads));
    if (elements == 0)
        return om_use_method("empty");
    const int limit = om_limit_threads(max_threads);
    const om_status status = om_norm_run(problem);
    om_restore_thread_limit(limit);
    return status;
}

static om_status softmax(norm_operator op, const om_tensor *out, const om_tensor *x, int axis,
                         const om_softmax_options *options) {
    om_extent written, read;
    OM_TRY(om_check_float_map(out, x, &written, &read));
    /* As in PyTorch, a scalar is one row of one element. */
    if (x->rank == 0 && (axis == 0 || axis == -1))
        axis = 0;
    else
        OM_TRY(om_check_axis(axis, x->rank, &axis));
    const norm_problem problem = {
        .op = op, .out = out, .x = x, .first_axis = axis, .end_axis = axis + 1};
    return run(&problem, read.elements, options ? options->max_threads : 0);
}

om_status om_softmax(const om_tensor *out, const om_tensor *x, int axis,
                     const om_softmax_options *options) {
    return softmax(NORM_SOFTMAX, out, x, axis, options);
}

om_status om_log_softmax(const om_tensor *out, const om_tensor *x, int axis,
                         const om_softmax_options *options) {
    return softmax(NORM_LOG_SOFTMAX, out, x, axis, options);
}

/* The tensors of a norm, outputs first. */
enum { OUT, MEAN, RSTD, X, WEIGHT, BIAS, TENSORS };
static const char *const NAMES[TENSORS] = {"out", "mean", "rstd", "x", "weight", "bias"};

static om_status check_optional(const norm_problem *problem, const om_tensor *tensor, int role,
                                om_extent *extent) {
    const om_tensor *x = problem->x;
    const char *name = NAMES[role];
    *extent = (om_extent){0};
    if (!tensor)
        return OM_OK;
    OM_TRY((role < X ? om_check_output : om_check_layout)(tensor, name, extent));
    if (role > X) /* weights may lie at any address */
        OM_TRY(om_check_data(tensor->data, OM_UINT8, name, extent));
    OM_TRY(om_check_on_cpu(tensor, name));
    if (tensor->dtype != x->dtype && tensor->dtype != OM_FLOAT32)
        return OM_FAIL(OM_ERROR_DTYPE, "%s holds %s, but must hold float32 or the dtype of x", name,
                       om_dtype_name(tensor->dtype));
    if (role > X)
        return om_check_shape(tensor, name, x->rank - problem->first_axis,
                              x->shape + problem->first_axis);
    int64_t shape[OM_MAX_RANK];
    for (int axis = 0; axis < x->rank; axis++)
        shape[axis] = axis < problem->first_axis ? x->shape[axis] : 1;
    OM_TRY(om_check_shape(tensor, name, x->rank, shape));
    if (extent->elements > 0 && om_tensor_elements(x) == 0)
        return OM_FAIL(OM_ERROR_SHAPE, "x has shape %s, so its rows are empty and have no %s",
                       om_format_shape(x->rank, x->shape).text, name);
    return OM_OK;
}

static om_status normalize(norm_problem *problem, double eps, const om_norm_options *options) {
    const om_tensor *x = problem->x;
    om_extent extents[TENSORS];
    OM_TRY(om_check_float_map(problem->out, x, &extents[OUT], &extents[X]));
    const int axis_count = options && options->axis_count ? options->axis_count : 1;
    if (axis_count < 0 || axis_count > x->rank)
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "axis_count is %d, but must be from 1 to the rank of x, which is %d",
                       axis_count, x->rank);
    if (!(eps >= 0))
        return OM_FAIL(OM_ERROR_ARGUMENT, "eps is %g, but must be 0 or more", eps);
    problem->first_axis = x->rank - axis_count;
    problem->end_axis = x->rank;
    problem->eps = (float)eps;
    OM_TRY(check_optional(problem, problem->mean, MEAN, &extents[MEAN]));
    OM_TRY(check_optional(problem, problem->rstd, RSTD, &extents[RSTD]));
    OM_TRY(check_optional(problem, problem->weight, WEIGHT, &extents[WEIGHT]));
    OM_TRY(check_optional(problem, problem->bias, BIAS, &extents[BIAS]));
    for (int output = OUT; output < X; output++)
        for (int other = output + 1; extents[output].elements && other < TENSORS; other++)
            if (extents[other].elements && (output != OUT || other != X))
                OM_TRY(om_check_disjoint(&extents[output], NAMES[output], &extents[other],
                                         NAMES[other]));
    return run(problem, extents[X].elements, options ? options->max_threads : 0);
}

om_status om_layer_norm(const om_tensor *out, const om_tensor *mean, const om_tensor *rstd,
                        const om_tensor *x, const om_tensor *weight, const om_tensor *bias,
                        double eps, const om_norm_options *options) {
    norm_problem problem = {NORM_LAYER, out, x, mean, rstd, weight, .bias = bias};
    return normalize(&problem, eps, options);
}

om_status om_rms_norm(const om_tensor *out, const om_tensor *rstd, const om_tensor *x,
                      const om_tensor *weight, double eps, const om_norm_options *options) {
    norm_problem problem = {NORM_RMS, out, x, .rstd = rstd, .weight = weight};
    return normalize(&problem, eps, options);
}
