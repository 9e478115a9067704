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
    /* These kernels take many lines at once, so a short line costs them no set-up. */
    const bool joined = plan->along && (om_scan_continues(rising_axis(problem), problem->dims[0]) ||
                                        (plan->pair == SCAN_F64 && !plan->staged));
    const int64_t elements = length * width * (joined ? problem->dims[0].length : 1);
    return plan->lines > 1 && (width < SCAN_FEW || !is_contiguous(problem, plan->channels)) &&
           elements < (plan->staged ? SCAN_MIN_STAGED_LINE : SCAN_MIN_DIRECT_LINE);
}

/* Overrides the choice of kernel if a developer has forced one that can run. */
__attribute__((cold)) static void force_kernel(om_cumsum_plan *plan) {
    const scan_problem *problem = &plan->problem;
    if (om_method_forced("bundles"))
        plan->bundled = true;
    if (om_method_forced("along") || om_method_forced("across") || om_method_forced("segments"))
        plan->bundled = false;
    if (om_method_forced("across") && plan->channels.length == 1) {
        plan->channels.in = om_element_size(problem->in_dtype);
        plan->channels.out = om_element_size(problem->out_dtype);
        plan->staged = plan->pair == SCAN_PAIR_COUNT;
    }
    plan->along &= !om_method_forced("across");
}

static void choose_kernel(om_cumsum_plan *plan) {
    const scan_problem *problem = &plan->problem;
    const scan_dim axis = rising_axis(problem);
    const int64_t width = plan->channels.length;
    plan->pair = om_method_forced("converted") ? SCAN_PAIR_COUNT
                                               : find_pair(problem->in_dtype, problem->out_dtype);
    plan->staged =
        plan->pair == SCAN_PAIR_COUNT || !is_contiguous(problem, width > 1 ? plan->channels : axis);
    /* The float64 kernel adds in order, and takes only one channel along the axis. */
    const bool interleaved = (width == 2 || width == SCAN_MAX_INTERLEAVED) && !plan->staged &&
                             plan->pair != SCAN_F64 && om_scan_continues(plan->channels, axis);
    plan->along = width == 1 || interleaved;
    plan->bundled = gains_by_bundling(plan);
    if (om_any_method_forced())
        force_kernel(plan);
    if (plan->bundled) {
        plan->staged = true;
        plan->along = false;
    }
    plan->widened = plan->pair == SCAN_PAIR_COUNT || (plan->staged && plan->along);
    if (plan->widened)
        plan->pair = om_dtype_is_float(problem->out_dtype) ? SCAN_F64 : SCAN_I64;
}

static int64_t choose_segment(const om_cumsum_plan *plan) {
    const int64_t width = plan->channels.length, length = plan->problem.axis.length;
    /* For these, the dry run that finds a segment's last sum would take as long as the scan. */
    if (plan->pair == SCAN_F64 || (plan->staged && om_dtype_is_float(plan->problem.out_dtype)))
        return 0;
    if (plan->bundled || width > SCAN_MAX_SEGMENTED_CHANNELS)
        return 0;
    const bool pays =
        plan->lines < ENOUGH_LINES && length * width >= MIN_SEGMENTS * SCAN_SEGMENT_ELEMENTS;
    return pays || om_method_forced("segments") ? SCAN_SEGMENT_ELEMENTS / width : 0;
}

void om_scan_plan(om_cumsum_plan *plan) {
    scan_problem *problem = &plan->problem;
    const int channels = find_channels(problem);
    plan->channels = channels < 0 ? UNIT : take_dim(problem, channels);
    if (problem->rank == 0)
        problem->dims[problem->rank++] = UNIT;
    plan->lines = 1;
    for (int k = 0; k < problem->rank; k++)
        plan->lines *= problem->dims[k].length;
    choose_kernel(plan);
    plan->segment = choose_segment(plan);
    /* A reverse scan then moves through memory in one direction throughout. */
    if (problem->axis.out < 0 && !plan->bundled) {
        om_scan_flip(problem, &problem->dims[0]);
        if (plan->along)
            om_scan_flip(problem, &plan->channels);
    }
}
