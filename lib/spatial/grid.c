#include "spatial/grid.h"

#include <math.h>

#include "core/method.h"
#include "core/parallel.h"
#include "core/status.h"
#include "cpu/fixed.h"
#include "cpu/tuning.h"
#include "spatial/dispatch.h"

/* These two decide how theta's gradient is summed, so they change its bits. */
enum {
    POINTS_PER_SPAN_SETUP = 64, /* starting a span costs as much as this many points */
    MAX_PIECES = 64,            /* partial sums, when there are too few images for the threads */
};

enum {
    MIN_STREAMED_LINE = 256, /* points */
    IMAGES_AT_ONCE = 128,    /* whose sums one kernel call gives */
};

typedef struct grid_task {
    grid_job job;
    const spatial_kernels *kernels;
    int64_t pieces; /* per image */
    double (*sums)[2][3];
} grid_task;

/* The radius is the distance in pixels from the middle to the coordinate 1. With align_corners, the
 * last centre must be exactly 1. So the pixel size is rounded up if it would fall short, and the
 * kernel clamps. */
static grid_side plan_side(int64_t length, const grid_problem *problem) {
    const double radius = (double)(problem->align_corners ? om_max(length - 1, 1) : length) / 2;
    double pixel = 1 / radius;
    if (problem->align_corners && problem->dtype == OM_FLOAT64 && pixel * radius < 1)
        pixel = nextafter(pixel, INFINITY);
    if (problem->align_corners && problem->dtype == OM_FLOAT32 && (float)pixel * (float)radius < 1)
        pixel = nextafterf((float)pixel, INFINITY);
    return (grid_side){(double)length / 2, pixel};
}

static void plan_grid(grid_job *job, const grid_problem *problem) {
    const int64_t height = problem->height, width = problem->width;
    const bool affine = problem->op == AFFINE || problem->op == AFFINE_BACKWARD;
    job->problem = *problem;
    bool joined = width <= LONGEST_JOINED_ROW;
    if (problem->op != AFFINE)
        joined &= rows_join(&job->problem.in, height, width);
    if (problem->op != AFFINE_BACKWARD)
        joined &= rows_join(&job->problem.out, height, width);
    job->walk = plan_walk(height, width, joined, GRID_SPAN);
    job->x = plan_side(width, problem);
    job->y = plan_side(height, problem);
    job->rows_per_point = joined ? 1 / (double)width : 0;
    const int64_t values_per_point = affine ? 2 : 4; /* that are read or written */
    const int64_t bytes = problem->images * height * width * values_per_point *
                          (int64_t)om_dtype_size(problem->dtype);
    job->stream = om_method_forced("streamed") || (job->walk.length >= MIN_STREAMED_LINE &&
                                                   bytes > om_stream_threshold(OM_STREAM_GRID));
}

/* How many spans are as much work as this many points. */
static int64_t spans_of(const spatial_walk *walk, int64_t points) {
    return om_max(1, points / (om_min(walk->length, walk->longest) + POINTS_PER_SPAN_SETUP));
}

static void map_spans(void *context, int64_t begin, int64_t end) {
    const grid_task *task = context;
    task->kernels->map_grid(&task->job, (spatial_range){begin, end});
}

static void store_theta(const grid_problem *problem, int64_t image, double sums[2][3]) {
    const spatial_view *theta = &problem->out;
    for (int row = 0; row < 2; row++) {
        for (int column = 0; column < 3; column++) {
            const int64_t at = image * theta->image + row * theta->channel + column * theta->column;
            if (problem->dtype == OM_FLOAT32)
                ((float *)theta->data)[at] = (float)sums[row][column];
            else
                ((double *)theta->data)[at] = sums[row][column];
        }
    }
}

static void sum_images(void *context, int64_t begin, int64_t end) {
    const grid_task *task = context;
    const int64_t spans = task->job.walk.per_image;
    for (int64_t first = begin; first < end; first += IMAGES_AT_ONCE) {
        double sums[IMAGES_AT_ONCE][2][3];
        const int64_t last = om_min(first + IMAGES_AT_ONCE, end);
        task->kernels->sum_grid(&task->job, (spatial_range){first * spans, last * spans}, spans,
                                sums);
        for (int64_t image = first; image < last; image++)
            store_theta(&task->job.problem, image, sums[image - first]);
    }
}

static void sum_pieces(void *context, int64_t begin, int64_t end) {
    const grid_task *task = context;
    const int64_t spans = task->job.walk.per_image, pieces = task->pieces;
    for (int64_t piece = begin; piece < end; piece++) {
        const spatial_range range = {piece * spans / pieces, (piece + 1) * spans / pieces};
        task->kernels->sum_grid(&task->job, range, range.end - range.first, &task->sums[piece]);
    }
}

/* A few large images are cut into pieces, which are summed separately and then added in order. The
 * pieces follow from the shape alone, so the result does not depend on the threads. */
static void sum_grids(grid_task *task) {
    const spatial_walk *walk = &task->job.walk;
    const int64_t images = task->job.problem.images, spans = task->job.walk.per_image;
    task->pieces = om_min(MAX_PIECES / images, spans / spans_of(walk, OM_FIXED_GRID_PIECE_POINTS));
    if (task->pieces < 2) {
        const int64_t grain = spans_of(walk, om_grain(OM_GRAIN_GRID_POINTS));
        om_parallel_for(images, om_ceil_div(grain, spans), sum_images, task);
        return;
    }
    double sums[MAX_PIECES][2][3] = {0};
    task->sums = sums;
    om_parallel_for(images * task->pieces, 1, sum_pieces, task);
    for (int64_t image = 0; image < images; image++) {
        double(*pieces)[2][3] = &sums[image * task->pieces];
        for (int64_t piece = 1; piece < task->pieces; piece++)
            for (int k = 0; k < 6; k++)
                pieces[0][k / 3][k % 3] += pieces[piece][k / 3][k % 3];
        store_theta(&task->job.problem, image, pieces[0]);
    }
}

om_status om_spatial_grid(const grid_problem *problem, om_isa isa) {
    grid_task task;
    plan_grid(&task.job, problem);
    task.kernels = om_spatial_kernels(problem->dtype, isa);
    const spatial_walk *walk = &task.job.walk;
    if (problem->op == AFFINE_BACKWARD) {
        OM_TRY(om_use_method("grid-sum"));
        sum_grids(&task);
    } else {
        OM_TRY(om_use_method(task.job.stream ? "grid-map+streamed" : "grid-map"));
        om_parallel_for(problem->images * walk->per_image,
                        spans_of(walk, om_grain(OM_GRAIN_GRID_POINTS)), map_spans, &task);
    }
    return OM_OK;
}
