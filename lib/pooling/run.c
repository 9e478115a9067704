/* Chooses a method, and shares the rows of the output among threads. */
#include "pooling/run.h"

#include "core/dispatch.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/status.h"
#include "cpu/tuning.h"
#include "pooling/elements.h"
#include "pooling/kernels.h"

OM_DISPATCH_TABLE(pool_kernels, om_pool_kernels);
OM_DISPATCH_TABLE(pool_channel_kernels, om_pool_channel_kernels);

typedef enum method { ROWS, CHANNELS, ELEMENTS } method;
static const char *const METHOD_NAMES[] = {"rows", "channels", "elements"};

/* An item is some rows of a plane. With CHANNELS, it is a row of several planes. */
typedef struct job {
    const pool_problem *problem;
    method method;
    om_isa isa;
    pool_band band;
    int64_t item_rows, items_per_plane;
} job;

static pool_plane locate(const job *work, int64_t number) {
    const pool_problem *problem = work->problem;
    pool_plane plane = {{problem->data[X], problem->data[OUT], problem->data[INDICES]}};
    const om_axis *axis = &problem->planes.axes[work->method == CHANNELS];
    for (; number > 0; number /= axis++->length)
        plane = plane_after(plane, axis, number % axis->length);
    return plane;
}

static bool run_items(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    const pool_problem *problem = work->problem;
    const pool_kernels *kernels = om_pool_kernels[work->isa];
    if (work->method == ROWS)
        kernels->prepare_rows(problem, &work->band, scratch);
    int64_t number = begin / work->items_per_plane;
    int64_t row = begin % work->items_per_plane * work->item_rows;
    pool_plane plane = locate(work, number);
    for (int64_t item = begin; item < end; item++, row += work->item_rows) {
        if (row >= problem->down.outputs) {
            plane = locate(work, ++number);
            row = 0;
        }
        if (work->method == ROWS)
            kernels->rows(problem, &work->band, &plane, row,
                          om_min(work->item_rows, problem->down.outputs - row), scratch);
        else if (work->method == CHANNELS)
            om_pool_channel_kernels[work->isa]->row(problem, &plane, row);
        else
            om_pool_elements(problem, &plane, row, 0, problem->across.outputs);
    }
    return true;
}

/* The inputs from the first tap of one output to the last tap of the `outputs` - 1 after it. */
static int64_t reach_of(const pool_axis *axis, int64_t outputs) {
    return (outputs - 1) * axis->stride + (axis->taps - 1) * axis->dilation + 1;
}

/* Whether every tap, in the padding too, has an index that fits in a 32-bit lane. */
static bool indices_fit_lanes(const pool_problem *problem) {
    const pool_axis *down = &problem->down, *across = &problem->across;
    const double height = (double)om_max(reach_of(down, down->outputs), down->inputs);
    const double width = (double)om_max(reach_of(across, across->outputs), across->inputs);
    return (height + 1) * width < INT32_MAX / 2;
}

/* Staging is a waste if it would copy mostly padding, or inputs that no window has. */
static bool suits_staging(const pool_axis *axis) {
    return axis->stride <= 4 * axis->taps && reach_of(axis, axis->outputs) <= 4 * axis->inputs + 16;
}

static method choose_method(const pool_problem *problem) {
    if (!indices_fit_lanes(problem) || om_method_forced(METHOD_NAMES[ELEMENTS]))
        return ELEMENTS;
    const om_axis *inner = &problem->planes.axes[0];
    const bool has_channels =
        problem->planes.rank > 0 && inner->stride[X] == om_element_size(problem->dtype);
    if (!suits_staging(&problem->down) || !suits_staging(&problem->across))
        return has_channels ? CHANNELS : ELEMENTS;
    return has_channels &&
                   om_prefer_method(METHOD_NAMES[CHANNELS], METHOD_NAMES[ROWS], inner->length > 2)
               ? CHANNELS
               : ROWS;
}

/* A band should fill about half of the L1 cache. It is made taller if most of its inputs would
 * otherwise be staged again for the next band. */
static pool_band plan_band(const pool_problem *problem, int64_t lanes) {
    const pool_axis *down = &problem->down, *across = &problem->across;
    pool_band band;
    band.margin = om_round_up(om_ceil_div(across->padding, across->stride), lanes);
    const int64_t columns = om_max(across->inputs, reach_of(across, across->outputs));
    band.pitch = band.margin + om_round_up(om_ceil_div(columns, across->stride), lanes) + lanes;
    band.row_floats = band.pitch * across->stride;
    const int64_t fitting = om_cache_sizes()->l1 / 2 / (band.row_floats * 4);
    const int64_t most = om_ceil_div(om_max(fitting, 2 * reach_of(down, 1)), down->stride);
    const int64_t even = om_ceil_div(down->outputs, om_ceil_div(down->outputs, most));
    band.outputs = om_min(om_round_up(even, TILE), down->outputs);
    band.inputs = reach_of(down, band.outputs);
    return band;
}

om_status om_pooling_run(const pool_problem *problem) {
    job work = {.problem = problem, .method = choose_method(problem), .item_rows = 1};
    OM_TRY(om_get_isa(&work.isa));
    OM_TRY(om_use_method(METHOD_NAMES[work.method]));
    int64_t scratch_bytes = 0;
    if (work.method == ROWS) {
        work.band = plan_band(problem, om_pool_kernels[work.isa]->lanes);
        work.item_rows = work.band.outputs;
        scratch_bytes = om_pool_kernels[work.isa]->scratch_bytes(problem, &work.band);
    }
    work.items_per_plane = om_ceil_div(problem->down.outputs, work.item_rows);
    int64_t items = work.items_per_plane;
    double taps = (double)(work.item_rows * problem->across.outputs) *
                  (double)(problem->down.taps * problem->across.taps + 4);
    for (int d = 0; d < problem->planes.rank; d++) {
        if (d == 0 && work.method == CHANNELS)
            taps *= (double)problem->planes.axes[d].length;
        else
            items *= problem->planes.axes[d].length;
    }
    const int64_t grain = 1 + (int64_t)((double)om_grain(OM_GRAIN_POOLING_TAPS) / taps);
    if (!om_parallel_for_with_scratch(items, grain, scratch_bytes, run_items, &work))
        return OM_FAIL(OM_ERROR_MEMORY, "there is no memory for the working space of pooling");
    return OM_OK;
}
