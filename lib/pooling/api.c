/* Checks the arguments of max pooling, and describes them as a problem. */
#include <inttypes.h>
#include <opmark/pooling.h>

#include "core/floats.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/seek.h"
#include "core/status.h"
#include "pooling/run.h"
#include "transpose/staging.h"

enum { FEWEST_TO_COPY = 64 }; /* elements */

static const char *const NAMES[OPERANDS] = {"x", "out", "indices"};
static const char *const SIDES[2] = {"height", "width"};

static om_status check_option(const char *name, int side, int64_t value, int64_t least) {
    if (value < least || value > INT32_MAX)
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "%s is %" PRId64 " for the %s; it must be from %" PRId64 " to %d", name,
                       value, SIDES[side], least, INT32_MAX);
    return OM_OK;
}

/* Fills in all but the steps. */
static om_status describe_axis(pool_axis *axis, const om_tensor *x,
                               const om_pool2d_options *options, int side) {
    axis->inputs = x->shape[x->rank - 2 + side];
    axis->taps = options->kernel_size[side];
    axis->stride = options->stride[side] ? options->stride[side] : axis->taps;
    axis->padding = options->padding[side];
    axis->dilation = options->dilation[side] ? options->dilation[side] : 1;
    OM_TRY(check_option("kernel_size", side, axis->taps, 1));
    OM_TRY(check_option("stride", side, axis->stride, 1));
    OM_TRY(check_option("padding", side, axis->padding, 0));
    OM_TRY(check_option("dilation", side, axis->dilation, 1));
    if (axis->padding > axis->taps / 2)
        return OM_FAIL(OM_ERROR_ARGUMENT,
                       "padding is %" PRId64 " for the %s; it must be at most half of kernel_size, "
                       "which is %" PRId64,
                       axis->padding, SIDES[side], axis->taps);
    const int64_t extent = (axis->taps - 1) * axis->dilation + 1;
    const int64_t slack =
        axis->inputs + 2 * axis->padding - extent + (options->ceil_mode ? axis->stride - 1 : 0);
    if (axis->inputs == 0 || slack < 0)
        return OM_FAIL(OM_ERROR_SHAPE,
                       "x has %s %" PRId64 ", which is too small for a window of %" PRId64
                       " with padding %" PRId64,
                       SIDES[side], axis->inputs, extent, axis->padding);
    axis->outputs = slack / axis->stride + 1;
    /* The window that ceil_mode adds must not start in the padding. */
    if (options->ceil_mode && (axis->outputs - 1) * axis->stride >= axis->inputs + axis->padding)
        axis->outputs--;
    /* Drop the numbers that have no effect. */
    axis->stride = axis->outputs > 1 ? axis->stride : 1;
    axis->dilation = axis->taps > 1 ? axis->dilation : 1;
    return OM_OK;
}

/* For an `x` whose layout has been checked. */
static om_status describe_windows(pool_problem *problem, int64_t *shape, const om_tensor *x,
                                  const om_pool2d_options *options) {
    if (!options)
        return OM_FAIL(OM_ERROR_ARGUMENT, "options is null, but kernel_size has no default");
    if (x->rank < 2)
        return OM_FAIL(OM_ERROR_SHAPE, "x has rank %d; it must have at least 2", x->rank);
    OM_TRY(describe_axis(&problem->down, x, options, 0));
    OM_TRY(describe_axis(&problem->across, x, options, 1));
    for (int axis = 0; axis < x->rank; axis++)
        shape[axis] = axis == x->rank - 1   ? problem->across.outputs
                      : axis == x->rank - 2 ? problem->down.outputs
                                            : x->shape[axis];
    return OM_OK;
}

om_status om_max_pool2d_shape(int64_t *shape, const om_tensor *x,
                              const om_pool2d_options *options) {
    if (!shape)
        return OM_FAIL(OM_ERROR_ARGUMENT, "shape is null");
    om_extent extent;
    OM_TRY(om_check_layout(x, "x", &extent));
    pool_problem problem;
    return describe_windows(&problem, shape, x, options);
}

static om_status check_tensors(const om_tensor *const *tensors, om_extent *extents) {
    for (int k = 0; k < OPERANDS && (k != INDICES || tensors[k]); k++) {
        OM_TRY((k == X ? om_check_input : om_check_output)(tensors[k], NAMES[k], &extents[k]));
        OM_TRY(om_check_on_cpu(tensors[k], NAMES[k]));
        for (int other = 0; other < k; other++)
            OM_TRY(om_check_disjoint(&extents[k], NAMES[k], &extents[other], NAMES[other]));
        const om_dtype dtype = tensors[k]->dtype;
        const om_dtype wanted = k == INDICES ? OM_INT64 : tensors[X]->dtype;
        if (k == X && dtype != OM_FLOAT32 && dtype != OM_BFLOAT16 && dtype != OM_FLOAT16)
            return OM_FAIL(OM_ERROR_DTYPE, "x is %s; it must be float32, bfloat16 or float16",
                           om_dtype_name(dtype));
        if (dtype != wanted)
            return OM_FAIL(OM_ERROR_DTYPE, "%s is %s, but must be %s", NAMES[k],
                           om_dtype_name(dtype), om_dtype_name(wanted));
    }
    return OM_OK;
}

static void describe_layout(pool_problem *problem, const om_tensor *const *tensors) {
    const om_tensor *x = tensors[X];
    om_layout_init(&problem->planes, OPERANDS);
    for (int back = 0; back < x->rank; back++) {
        om_axis axis;
        axis.length = x->shape[x->rank - 1 - back];
        int64_t *steps = back == 0   ? problem->across.step
                         : back == 1 ? problem->down.step
                                     : axis.stride;
        for (int k = 0; k < OPERANDS; k++)
            steps[k] = tensors[k] ? om_broadcast_stride(tensors[k], back,
                                                        om_element_size(tensors[k]->dtype))
                                  : 0;
        if (back >= 2)
            om_layout_insert(&problem->planes, &axis);
    }
    om_layout_merge(&problem->planes);
    om_layout_pad(&problem->planes, 2);
    for (int k = 0; k < OPERANDS; k++)
        problem->data[k] = tensors[k] ? (uintptr_t)tensors[k]->data : 0;
}

/* Without memory for the copy, the call is only slower. */
static om_status run(pool_problem *problem, const om_tensor *const *tensors, int64_t elements) {
    const om_tensor *x = tensors[X];
    om_scratch scratch = {0};
    describe_layout(problem, tensors);
    if (elements >= FEWEST_TO_COPY && om_pooling_wants_copy(problem))
        scratch = om_scratch_take(elements * om_element_size(x->dtype));
    om_tensor dense;
    if (scratch.memory &&
        om_tensor_init(&dense, scratch.memory, x->dtype, x->rank, x->shape, NULL) == OM_OK &&
        om_copy_tensor(&dense, x) == OM_OK)
        describe_layout(problem, (const om_tensor *[]){&dense, tensors[OUT], tensors[INDICES]});
    const om_status status = om_pooling_run(problem);
    om_scratch_give(scratch);
    return status;
}

om_status om_max_pool2d(const om_tensor *out, const om_tensor *indices, const om_tensor *x,
                        const om_pool2d_options *options) {
    const om_tensor *const tensors[OPERANDS] = {x, out, indices};
    om_extent extents[OPERANDS];
    OM_TRY(check_tensors(tensors, extents));
    pool_problem problem;
    int64_t shape[OM_MAX_RANK];
    OM_TRY(describe_windows(&problem, shape, x, options));
    OM_TRY(om_check_max_threads(options->max_threads));
    OM_TRY(om_check_shape(out, "out", x->rank, shape));
    if (indices)
        OM_TRY(om_check_shape(indices, "indices", x->rank, shape));
    if (extents[OUT].elements == 0)
        return om_use_method("empty");
    problem.dtype = x->dtype;
    problem.has_indices = indices != NULL;

    const int before = om_limit_threads(options->max_threads);
    const om_status status = run(&problem, tensors, extents[X].elements);
    om_restore_thread_limit(before);
    return status;
}
