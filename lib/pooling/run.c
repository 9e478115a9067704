/* Chooses a method, cuts the output into bands and shares them among threads. */
#include "pooling/run.h"

#include "core/dispatch.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/seek.h"
#include "core/status.h"
#include "cpu/tuning.h"
#include "pooling/elements.h"
#include "pooling/kernels.h"

OM_DISPATCH_TABLE(pool_row_kernels, om_pool_row_kernels);
OM_DISPATCH_TABLE(pool_channel_kernels, om_pool_channel_kernels);

typedef enum method { ROWS, CHANNELS, ELEMENTS } method;
static const char *const METHOD_NAMES[] = {"rows", "channels", "elements"};

/* Bands are numbered down the rows, then along the first axis of `planes`, then along the others.
 */
typedef struct job {
    const pool_problem *problem;
    method method;
    om_isa isa;
    int64_t band_planes, band_rows; /* at most */
    int64_t bands_down, bands_along;
} job;

static pool_band band_at(const job *work, int64_t number) {
    const pool_problem *problem = work->problem;
    pool_band band;
    band.first_row = number % work->bands_down * work->band_rows;
    band.rows = om_min(work->band_rows, problem->down.outputs - band.first_row);
    number /= work->bands_down;
    int64_t offsets[OPERANDS];
    om_layout_seek(&problem->planes, 1, number / work->bands_along, OPERANDS, offsets);
    for (int k = 0; k < OPERANDS; k++)
        band.first_plane.start[k] = problem->data[k] + (uintptr_t)offsets[k];
    const int64_t plane = number % work->bands_along * work->band_planes;
    band.first_plane = plane_after(band.first_plane, problem->planes.axes, plane);
    band.planes = om_min(work->band_planes, problem->planes.axes[0].length - plane);
    return band;
}

static bool run_bands(const void *context, int64_t begin, int64_t end, char *scratch) {
    const job *work = context;
    const pool_problem *problem = work->problem;
    if (work->method == ROWS)
        om_pool_row_kernels[work->isa]->prepare(problem, work->band_planes * work->band_rows,
                                                scratch);
    for (int64_t number = begin; number < end; number++) {
        const pool_band band = band_at(work, number);
        if (work->method == ROWS)
            om_pool_row_kernels[work->isa]->run(problem, &band, scratch);
        else if (work->method == CHANNELS)
            om_pool_channel_kernels[work->isa]->run(problem, &band, (pool_tap *)scratch);
        else
            om_pool_elements(problem, &band.first_plane, band.first_row, 0,
                             problem->across.outputs);
    }
    return true;
}

/* Dilation can carry a window from the padding on one side to that on the other. */
static bool may_have_empty_windows(const pool_axis *axis) {
    return axis->padding > 0 && axis->dilation > axis->inputs;
}

static method choose_method(const pool_problem *problem) {
    const pool_axis *down = &problem->down, *across = &problem->across;
    if (down->inputs * across->inputs > INT32_MAX / 2 || may_have_empty_windows(down) ||
        may_have_empty_windows(across) || om_method_forced(METHOD_NAMES[ELEMENTS]))
        return ELEMENTS;
    const int64_t size = om_element_size(problem->dtype);
    const om_axis *inner = &problem->planes.axes[0];
    const bool has_channels = inner->length > 1 && inner->stride[X] == size;
    /* A line has room for all of the padding and of the last window, so these must be modest. */
    const bool has_rows = (across->step[X] == size || across->inputs == 1) &&
                          reach_of(across) <= 2 * across->inputs + 64;
    if (has_channels && has_rows)
        return om_prefer_method(METHOD_NAMES[CHANNELS], METHOD_NAMES[ROWS], true) ? CHANNELS : ROWS;
    return has_channels ? CHANNELS : has_rows ? ROWS : ELEMENTS;
}

bool om_pooling_wants_copy(const pool_problem *problem) {
    const pool_axis *down = &problem->down, *across = &problem->across;
    const double taps =
        (double)(down->outputs * across->outputs) * (double)(down->taps * across->taps);
    if (choose_method(problem) != ELEMENTS || 8 * taps < (double)(down->inputs * across->inputs))
        return false;
    pool_problem copied = *problem;
    copied.across.step[X] = om_element_size(problem->dtype);
    return choose_method(&copied) != ELEMENTS;
}

/* Returns the bytes of scratch. The lines of a band fill a quarter of the L1 cache. */
static int64_t size_bands(job *work) {
    const pool_problem *problem = work->problem;
    const int64_t planes = problem->planes.axes[0].length, rows = problem->down.outputs;
    work->band_planes = work->method == CHANNELS ? planes : 1;
    work->band_rows = 1;
    if (work->method == ELEMENTS)
        return 0;
    if (work->method == CHANNELS)
        return om_min(problem->down.taps, problem->down.inputs) *
               om_min(problem->across.taps, problem->across.inputs) * (int64_t)sizeof(pool_tap);
    const int64_t line_bytes = om_pool_row_kernels[work->isa]->line_bytes(problem);
    const int64_t lines = om_min(om_max(om_cache_sizes()->l1 / 4 / line_bytes, 1), MAX_BAND_LINES);
    work->band_rows = om_ceil_div(rows, om_ceil_div(rows, lines));
    work->band_planes = om_min(om_max(lines / rows, 1), planes);
    return work->band_planes * work->band_rows * line_bytes;
}

om_status om_pooling_run(const pool_problem *problem) {
    job work = {.problem = problem, .method = choose_method(problem)};
    OM_TRY(om_get_isa(&work.isa));
    OM_TRY(om_use_method(METHOD_NAMES[work.method]));
    const int64_t scratch_bytes = size_bands(&work);
    work.bands_down = om_ceil_div(problem->down.outputs, work.band_rows);
    work.bands_along = om_ceil_div(problem->planes.axes[0].length, work.band_planes);
    int64_t bands = work.bands_down * work.bands_along;
    for (int d = 1; d < problem->planes.rank; d++)
        bands *= problem->planes.axes[d].length;
    const double taps = (double)(work.band_planes * work.band_rows * problem->across.outputs) *
                        (double)(problem->down.taps * problem->across.taps + 4);
    const int64_t grain = 1 + (int64_t)((double)om_grain(OM_GRAIN_POOLING_TAPS) / taps);
    if (!om_parallel_for_with_scratch(bands, grain, scratch_bytes, run_bands, &work))
        return OM_FAIL(OM_ERROR_MEMORY, "there is no memory for the working space of pooling");
    return OM_OK;
}
