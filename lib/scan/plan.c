/* Chooses the channels, the kernel and the way to feed it. README.md has the resulting methods
 * in a table. */
#include "scan/plan.h"

#include "core/arith.h"
#include "core/dtype.h"
#include "core/element_size.h"
#include "core/method.h"

enum {
    MIN_SEGMENTS = 4,  /* a line with fewer is not cut */
    ENOUGH_LINES = 16, /* this many keep the threads busy without being cut */
    /* The rest count elements. A vector kernel takes longer to start than the scalar one takes for
     * a shorter line, or for a smaller tensor that would be transposed. */
    MIN_VECTOR_LINE = 48,
    MIN_TRANSPOSED_TENSOR = 256,
    MIN_TRANSPOSED_BLOCK = 96, /* of the lines in dims[0], which the kernel gets at one start */
    MIN_RUN = 512,             /* of lines that lie end to end, and are taken as one */
    MAX_TINY_TENSOR = 1024,
    /* Longer lines are not transposed, as the other kernels are as fast by then. */
    MAX_TRANSPOSED_LINE = 400,
    MAX_TRANSPOSED_FLOAT32_LINE = 1000,
    MAX_TRANSPOSED_INT64_LINE = 160,
    MAX_TRANSPOSED_FLOAT64_LINE = 1 << 15,
};

static const scan_dim UNIT = {1, 0, 0};

/* The kernel's pair for these dtypes, or SCAN_PAIR_COUNT if there is none. An integer's sign
 * matters only if it is widened. */
static scan_pair find_pair(om_dtype in, om_dtype out) {
    if (om_dtype_is_integer(out)) {
        out = out == OM_UINT64 ? OM_INT64 : out == OM_UINT32 ? OM_INT32 : out;
        if (om_element_size(in) == om_element_size(out))
            in = out;
    }
#define MATCH(name, from, to)    \
    if (in == from && out == to) \
        return SCAN_##name;
    SCAN_PAIRS(MATCH)
    return SCAN_PAIR_COUNT;
}

/* The dim that becomes the channels: one whose stride in either tensor is less than the axis's.
 * Returns -1 if there is none. */
static int find_channels(const scan_problem *problem) {
    if (problem->rank == 0)
        return -1;
    if (problem->axis.length == 1 || problem->dims[0].out < om_abs(problem->axis.out))
        return 0;
    int closest = -1;
    int64_t stride = om_abs(problem->axis.in);
    for (int k = 0; k < problem->rank; k++) {
        if (problem->dims[k].in != 0 && om_abs(problem->dims[k].in) < stride) {
            closest = k;
            stride = om_abs(problem->dims[k].in);
        }
    }
    return closest;
}

static scan_dim take_dim(scan_problem *problem, int index) {
    const scan_dim dim = problem->dims[index];
    problem->rank--;
    for (int k = index; k < problem->rank; k++)
        problem->dims[k] = problem->dims[k + 1];
    return dim;
}

/* The axis, in the direction of rising output addresses. */
static scan_dim rising_axis(const scan_problem *problem) {
    return problem->axis.out < 0 ? om_scan_reversed(problem->axis) : problem->axis;
}

static bool is_contiguous(const scan_problem *problem, scan_dim dim) {
    return dim.length == 1 || (dim.in == om_element_size(problem->in_dtype) &&
                               dim.out == om_element_size(problem->out_dtype));
}

/* Whether the lines of dims[0] lie end to end, in a run that is worth a kernel's set-up. */
static bool is_one_run(const om_cumsum_plan *plan) {
    const scan_dim axis = rising_axis(&plan->problem), lines = plan->problem.dims[0];
    return is_contiguous(&plan->problem, plan->channels) &&
           om_scan_continues(plan->channels, axis) && om_scan_continues(axis, lines) &&
           lines.length >= SCAN_FEW &&
           lines.length * axis.length * plan->channels.length >= MIN_RUN;
}

/* Whether several lines share each cache line. Scanning them one after another would then fetch
 * it once per line. */
static bool lines_interleave(const scan_problem *problem) {
    const int64_t in = om_min(om_abs(problem->axis.in), SCAN_CLOSE_BYTES);
    const int64_t out = om_min(om_abs(problem->axis.out), SCAN_CLOSE_BYTES);
    for (const scan_dim *dim = problem->dims; dim < problem->dims + problem->rank; dim++)
        if (dim->length > 1 && ((dim->in != 0 && om_abs(dim->in) < in) || dim->out < out))
            return true;
    return false;
}

/* Whether gathering the elements into bundles costs less than starting the kernel on each line. */
static bool gains_by_bundling(const om_cumsum_plan *plan) {
    const scan_problem *problem = &plan->problem;
    const int64_t width = plan->channels.length, length = problem->axis.length;
    if (plan->lines * width < SCAN_MIN_BUNDLED_SUMS ||
        problem->in_extent.elements < SCAN_MIN_BUNDLED_ELEMENTS)
        return false;
    if (lines_interleave(problem) ||
        (length < SCAN_FEW && om_scan_crosswise(problem->axis, plan->channels)))
        return true;
    if (plan->lines == 1 || (width >= SCAN_FEW && is_contiguous(problem, plan->channels)))
        return false;
    /* Such lines fill a tile, or make one segmented scan, without a table of offsets. */
    if (is_one_run(plan) &&
        (plan->kind == SCAN_ALONG ? plan->staged || om_dtype_is_integer(problem->out_dtype)
                                  : plan->staged && length >= SCAN_FEW))
        return false;
    /* These kernels take all of dims[0] at one start. */
    if (plan->kind == SCAN_SCALAR || (plan->kind == SCAN_ACROSS && !plan->staged))
        return length * width * problem->dims[0].length < SCAN_MIN_DIRECT_LINE;
    return length * width < (plan->staged ? SCAN_MIN_STAGED_LINE : SCAN_MIN_DIRECT_LINE);
}

static int64_t transposed_at_once(const om_cumsum_plan *plan) {
    const int64_t size = om_element_size(plan->problem.out_dtype);
    return om_scan_transposed_at_once(size, plan->problem.axis.length, plan->channels.length);
}

/* Narrow floats are transposed only in lines that are shorter than a group. Adding those in order
 * gives the same bits as every other method. */
static bool can_transpose(const om_cumsum_plan *plan) {
    const scan_problem *problem = &plan->problem;
    const scan_dim lines = problem->dims[0], axis = rising_axis(problem);
    if (plan->staged || (om_dtype_is_integer(problem->out_dtype) && plan->pair != SCAN_I64) ||
        axis.length < 2 || !om_scan_continues(plan->channels, axis) ||
        lines.length < transposed_at_once(plan))
        return false;
    const int64_t bytes = axis.length * axis.out;
    const bool fits = bytes <= SCAN_TRANSPOSED_BYTES / transposed_at_once(plan);
    if (om_scan_takes_one_pass(plan->channels.out, axis.length, plan->channels.length))
        return axis.length <= SCAN_GROUP;
    if (plan->channels.out < (int64_t)sizeof(scan_sum))
        return fits && (bytes >= SCAN_PATCH_BYTES || om_scan_continues(axis, lines));
    return plan->channels.length == 1;
}

static bool gains_by_transposing(const om_cumsum_plan *plan) {
    const int64_t width = plan->channels.length, elements = plan->problem.axis.length * width;
    if (plan->kind == SCAN_SCALAR && plan->problem.in_extent.elements < MIN_TRANSPOSED_TENSOR)
        return false;
    if (plan->problem.rank > 1 && elements * plan->problem.dims[0].length < MIN_TRANSPOSED_BLOCK)
        return false;
    if (plan->pair == SCAN_F64)
        return elements <= MAX_TRANSPOSED_FLOAT64_LINE;
    if (om_dtype_is_integer(plan->problem.out_dtype))
        return elements < MAX_TRANSPOSED_INT64_LINE && (elements >= SCAN_FEW || !is_one_run(plan));
    if (plan->pair == SCAN_F32 && width == 1)
        return elements <= MAX_TRANSPOSED_FLOAT32_LINE;
    /* The kernel across the axis is slow on 16-bit floats until their channels fill a step. */
    return elements <= MAX_TRANSPOSED_LINE &&
           (plan->pair == SCAN_F32 ? width <= SCAN_FEW / 2 : width < SCAN_STEP);
}

static bool has_scalar_kernel(scan_pair pair) {
    return pair < SCAN_PAIR_COUNT && om_scan_scalar.of_pair[pair];
}

static scan_kind choose_kind(const om_cumsum_plan *plan) {
    const scan_dim axis = rising_axis(&plan->problem);
    const int64_t width = plan->channels.length;
    const int64_t elements =
        width <= SCAN_FEW / 2 ? axis.length * width : plan->problem.in_extent.elements;
    const bool short_line = width < SCAN_FEW && elements < MIN_VECTOR_LINE;
    /* The float64 kernel takes only one channel along the axis. */
    const bool along =
        width == 1 || ((width == 2 || width == SCAN_MAX_INTERLEAVED) && !plan->staged &&
                       plan->pair != SCAN_F64 && om_scan_continues(plan->channels, axis));
    if (om_method_forced("across"))
        return SCAN_ACROSS;
    const bool joins = om_dtype_is_integer(plan->problem.out_dtype) && is_one_run(plan) &&
                       !om_method_forced("scalar");
    if (along && (joins || om_method_forced("along")))
        return SCAN_ALONG;
    if (has_scalar_kernel(plan->pair) && !om_method_forced("segments") &&
        (short_line || (width == 1 && plan->staged) || om_method_forced("scalar")))
        return SCAN_SCALAR;
    return along ? SCAN_ALONG : SCAN_ACROSS;
}

/* Whether a developer has forced a method that bundles and transposes would hide. */
static bool kernel_is_forced(void) {
    return om_method_forced("along") || om_method_forced("across") || om_method_forced("scalar") ||
           om_method_forced("segments") || om_method_forced("staggered");
}

static void choose_kernel(om_cumsum_plan *plan) {
    const scan_problem *problem = &plan->problem;
    const int64_t width = plan->channels.length;
    plan->pair = om_method_forced("converted") ? SCAN_PAIR_COUNT
                                               : find_pair(problem->in_dtype, problem->out_dtype);
    plan->staged = plan->pair == SCAN_PAIR_COUNT ||
                   !is_contiguous(problem, width > 1 ? plan->channels : rising_axis(problem));
    plan->kind = choose_kind(plan);
    plan->transposed = !kernel_is_forced() && can_transpose(plan) &&
                       om_prefer_method("transposed", "bundles", gains_by_transposing(plan));
    plan->bundled = !kernel_is_forced() && !plan->transposed &&
                    (gains_by_bundling(plan) || om_method_forced("bundles"));
    if (plan->bundled) {
        plan->staged = true;
        plan->kind = SCAN_ACROSS;
    } else if (plan->kind == SCAN_SCALAR || (plan->kind == SCAN_ACROSS && width == 1)) {
        plan->staged = plan->pair == SCAN_PAIR_COUNT; /* any strides will do */
    }
    plan->widened = plan->pair == SCAN_PAIR_COUNT || (plan->staged && plan->kind == SCAN_ALONG);
    if (plan->widened)
        plan->pair = om_dtype_is_float(problem->out_dtype) ? SCAN_F64 : SCAN_I64;
    plan->lines_at_once = plan->transposed ? transposed_at_once(plan) : 1;
}

static bool has_dry_run(const om_cumsum_plan *plan) {
    if (plan->bundled)
        return false;
    if (!om_dtype_is_float(plan->problem.out_dtype))
        return true;
    return !plan->staged &&
           (plan->kind == SCAN_ACROSS || (plan->kind == SCAN_ALONG && plan->pair != SCAN_F64));
}

static int64_t choose_segment(const om_cumsum_plan *plan) {
    const int64_t width = plan->channels.length, length = plan->problem.axis.length;
    /* A dry run of float64 is too slow for one that all other threads wait for. */
    if (!plan->has_dry_run || plan->pair == SCAN_F64 || width > SCAN_MAX_SEGMENTED_CHANNELS)
        return 0;
    const bool pays =
        plan->lines < ENOUGH_LINES && length * width >= MIN_SEGMENTS * SCAN_SEGMENT_ELEMENTS;
    return pays || om_method_forced("segments") ? SCAN_SEGMENT_ELEMENTS / width : 0;
}

void om_scan_plan(om_cumsum_plan *plan) {
    scan_problem *problem = &plan->problem;
    const int channels = find_channels(problem);
    const scan_dim one = {1, om_element_size(problem->in_dtype),
                          om_element_size(problem->out_dtype)};
    plan->channels = channels < 0 ? one : take_dim(problem, channels);
    if (problem->rank == 0)
        problem->dims[problem->rank++] = UNIT;
    plan->lines = 1;
    for (int k = 0; k < problem->rank; k++)
        plan->lines *= problem->dims[k].length;
    choose_kernel(plan);
    plan->has_dry_run = has_dry_run(plan);
    plan->segment = choose_segment(plan);
    const int64_t elements = problem->in_extent.elements;
    plan->tiny = plan->kind == SCAN_SCALAR && !plan->staged && !plan->transposed &&
                 problem->rank == 1 && elements > 0 && elements <= MAX_TINY_TENSOR;
    /* A reverse scan then moves through memory in one direction throughout. */
    if (problem->axis.out < 0 && !plan->bundled && !plan->transposed)
        om_scan_flip(problem, &problem->dims[0]);
}
