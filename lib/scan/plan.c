#include "scan/plan.h"

#include "core/arith.h"
#include "core/dtype.h"

enum {
    MIN_SEGMENTS = 4,
    ENOUGH_LINES = 16, /* to occupy the threads without cutting them */
};

/* When lines are bundled. */
enum {
    MIN_BUNDLED_LANES = 16,
    MIN_BUNDLED_ELEMENTS = 256,
    CLOSE_BYTES = 32,
    FEW = 8,              /* rows or lanes */
    MIN_DIRECT_LINE = 24, /* elements, over all its lanes */
    MIN_STAGED_LINE = 256,
};

static const scan_dim UNIT = {1, 0, 0};

/* SCAN_PAIR_COUNT if there is none. Signs matter only where an integer is widened. */
static scan_pair find_pair(om_dtype in, om_dtype out) {
    if (om_dtype_is_integer(out)) {
        out = out == OM_UINT64 ? OM_INT64 : out == OM_UINT32 ? OM_INT32 : out;
        if (om_dtype_size(in) == om_dtype_size(out))
            in = out;
    }
#define MATCH(name, from, to)    \
    if (in == from && out == to) \
        return SCAN_##name;
    SCAN_PAIRS(MATCH)
    return SCAN_PAIR_COUNT;
}

/* The dim that either tensor stores closer together than the axis, or -1. */
static int find_lanes(const scan_problem *problem) {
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

static scan_dim rising_axis(const scan_problem *problem) {
    return problem->axis.out < 0 ? om_scan_reversed(problem->axis) : problem->axis;
}

static bool is_contiguous(const scan_problem *problem, scan_dim dim) {
    return dim.length == 1 || (dim.in == (int64_t)om_dtype_size(problem->in_dtype) &&
                               dim.out == (int64_t)om_dtype_size(problem->out_dtype));
}

/* Whether a dim that counts lines has them closer together than their rows, several to a cache
 * line, which would then be fetched once for each. */
static bool lines_interleave(const scan_problem *problem) {
    const int64_t in = om_min(om_abs(problem->axis.in), CLOSE_BYTES);
    const int64_t out = om_min(om_abs(problem->axis.out), CLOSE_BYTES);
    for (const scan_dim *dim = problem->dims; dim < problem->dims + problem->rank; dim++)
        if (dim->length > 1 && ((dim->in != 0 && om_abs(dim->in) < in) || dim->out < out))
            return true;
    return false;
}

/* Whether the kernel would spend longer on starting each line than gathering its elements takes. */
static bool gains_by_bundling(const om_cumsum_plan *plan) {
    const scan_problem *problem = &plan->problem;
    const int64_t width = plan->lanes.length, length = problem->axis.length;
    if (plan->lines * width < MIN_BUNDLED_LANES ||
        problem->in_extent.elements < MIN_BUNDLED_ELEMENTS)
        return false;
    if (lines_interleave(problem) ||
        (length < FEW && om_scan_crosswise(problem->axis, plan->lanes)))
        return true;
    const bool joined = plan->along && (om_scan_continues(rising_axis(problem), problem->dims[0]) ||
                                        (plan->pair == SCAN_F64 && !plan->staged));
    const int64_t elements = length * width * (joined ? problem->dims[0].length : 1);
    return plan->lines > 1 && (width < FEW || !is_contiguous(problem, plan->lanes)) &&
           elements < (plan->staged ? MIN_STAGED_LINE : MIN_DIRECT_LINE);
}

static void choose_kernel(om_cumsum_plan *plan) {
    const scan_problem *problem = &plan->problem;
    const scan_dim axis = rising_axis(problem);
    const int64_t width = plan->lanes.length;
    plan->pair = find_pair(problem->in_dtype, problem->out_dtype);
    plan->staged =
        plan->pair == SCAN_PAIR_COUNT || !is_contiguous(problem, width > 1 ? plan->lanes : axis);
    /* The float64 kernel adds in order, and takes only one lane along the axis. */
    const bool interleaved = (width == 2 || width == SCAN_MAX_INTERLEAVED) && !plan->staged &&
                             plan->pair != SCAN_F64 && om_scan_continues(plan->lanes, axis);
    plan->along = width == 1 || interleaved;
    plan->bundled = gains_by_bundling(plan);
    if (plan->bundled) {
        plan->staged = true;
        plan->along = false;
    }
    plan->widened = plan->pair == SCAN_PAIR_COUNT || (plan->staged && plan->along);
    if (plan->widened)
        plan->pair = om_dtype_is_float(problem->out_dtype) ? SCAN_F64 : SCAN_I64;
}

static int64_t choose_segment(const om_cumsum_plan *plan) {
    const int64_t width = plan->lanes.length, length = plan->problem.axis.length;
    /* Finding where a segment of these ends would take about as long as scanning it. */
    if (plan->pair == SCAN_F64 || (plan->staged && om_dtype_is_float(plan->problem.out_dtype)))
        return 0;
    if (plan->bundled || plan->lines >= ENOUGH_LINES || width > SCAN_MAX_CHAINED_LANES ||
        length * width < MIN_SEGMENTS * SCAN_SEGMENT_ELEMENTS)
        return 0;
    return SCAN_SEGMENT_ELEMENTS / width;
}

void om_scan_plan(om_cumsum_plan *plan) {
    scan_problem *problem = &plan->problem;
    const int lanes = find_lanes(problem);
    plan->lanes = lanes < 0 ? UNIT : take_dim(problem, lanes);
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
            om_scan_flip(problem, &plan->lanes);
    }
}
