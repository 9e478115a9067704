#include "spatial/sample_plan.h"

#include <math.h>

#include "core/method.h"
#include "core/parallel.h"
#include "cpu/tuning.h"
#include "spatial/dispatch.h"

enum {
    /* Fewer channels would leave too many lanes idle. This changes the bits of the gradients. */
    MIN_BY_PIXEL_CHANNELS = 7,
    /* With wider pixels, loading whole vectors of channels is faster than loading 16 bytes. */
    MAX_INTERLEAVED_BYTES = 96,

    SAMPLES_PER_SPAN_SETUP = 32, /* starting a span costs as much as this many samples */
    /* The taps are found again for each block of channels, so a block has at least this many. */
    SCATTERED_BLOCK = 4,
    SMOOTH_BLOCK = 8,
    PACKED_BLOCK = 16,          /* the most channels that are packed at a time */
    MAX_PACKED_BYTES = 8 << 20, /* per thread, for x and again for grad_x */

    MAX_PIXELS_PER_SAMPLE = 5, /* a more sparsely sampled image is not swept */
    LEAD_ROWS = 24,            /* of the image, by which a sweep is ahead of a smooth grid */
    MIN_LEAD_BYTES = 1 << 13,
    MIN_ROWS_AHEAD = 3, /* of the grid, when prefetching follows it */

    MAX_BANDED_HEIGHT = 1 << 24, /* float32 counts rows exactly up to here */
};

static const char PLANES[] = "planes", PACKED[] = "packed-planes", PIXELS[] = "pixels",
                  INTERLEAVED[] = "interleaved";

/* The images whose layout decides a task's method. */
static const spatial_view *images_of(const sample_task *task) {
    return task->grad_x ? &task->job.problem.grad_x : &task->job.problem.x;
}

static void start_task(sample_task *task, const sample_problem *original) {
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
    task->job.unmasked = task->job.interleaved = task->job.stream = false;
    task->span_parts = task->channel_parts = task->bands = 1;
    task->job.packed_plane =
        om_round_up(problem->height * problem->width, PACKING_MARGIN) + PACKING_MARGIN;
    task->job.min_by_pixel_channels = om_method_forced(PIXELS)   ? 1
                                      : om_method_forced(PLANES) ? INT64_MAX
                                                                 : MIN_BY_PIXEL_CHANNELS;
}

static double y_coordinate(const sample_problem *problem, int64_t row, int64_t column) {
    const spatial_view *grid = &problem->grid;
    const int64_t at = row * grid->row + column * grid->column + grid->channel;
    return problem->dtype == OM_FLOAT32 ? ((const float *)grid->data)[at]
                                        : ((const double *)grid->data)[at];
}

/* Guesses whether the grid is scattered or smooth. At a few places along the first grid's diagonal,
 * it tests whether the next point falls several rows of the image away. */
static bool points_scatter(const sample_problem *problem) {
    enum { TESTED_POINTS = 8, ROWS_OF_A_JUMP = 4 };
    int jumps = 0;
    for (int64_t k = 0; k < TESTED_POINTS && problem->grid_width > 1; k++) {
        const int64_t row = problem->grid_height / TESTED_POINTS * k;
        const int64_t column = (problem->grid_width - 1) / TESTED_POINTS * k;
        const double rise =
            y_coordinate(problem, row, column + 1) - y_coordinate(problem, row, column);
        jumps += fabs(rise) * (double)problem->height / 2 > ROWS_OF_A_JUMP;
    }
    return jumps > TESTED_POINTS / 2 || problem->grid_width == 1;
}

/* Scattered points need whole planes to stay in the L2 cache. A smooth grid needs only a few rows
 * of each, and so can take more planes. */
static int64_t channel_block(const sample_problem *problem, int64_t planes_that_fit,
                             bool scattered) {
    const int64_t most = om_max(planes_that_fit, scattered ? SCATTERED_BLOCK : SMOOTH_BLOCK);
    const int64_t even = om_ceil_div(problem->channels, om_ceil_div(problem->channels, most));
    return om_min(om_round_up(even, CHANNEL_GROUP), problem->channels);
}

/* There is no sweep if most pixels would be fetched in vain. A smooth grid needs a lead of some
 * rows, and scattered points need the whole of the next block of planes. */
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
                         (int64_t)(SWEEP_UNITS * (double)plane / (double)samples + 0.5)};
}

/* Packing needs dense planes. */
static bool can_pack(const sample_task *task) {
    const sample_problem *problem = &task->job.problem;
    const spatial_view *images = images_of(task);
    return images->column == 1 && images->row == problem->width && problem->samples.column == 1 &&
           !by_pixel(&task->job, images) && !task->job.interleaved;
}

/* Packing pays if there is at least one point per 2 or 4 pixels, by the depth. Two doubles already
 * fill a load, so for float64 it saves only the cache misses of scattered points. So does
 * stacking the rows of a lone plane, which doubles its size and needs nearly a point per pixel. */
static bool packing_pays(const sample_task *task, bool scattered) {
    const sample_problem *problem = &task->job.problem;
    const int64_t points = problem->grid_height * problem->grid_width / task->span_parts;
    const int64_t pixels = problem->height * problem->width;
    if (problem->channels == 1)
        return task->job.unmasked && scattered && points >= pixels - pixels / 4;
    return problem->channels >= 2 * task->channel_parts && points >= SAMPLE_SPAN &&
           points >= pixels / packed_depth(problem->channels) &&
           (problem->dtype == OM_FLOAT32 || scattered);
}

/* How many channels to pack at a time, or 0 if the planes are used as they are. */
static int64_t packed_block(const sample_task *task, bool scattered) {
    const sample_problem *problem = &task->job.problem;
    if (!can_pack(task) || !om_prefer_method(PACKED, PLANES, packing_pays(task, scattered)))
        return 0;
    const int64_t room = om_min(om_cache_sizes()->last / 4, MAX_PACKED_BYTES) /
                         (int64_t)om_dtype_size(problem->dtype) / task->job.packed_plane;
    if (problem->channels <= 2 && room >= 2)
        return 2;
    return om_min(om_min(room, PACKED_BLOCK) / CHANNEL_GROUP * CHANNEL_GROUP,
                  om_round_up(problem->channels, CHANNEL_GROUP));
}

/* Chooses the packing, the block of channels and the prefetching. Images that all fit in half the
 * L2 cache need neither blocks nor prefetching. */
static void plan_for_caches(sample_task *task) {
    const sample_problem *problem = &task->job.problem;
    const int64_t plane = problem->height * problem->width * (int64_t)om_dtype_size(problem->dtype);
    const int64_t cache = om_cache_sizes()->l2;
    const bool cached = problem->images * problem->channels * plane <= cache / 2;
    const bool scattered = !cached && points_scatter(problem);
    const int64_t packed_channels = packed_block(task, scattered);
    task->packs = packed_channels > 0;
    task->channel_block = task->packs ? packed_channels : problem->channels;
    task->job.x_sweep = task->job.grad_x_sweep = (image_sweep){0};
    task->job.rows_ahead = 0;
    /* The bytes over which one call of a loop in kernels/forward.h spreads its points. */
    const int64_t reach = plane * (task->job.interleaved ? problem->channels
                                   : task->packs         ? packed_depth(problem->channels)
                                                         : 1);
    task->job.scattered = scattered;
    task->job.prefetches_points = scattered && reach > om_cache_sizes()->last / 4;
    if (cached)
        return;
    const int64_t copies = task->grad_x && task->grad_grid ? 2 : 1;
    const bool planar = images_of(task)->channel != 1;
    if (task->packs && scattered)
        task->channel_block = om_min(
            packed_channels, om_max(cache / copies / plane / CHANNEL_GROUP, 1) * CHANNEL_GROUP);
    else if (planar && !task->packs)
        task->channel_block = channel_block(problem, cache / 2 / copies / plane, scattered);
    /* On a large plane, a rotated grid strays further from the rows of a sweep than its lead
     * covers. Prefetching then follows the grid instead. */
    if (!scattered && (task->packs || ((planar || task->job.interleaved) && reach > cache / 2))) {
        task->job.rows_ahead =
            om_max(om_ceil_div(POINTS_AHEAD, problem->grid_width), MIN_ROWS_AHEAD);
        return;
    }
    task->job.x_sweep = plan_sweep(task, &problem->x, scattered);
    /* A smaller block of grad_x is in cache already, because it has just been cleared. */
    if (task->channel_block * plane > cache && !scattered)
        task->job.grad_x_sweep = plan_sweep(task, &problem->grad_x, scattered);
}

/* For a task that only writes per point. Each thread that works on a packed image packs all of it,
 * so such an image is cut into no more than `parts`. */
static void divide_spans(sample_task *task, int64_t parts) {
    task->span_parts = parts;
    plan_for_caches(task);
    task->unit = task->packs ? SPAN_PARTS : ANY_SPANS;
}

/* For a task that adds to grad_x, whose elements must each belong to one thread. An image is cut by
 * planes if they divide well. Otherwise it is cut into bands of rows, each of which looks at every
 * point and keeps those that fall on it. */
static void divide_images(sample_task *task, int64_t parts) {
    const sample_problem *problem = &task->job.problem;
    const bool by_planes = problem->grad_x.channel != 1 &&
                           (problem->channels % parts == 0 || problem->channels > 2 * parts);
    if (by_planes)
        task->channel_parts = parts;
    else if (problem->height <= MAX_BANDED_HEIGHT)
        task->bands = om_max(om_min(parts, problem->height / 2), 1);
}

/* 1 if an image is too small to share, or if whole images keep the threads busy for at least two
 * thirds of the time. */
static int64_t parts_per_image(const sample_task *task) {
    const int64_t cost = task->span_cost * task->job.walk.per_image,
                  grain = om_grain(OM_GRAIN_SAMPLES);
    if (cost < 2 * grain)
        return 1;
    const int64_t images = task->job.problem.images, threads = om_call_threads();
    if (images * 3 >= om_round_up(images, threads) * 2)
        return 1;
    return om_min(om_ceil_div(threads, images), cost / grain);
}

static int64_t pixel_bytes(const sample_problem *problem) {
    return problem->channels * (int64_t)om_dtype_size(problem->dtype);
}

/* Whether one load can fetch several channels of a pixel, and the samples are planar or
 * channels-last. Pixels of under 16 bytes are loaded and stored with their neighbours, and so must
 * have no gaps between them. */
static bool can_interleave(const sample_problem *problem) {
    const spatial_view *x = &problem->x, *out = &problem->samples;
    if (x->channel != 1 || (out->column != 1 && out->channel != 1))
        return false;
    return pixel_bytes(problem) >= 16 || (x->column == problem->channels &&
                                          (out->column == 1 || out->column == problem->channels));
}

/* Samples that are written in order are streamed. Several planes at once would be slower. */
static bool streams_samples(const sample_job *job) {
    const sample_problem *problem = &job->problem;
    const int64_t size = (int64_t)om_dtype_size(problem->dtype);
    const int64_t points = problem->grid_height * problem->grid_width;
    const double bytes = (double)problem->images *
                         ((double)pixel_bytes(problem) *
                              ((double)problem->height * (double)problem->width + (double)points) +
                          2.0 * (double)(size * points));
    return job->interleaved && problem->samples.column == problem->channels &&
           pixel_bytes(problem) <= 16 &&
           (om_method_forced("streamed") || (job->walk.length >= SAMPLE_SPAN &&
                                             bytes > (double)om_stream_threshold(OM_STREAM_GRID)));
}

static void choose_forward_kernel(sample_job *job) {
    const sample_problem *problem = &job->problem;
    const spatial_view *x = &problem->x;
    if (om_min(problem->height, problem->width) < 2 || !has_small_offsets(problem, x))
        return;
    job->interleaved =
        can_interleave(problem) && !om_method_forced(PLANES) &&
        om_prefer_method(INTERLEAVED, PIXELS, pixel_bytes(problem) <= MAX_INTERLEAVED_BYTES);
    job->unmasked =
        job->interleaved || (x->column == 1 && problem->samples.column == 1 && !by_pixel(job, x));
    job->stream = streams_samples(job);
}

void om_spatial_plan_forward(sample_task *task, const sample_problem *problem, om_isa isa) {
    start_task(task, problem);
    task->kernel = om_spatial_kernels(problem->dtype, isa)->sample;
    choose_forward_kernel(&task->job);
    divide_spans(task, parts_per_image(task));
}

int om_spatial_plan_backward(sample_task tasks[2], const sample_problem *problem, om_isa isa) {
    sample_task *task = tasks;
    start_task(task, problem);
    task->kernel = om_spatial_kernels(problem->dtype, isa)->sample_backward;
    const int64_t parts = parts_per_image(task);
    const spatial_view *x = &problem->x, *grad_x = &problem->grad_x;
    const bool together = grad_x->data && parts == 1 && x->channel == grad_x->channel &&
                          x->row == grad_x->row && x->column == grad_x->column;
    if (problem->grad_grid.data && !together) {
        tasks[1] = tasks[0];
        task->grad_grid = true;
        divide_spans(task++, parts);
    }
    if (grad_x->data) {
        task->grad_x = true;
        task->grad_grid = problem->grad_grid.data && together;
        if (parts > 1)
            divide_images(task, parts);
        task->unit = parts > 1 ? IMAGE_PARTS : SPAN_PARTS;
        plan_for_caches(task++);
    }
    return (int)(task - tasks);
}

const char *om_spatial_method(const sample_task *task) {
    if (task->job.interleaved)
        return task->job.stream ? "interleaved+streamed" : INTERLEAVED;
    return task->packs ? PACKED : by_pixel(&task->job, images_of(task)) ? PIXELS : PLANES;
}
