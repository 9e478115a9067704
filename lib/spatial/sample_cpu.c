/* Plans bilinear sampling and shares it among threads.
 *
 * Each element of grad_x belongs to one thread, which adds to it in an order that the grid's shape
 * fixes. So the plan is free to follow the thread count and the caches: the bits do not. */
#include <math.h>
#include <stdlib.h>

#include "core/parallel.h"
#include "core/system.h"
#include "spatial/kernels.h"

enum {
    SAMPLES_PER_THREAD = 1 << 14,
    SAMPLES_PER_SPAN_SETUP = 32, /* what starting a span costs */
    /* Channels in a block at least: they repay finding the taps again for each block. */
    SCATTERED_BLOCK = 4,
    SMOOTH_BLOCK = 8,
    CELL_BLOCK = 16,
    MAX_PIXELS_PER_SAMPLE = 5,
    MAX_CELL_BYTES = 8 << 20, /* of a thread, for x and again for grad_x */
    LEAD_ROWS = 24,
    MIN_LEAD_BYTES = 1 << 13,
    MAX_BANDED_HEIGHT = 1 << 24, /* float32 counts rows exactly up to here */
};

typedef struct sample_task {
    sample_job job;
    void (*kernel)(const sample_job *job, const sample_part *part);
    bool grad_x, grad_grid;
    bool packs; /* x, grad_x or both into cells, whichever are used */
    int64_t channel_block;
    int64_t span_parts;           /* into which the points of a packed image are cut */
    int64_t span_cost;            /* in samples */
    int64_t channel_parts, bands; /* into which an image of grad_x is cut */
} sample_task;

static void plan_sampling(sample_task *task, const sample_problem *original) {
    sample_problem *problem = &task->job.problem;
    *problem = *original;
    const int64_t height = problem->grid_height, width = problem->grid_width;
    bool joined = rows_join(&problem->grid, height, width);
    joined &= rows_join(&problem->samples, height, width);
    joined &= rows_join(&problem->grad_grid, height, width);
    task->job.walk = plan_walk(height, width, joined, SAMPLE_SPAN);
    task->span_cost = (om_min(task->job.walk.length, SAMPLE_SPAN) + SAMPLES_PER_SPAN_SETUP) *
                      (problem->channels + 1);
    task->grad_x = task->grad_grid = false;
    task->span_parts = task->channel_parts = task->bands = 1;
    task->job.cell_plane = om_round_up(problem->height * problem->width, CELL_MARGIN) + CELL_MARGIN;
}

static double coordinate(const sample_problem *problem, int64_t row, int64_t column) {
    const spatial_view *grid = &problem->grid;
    const int64_t at = row * grid->row + column * grid->column + grid->channel;
    return problem->dtype == OM_FLOAT32 ? ((const float *)grid->data)[at]
                                        : ((const double *)grid->data)[at];
}

/* Guesses, from a few neighbours along the first grid's diagonal, whether points jump about. */
static bool points_scatter(const sample_problem *problem) {
    enum { PROBES = 8, ROWS_OF_A_JUMP = 4 };
    int jumps = 0;
    for (int64_t probe = 0; probe < PROBES && problem->grid_width > 1; probe++) {
        const int64_t row = problem->grid_height / PROBES * probe;
        const int64_t column = (problem->grid_width - 1) / PROBES * probe;
        const double rise = coordinate(problem, row, column + 1) - coordinate(problem, row, column);
        jumps += fabs(rise) * (double)problem->height / 2 > ROWS_OF_A_JUMP;
    }
    return jumps > PROBES / 2 || problem->grid_width == 1;
}

/* Scattered points need whole planes to stay in the second cache; others need only a few rows. */
static int64_t channel_block(const sample_problem *problem, int64_t planes_that_fit,
                             bool scattered) {
    const int64_t most = om_max(planes_that_fit, scattered ? SCATTERED_BLOCK : SMOOTH_BLOCK);
    const int64_t even = om_ceil_div(problem->channels, om_ceil_div(problem->channels, most));
    return om_min(om_round_up(even, CHANNEL_GROUP), problem->channels);
}

/* None if most pixels would be fetched in vain. A smooth grid needs a lead of some rows, and
 * scattered points need the whole of the next block of planes. */
static image_sweep plan_sweep(const sample_task *task, const spatial_view *images, bool scattered) {
    const sample_problem *problem = &task->job.problem;
    const bool planar = images->channel != 1;
    const int64_t size = (int64_t)om_dtype_size(problem->dtype), cache = om_cache_sizes()->l2;
    const int64_t plane = problem->height * images->row * size; /* or image, if channels-last */
    const int64_t planes = planar ? task->channel_block : 1;
    const int64_t samples =
        problem->grid_height * problem->grid_width * (planar ? 1 : problem->channels);
    if (plane <= 0 || plane / size / MAX_PIXELS_PER_SAMPLE > samples ||
        (scattered && plane > 4 * cache))
        return (image_sweep){0};
    const int64_t rows_lead = om_min(LEAD_ROWS * images->row * size, cache / 4 / planes);
    const bool whole = scattered || plane <= rows_lead;
    return (image_sweep){whole ? om_round_up(MIN_LEAD_BYTES, plane * planes) : rows_lead,
                         (int64_t)(16 * (double)plane / (double)samples + 0.5)};
}

/* How many channels to pack at a time; 0 unless the planes are dense, and sampled densely enough to
 * repay it. Two doubles fill a load as it is, so their cells save only cache misses. */
static int64_t cell_block(const sample_task *task, bool scattered) {
    const sample_problem *problem = &task->job.problem;
    const spatial_view *images = task->grad_x ? &problem->grad_x : &problem->x;
    const int64_t points = problem->grid_height * problem->grid_width / task->span_parts;
    if (images->column != 1 || images->row != problem->width || problem->samples.column != 1 ||
        by_pixel(images, problem->channels) || problem->channels < 2 * task->channel_parts ||
        points < SAMPLE_SPAN ||
        points < problem->height * problem->width / cell_length(problem->channels))
        return 0;
    if (problem->dtype == OM_FLOAT64 && !scattered)
        return 0;
    const int64_t room = om_min(om_cache_sizes()->last / 4, MAX_CELL_BYTES) /
                         (int64_t)om_dtype_size(problem->dtype) / task->job.cell_plane;
    if (problem->channels <= 2 && room >= 2)
        return 2;
    return om_min(om_min(room, CELL_BLOCK) / CHANNEL_GROUP * CHANNEL_GROUP,
                  om_round_up(problem->channels, CHANNEL_GROUP));
}

static void plan_for_caches(sample_task *task) {
    const sample_problem *problem = &task->job.problem;
    const int64_t plane = problem->height * problem->width * (int64_t)om_dtype_size(problem->dtype);
    const int64_t cache = om_cache_sizes()->l2;
    const bool cached = problem->images * problem->channels * plane <= cache / 2;
    const bool scattered = !cached && points_scatter(problem);
    const int64_t cells = cell_block(task, scattered);
    task->packs = cells > 0;
    task->channel_block = task->packs ? cells : problem->channels;
    task->job.x_sweep = task->job.grad_x_sweep = (image_sweep){0};
    task->job.rows_ahead = 0;
    if (cached)
        return;
    const int64_t copies = task->grad_x && task->grad_grid ? 2 : 1;
    const bool planar = (task->grad_x ? problem->grad_x : problem->x).channel != 1;
    if (task->packs && scattered)
        task->channel_block =
            om_min(cells, om_max(cache / copies / plane / CHANNEL_GROUP, 1) * CHANNEL_GROUP);
    else if (planar && !task->packs)
        task->channel_block = channel_block(problem, cache / 2 / copies / plane, scattered);
    /* On a large plane, a turned grid strays further from a sweep's rows than its lead covers. */
    if (!scattered && planar && (plane > cache / 2 || task->packs)) {
        task->job.rows_ahead = om_max(om_ceil_div(2 * SAMPLE_SPAN, problem->grid_width), 3);
        return;
    }
    task->job.x_sweep = plan_sweep(task, &problem->x, scattered);
    /* Clearing a smaller block has just brought it in. */
    if (task->channel_block * plane > cache && !scattered)
        task->job.grad_x_sweep = plan_sweep(task, &problem->grad_x, scattered);
}

static void clear_part(const sample_job *job, const sample_part *part) {
    const sample_problem *problem = &job->problem;
    spatial_view view = problem->grad_x;
    const int64_t image = part->spans.first / job->walk.per_image;
    const int64_t offset =
        image * view.image + part->channels.first * view.channel + part->rows.first * view.row;
    view.data = (char *)view.data + offset * (int64_t)om_dtype_size(problem->dtype);
    om_spatial_clear_cpu(&view, problem->dtype,
                         (int64_t[]){(part->spans.end - part->spans.first) / job->walk.per_image,
                                     part->channels.end - part->channels.first,
                                     part->rows.end - part->rows.first, problem->width});
}

typedef struct cell_memory {
    char *block, *x, *grad_x;
} cell_memory;

/* Without that memory the kernels work on the planes, to the same result. om_alloc() would
 * map fresh huge pages for each call, which costs more than cells save. */
static cell_memory allocate_cells(const sample_task *task) {
    if (!task->packs)
        return (cell_memory){0};
    const size_t each = (size_t)(task->channel_block * task->job.cell_plane) *
                        om_dtype_size(task->job.problem.dtype);
    const size_t x = task->grad_grid || !task->grad_x ? each : 0;
    char *block = aligned_alloc(OM_CACHE_LINE, x + (task->grad_x ? each : 0));
    return (cell_memory){block, x ? block : NULL, block && task->grad_x ? block + x : NULL};
}

static void run_channel_blocks(const sample_task *task, const cell_memory *cells,
                               spatial_range spans, spatial_range channels, spatial_range rows) {
    for (int64_t first = channels.first; first < channels.end; first += task->channel_block) {
        const sample_part part = {
            .spans = spans,
            .channels = {first, om_min(first + task->channel_block, channels.end)},
            .rows = rows,
            .grad_x = task->grad_x,
            .grad_grid = task->grad_grid,
            .x_cells = cells->x,
            .grad_x_cells = cells->grad_x};
        if (task->grad_x && !cells->grad_x)
            clear_part(&task->job, &part);
        task->kernel(&task->job, &part);
    }
}

/* A group of images at a time, so that what is cleared or read twice is still cached. */
static void run_spans(void *context, int64_t begin, int64_t end) {
    const sample_task *task = context;
    const sample_problem *problem = &task->job.problem;
    const int64_t pixels = problem->channels * problem->height * problem->width;
    const int64_t images = task->packs ? 1 : om_max(SAMPLES_PER_THREAD / 4 / pixels, 1);
    const int64_t group = task->job.walk.per_image * images;
    const cell_memory cells = allocate_cells(task);
    for (int64_t first = begin, last; first < end; first = last) {
        last = om_min(first - first % group + group, end);
        run_channel_blocks(task, &cells, (spatial_range){first, last},
                           (spatial_range){0, problem->channels},
                           (spatial_range){0, problem->height});
    }
    free(cells.block);
}

static void run_span_parts(void *context, int64_t begin, int64_t end) {
    const sample_task *task = context;
    const int64_t spans = task->job.walk.per_image, parts = task->span_parts;
    run_spans(context, begin * spans / parts, end * spans / parts);
}

static spatial_range nth_share(int64_t index, int64_t shares, int64_t total) {
    return (spatial_range){total * index / shares, total * (index + 1) / shares};
}

static void run_image_parts(void *context, int64_t begin, int64_t end) {
    const sample_task *task = context;
    const sample_problem *problem = &task->job.problem;
    const int64_t spans = task->job.walk.per_image, parts = task->channel_parts * task->bands;
    const cell_memory cells = allocate_cells(task);
    for (int64_t index = begin; index < end; index++) {
        const int64_t image = index / parts, part = index % parts;
        run_channel_blocks(task, &cells, (spatial_range){image * spans, (image + 1) * spans},
                           nth_share(part / task->bands, task->channel_parts, problem->channels),
                           nth_share(part % task->bands, task->bands, problem->height));
    }
    free(cells.block);
}

static void share_span_parts(sample_task *task) {
    const int64_t cost = task->span_cost * task->job.walk.per_image;
    om_parallel_for(task->job.problem.images * task->span_parts,
                    om_ceil_div(SAMPLES_PER_THREAD, cost), run_span_parts, task);
}

/* Each share of an image packs all of it, so packed images are cut no more than into `parts`. */
static void share_spans(sample_task *task, int64_t parts) {
    task->span_parts = parts;
    plan_for_caches(task);
    if (task->packs)
        share_span_parts(task);
    else
        om_parallel_for(task->job.problem.images * task->job.walk.per_image,
                        om_ceil_div(SAMPLES_PER_THREAD, task->span_cost), run_spans, task);
    task->span_parts = 1;
}

static void share_images(sample_task *task) {
    plan_for_caches(task);
    share_span_parts(task);
}

/* By planes where they divide well. Otherwise by bands of rows, each of which looks at every point
 * and keeps those that fall on it. */
static void share_image_parts(sample_task *task, int64_t parts) {
    const sample_problem *problem = &task->job.problem;
    const bool planes = problem->grad_x.channel != 1 &&
                        (problem->channels % parts == 0 || problem->channels > 2 * parts);
    task->channel_parts = planes ? parts : 1;
    task->bands = planes || problem->height > MAX_BANDED_HEIGHT
                      ? 1
                      : om_max(om_min(parts, problem->height / 2), 1);
    plan_for_caches(task);
    om_parallel_for(problem->images * task->channel_parts * task->bands, 1, run_image_parts, task);
}

/* 1 if whole images keep the threads busy enough. */
static int64_t parts_per_image(const sample_task *task) {
    const int64_t images = task->job.problem.images, threads = om_get_num_threads();
    if (images * 3 >= om_round_up(images, threads) * 2)
        return 1;
    const int64_t worthwhile = task->span_cost * task->job.walk.per_image / SAMPLES_PER_THREAD;
    return om_max(om_min(om_ceil_div(threads, images), worthwhile), 1);
}

void om_spatial_sample_cpu(const sample_problem *problem, om_isa isa) {
    sample_task task;
    plan_sampling(&task, problem);
    task.kernel = om_spatial_kernels(problem->dtype, isa)->sample;
    share_spans(&task, parts_per_image(&task));
}

void om_spatial_sample_backward_cpu(const sample_problem *problem, om_isa isa) {
    sample_task task;
    plan_sampling(&task, problem);
    task.kernel = om_spatial_kernels(problem->dtype, isa)->sample_backward;
    const int64_t parts = parts_per_image(&task);
    const spatial_view *x = &problem->x, *grad_x = &problem->grad_x;
    const bool together = grad_x->data && parts == 1 && x->channel == grad_x->channel &&
                          x->row == grad_x->row && x->column == grad_x->column;
    if (problem->grad_grid.data && !together) {
        task.grad_grid = true;
        share_spans(&task, parts);
    }
    task.grad_x = problem->grad_x.data;
    task.grad_grid = problem->grad_grid.data && together;
    if (task.grad_x && parts == 1)
        share_images(&task);
    else if (task.grad_x)
        share_image_parts(&task, parts);
}
