#include "scan/plan.h"

#include "core/arith.h"
#include "core/dtype.h"

enum {
    SEGMENT_ELEMENTS = 32768, /* few enough to be read a second time from the cache */
    MIN_SEGMENTS = 4,
    ENOUGH_LINES = 16, /* to occupy the threads without cutting them */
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

static void choose_kernel(om_cumsum_plan *plan) {
    const scan_problem *problem = &plan->problem;
    const scan_dim element = {1, (int64_t)om_dtype_size(problem->in_dtype),
                              (int64_t)om_dtype_size(problem->out_dtype)};
    const scan_dim axis = problem->axis.out < 0 ? om_scan_reversed(problem->axis) : problem->axis;
    const int64_t width = plan->lanes.length;
    const scan_dim innermost = width > 1 ? plan->lanes : axis;
    plan->pair = find_pair(problem->in_dtype, problem->out_dtype);
    plan->staged = plan->pair == SCAN_PAIR_COUNT ||
                   (innermost.length > 1 && !om_scan_continues(element, innermost));
    if (plan->staged)
        plan->pair = om_dtype_is_float(problem->out_dtype) ? SCAN_F64 : SCAN_I64;
    /* The float64 kernel adds in order, and takes only one lane along the axis. */
    const bool interleaved = (width == 2 || width == 4) && !plan->staged &&
                             plan->pair != SCAN_F64 && om_scan_continues(plan->lanes, axis);
    plan->along = width == 1 || interleaved;
}

static int64_t choose_segment(const om_cumsum_plan *plan) {
    const int64_t width = plan->lanes.length, length = plan->problem.axis.length;
    if (plan->pair == SCAN_F64) /* a segment's start could fall below the sum before it */
        return 0;
    if (plan->lines >= ENOUGH_LINES || width > SCAN_MAX_CHAINED_LANES ||
        length * width < MIN_SEGMENTS * SEGMENT_ELEMENTS)
        return 0;
    return SEGMENT_ELEMENTS / width;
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
    if (problem->axis.out < 0) {
        om_scan_flip(problem, &problem->dims[0]);
        if (plan->along)
            om_scan_flip(problem, &plan->lanes);
    }
}
