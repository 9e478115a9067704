#include "spatial/sample_run.h"

#include "core/method.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/status.h"
#include "cpu/tuning.h"
#include "spatial/clear.h"
#include "spatial/sample_plan.h"

/* Small images are taken in groups of about this many elements. */
enum { ELEMENTS_AT_ONCE = 4096 };

static void clear_part(const sample_job *job, const sample_part *part) {
    const sample_problem *problem = &job->problem;
    spatial_view view = problem->grad_x;
    const int64_t image = part->spans.first / job->walk.per_image;
    const int64_t offset =
        image * view.image + part->channels.first * view.channel + part->rows.first * view.row;
    view.data = (char *)view.data + offset * (int64_t)om_dtype_size(problem->dtype);
    om_spatial_clear(&view, problem->dtype,
                     (int64_t[]){(part->spans.end - part->spans.first) / job->walk.per_image,
                                 part->channels.end - part->channels.first,
                                 part->rows.end - part->rows.first, problem->width});
}

typedef struct packed_memory {
    om_scratch block;
    char *x, *grad_x;
} packed_memory;

/* If there is no memory, the kernels work on the planes themselves, with the same result. */
static packed_memory take_packed_memory(const sample_task *task) {
    if (!task->packs)
        return (packed_memory){0};
    const int64_t each = task->channel_block * task->job.packed_plane *
                         (int64_t)om_dtype_size(task->job.problem.dtype);
    const int64_t x = task->grad_grid || !task->grad_x ? each : 0;
    const om_scratch block = om_scratch_take(x + (task->grad_x ? each : 0));
    return (packed_memory){.block = block,
                           .x = x ? block.memory : NULL,
                           .grad_x = block.memory && task->grad_x ? block.memory + x : NULL};
}

static void run_channel_blocks(const sample_task *task, const packed_memory *packed,
                               spatial_range spans, spatial_range channels, spatial_range rows) {
    for (int64_t first = channels.first; first < channels.end; first += task->channel_block) {
        const sample_part part = {
            .spans = spans,
            .channels = {first, om_min(first + task->channel_block, channels.end)},
            .rows = rows,
            .grad_x = task->grad_x,
            .grad_grid = task->grad_grid,
            .packed_x = packed->x,
            .packed_grad_x = packed->grad_x};
        if (task->grad_x && !packed->grad_x)
            clear_part(&task->job, &part);
        task->kernel(&task->job, &part);
    }
}

/* Takes a group of images at a time, so that what is cleared or read twice is still in cache. */
static void run_spans(void *context, int64_t begin, int64_t end) {
    const sample_task *task = context;
    const sample_problem *problem = &task->job.problem;
    const int64_t pixels = problem->channels * problem->height * problem->width;
    const int64_t images = task->packs ? 1 : om_max(ELEMENTS_AT_ONCE / pixels, 1);
    const int64_t group = task->job.walk.per_image * images;
    const packed_memory packed = take_packed_memory(task);
    for (int64_t first = begin, last; first < end; first = last) {
        last = om_min(first - first % group + group, end);
        run_channel_blocks(task, &packed, (spatial_range){first, last},
                           (spatial_range){0, problem->channels},
                           (spatial_range){0, problem->height});
    }
    if (task->packs)
        om_scratch_give(packed.block);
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
    const packed_memory packed = take_packed_memory(task);
    for (int64_t index = begin; index < end; index++) {
        const int64_t image = index / parts, part = index % parts;
        run_channel_blocks(task, &packed, (spatial_range){image * spans, (image + 1) * spans},
                           nth_share(part / task->bands, task->channel_parts, problem->channels),
                           nth_share(part % task->bands, task->bands, problem->height));
    }
    if (task->packs)
        om_scratch_give(packed.block);
}

static void run_task(sample_task *task) {
    const int64_t images = task->job.problem.images, spans = task->job.walk.per_image;
    const int64_t grain = om_grain(OM_GRAIN_SAMPLES);
    if (task->unit == ANY_SPANS)
        om_parallel_for(images * spans, om_ceil_div(grain, task->span_cost), run_spans, task);
    else if (task->unit == SPAN_PARTS)
        om_parallel_for(images * task->span_parts, om_ceil_div(grain, task->span_cost * spans),
                        run_span_parts, task);
    else
        om_parallel_for(images * task->channel_parts * task->bands, 1, run_image_parts, task);
}

om_status om_spatial_sample(const sample_problem *problem, om_isa isa) {
    sample_task task;
    om_spatial_plan_forward(&task, problem, isa);
    OM_TRY(om_use_method(om_spatial_method(&task)));
    run_task(&task);
    return OM_OK;
}

static om_status use_methods(const sample_task *tasks, int count) {
    if (count == 0)
        return om_use_method("empty");
    const char *first = om_spatial_method(&tasks[0]), *last = om_spatial_method(&tasks[count - 1]);
    if (first == last)
        return om_use_method(first);
    om_method_name both = {0};
    om_method_append(&both, first);
    om_method_append(&both, last);
    return om_use_method_copy(&both);
}

om_status om_spatial_sample_backward(const sample_problem *problem, om_isa isa) {
    sample_task tasks[2];
    const int count = om_spatial_plan_backward(tasks, problem, isa);
    OM_TRY(use_methods(tasks, count));
    for (int k = 0; k < count; k++)
        run_task(&tasks[k]);
    return OM_OK;
}
