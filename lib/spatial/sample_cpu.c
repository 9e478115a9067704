/* Plans bilinear sampling and shares it among threads.
 *
 * Each element of grad_x belongs to one thread, which adds to it in an order that the grid's shape
 * fixes. So the plan is free to follow the thread count and the caches: the bits do not. */
#include "core/parallel.h"
#include "core/system.h"
#include "spatial/kernels.h"

enum {
    SAMPLES_PER_THREAD = 1 << 14,
    SAMPLES_PER_SPAN_SETUP = 32, /* what starting a span costs */
    MIN_CHANNEL_BLOCK = 4,       /* repays finding the points again for each block */
    MAX_BANDED_HEIGHT = 1 << 24, /* float32 counts rows exactly up to here */
};

typedef struct sample_task {
    sample_job job;
    void (*kernel)(const sample_job *job, const sample_part *part);
    bool grad_x, grad_grid;
    int64_t channel_block;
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
    task->job.stream = om_spatial_streams(problem->dtype, problem->images * height * width *
                                                              (problem->channels + 1));
    task->span_cost = (om_min(task->job.walk.length, SAMPLE_SPAN) + SAMPLES_PER_SPAN_SETUP) *
                      (problem->channels + 1);
    task->grad_x = task->grad_grid = false;
}

/* As many planes as stay in the second cache while scattered points visit `copies` of each. */
static int64_t channel_block(const sample_problem *problem, const spatial_view *images,
                             int copies) {
    if (problem->channels <= MIN_CHANNEL_BLOCK || images->channel == 1)
        return problem->channels;
    const int64_t plane = problem->height * problem->width * (int64_t)om_dtype_size(problem->dtype);
    const int64_t fit = om_max(om_cache_sizes()->l2 / 2 / copies / plane, MIN_CHANNEL_BLOCK);
    return om_ceil_div(problem->channels, om_ceil_div(problem->channels, fit));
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

static void run_channel_blocks(const sample_task *task, spatial_range spans, spatial_range channels,
                               spatial_range rows) {
    for (int64_t first = channels.first; first < channels.end; first += task->channel_block) {
        const sample_part part = {spans,
                                  {first, om_min(first + task->channel_block, channels.end)},
                                  rows,
                                  task->grad_x,
                                  task->grad_grid};
        if (task->grad_x)
            clear_part(&task->job, &part);
        task->kernel(&task->job, &part);
    }
}

/* A group of images at a time, so that what is cleared or read twice is still cached. */
static void run_spans(void *context, int64_t begin, int64_t end) {
    const sample_task *task = context;
    const sample_problem *problem = &task->job.problem;
    const int64_t pixels = problem->channels * problem->height * problem->width;
    const int64_t group = task->job.walk.per_image * om_max(SAMPLES_PER_THREAD / 4 / pixels, 1);
    for (int64_t first = begin, last; first < end; first = last) {
        last = om_min(first - first % group + group, end);
        run_channel_blocks(task, (spatial_range){first, last},
                           (spatial_range){0, problem->channels},
                           (spatial_range){0, problem->height});
    }
}

static void run_images(void *context, int64_t begin, int64_t end) {
    const int64_t spans = ((const sample_task *)context)->job.walk.per_image;
    run_spans(context, begin * spans, end * spans);
}

static spatial_range nth_share(int64_t index, int64_t shares, int64_t total) {
    return (spatial_range){total * index / shares, total * (index + 1) / shares};
}

static void run_image_parts(void *context, int64_t begin, int64_t end) {
    const sample_task *task = context;
    const sample_problem *problem = &task->job.problem;
    const int64_t spans = task->job.walk.per_image, parts = task->channel_parts * task->bands;
    for (int64_t index = begin; index < end; index++) {
        const int64_t image = index / parts, part = index % parts;
        run_channel_blocks(task, (spatial_range){image * spans, (image + 1) * spans},
                           nth_share(part / task->bands, task->channel_parts, problem->channels),
                           nth_share(part % task->bands, task->bands, problem->height));
    }
}

static void share_spans(sample_task *task) {
    const sample_problem *problem = &task->job.problem;
    task->channel_block = channel_block(problem, &problem->x, 1);
    om_parallel_for(problem->images * task->job.walk.per_image,
                    om_ceil_div(SAMPLES_PER_THREAD, task->span_cost), run_spans, task);
}

static void share_images(sample_task *task) {
    const sample_problem *problem = &task->job.problem;
    task->channel_block = channel_block(problem, &problem->grad_x, task->grad_grid ? 2 : 1);
    om_parallel_for(problem->images,
                    om_ceil_div(SAMPLES_PER_THREAD, task->span_cost * task->job.walk.per_image),
                    run_images, task);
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
    task->channel_block = channel_block(problem, &problem->grad_x, 1);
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
    share_spans(&task);
}

void om_spatial_sample_backward_cpu(const sample_problem *problem, om_isa isa) {
    sample_task task;
    plan_sampling(&task, problem);
    task.kernel = om_spatial_kernels(problem->dtype, isa)->sample_backward;
    const int64_t parts = parts_per_image(&task);
    /* One pass gives both gradients if it can take the same channels of x and of grad_x. */
    const bool together =
        problem->grad_x.data && parts == 1 &&
        by_pixel(&problem->x, problem->channels) == by_pixel(&problem->grad_x, problem->channels);
    if (problem->grad_grid.data && !together) {
        task.grad_grid = true;
        share_spans(&task);
    }
    task.grad_x = problem->grad_x.data;
    task.grad_grid = problem->grad_grid.data && together;
    if (task.grad_x && parts == 1)
        share_images(&task);
    else if (task.grad_x)
        share_image_parts(&task, parts);
}
