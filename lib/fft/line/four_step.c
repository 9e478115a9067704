#include "fft/line/four_step.h"

#include "core/arith.h"
#include "core/assert.h"
#include "cpu/tuning.h"
#include "fft/support/cost.h"
#include "fft/support/parallel.h"
#include "fft/tables/stages.h"

enum {
    TILE_ROW_BYTES = 512,    /* the width of the strip of the matrix that a tile covers */
    MIN_THREADED_GRAINS = 4, /* each of the two steps should give at least two threads work */
};

static const uint32_t *list_slots(fft_builder *builder, const fft_stages *stages, bool inverse) {
    uint32_t *slots = om_arena_alloc(builder->arena, 2 * stages->length, sizeof *slots);
    for (int64_t i = 0; slots && i < 2 * stages->length; i++)
        slots[i] = 2 * stages->positions[i / 2] + (uint32_t)(i % 2 != inverse);
    return slots;
}

static bool plan_twiddles(fft_builder *builder, const fft_kernels *kernels, fft_four_step *steps) {
    const int lanes = kernels->lanes, real_bytes = kernels->real_bytes;
    const int64_t rows = steps->second.count, columns = steps->first.count,
                  groups = steps->first.groups;
    const bool factored = 2 * real_bytes * rows * columns > FFT_MAX_FULL_TWIDDLE_BYTES;
    void *coarse = factored ? om_fft_complex_table(builder, groups * rows) : NULL;
    void *fine = om_fft_complex_table(builder, (factored ? 1 : groups) * rows * lanes);
    fft_roots roots;
    if ((factored && !coarse) || !fine || !om_fft_roots_init(&roots, rows * columns))
        return false;
    for (int64_t group = 0; group < groups; group++) {
        const int64_t first = om_min(group * lanes, columns - lanes);
        for (int64_t row = 0; factored && row < rows; row++)
            om_fft_set(coarse, real_bytes, group * rows + row, om_fft_root(&roots, row * first));
        for (int lane = 0; (group == 0 || !factored) && lane < lanes; lane++) {
            const int64_t column = first + FFT_LINE_IN_LANE(lane, lanes, real_bytes);
            for (int64_t row = 0; row < rows; row++) {
                const fft_complex root = om_fft_root(&roots, row * column);
                const int64_t at = 2 * (group * rows + row) * lanes + lane;
                om_fft_set_real(fine, real_bytes, at, root.re);
                om_fft_set_real(fine, real_bytes, at + lanes, root.im);
            }
        }
    }
    om_fft_roots_free(&roots);
    steps->coarse = coarse;
    steps->fine = fine;
    return true;
}

static bool plan_tiles(fft_builder *builder, fft_four_step_plan *plan) {
    const fft_four_step *steps = &plan->steps;
    plan->streams = plan->middle_bytes > om_stream_threshold(OM_STREAM_FFT_LONG_LINE);
    plan->tile_groups =
        (int)om_min(TILE_ROW_BYTES / om_fft_vcomplex_bytes(plan->kernels), FFT_MAX_GROUPS);
    for (int inverse = 0; inverse < 2; inverse++) {
        plan->slots[inverse][0] = list_slots(builder, steps->first.stages, inverse);
        plan->slots[inverse][1] = list_slots(builder, steps->second.stages, inverse);
        if (!plan->slots[inverse][0] || !plan->slots[inverse][1])
            return false;
    }
    return true;
}

bool om_fft_four_step_plan(fft_builder *builder, const fft_kernels *kernels,
                           fft_four_step_plan *plan, int64_t length, bool inverse, double scale) {
    double cost;
    const int64_t rows = om_fft_four_step_rows(length, kernels->lanes, &cost);
    OM_ASSERT(rows > 0);
    const int64_t columns = length / rows;
    const bool uncached = 2 * kernels->real_bytes * length > FFT_MAX_INCACHE_BYTES;
    *plan = (fft_four_step_plan){
        .kernels = kernels,
        .steps = {.inverse = inverse, .scale = scale},
        .threaded = uncached || cost > MIN_THREADED_GRAINS * (double)om_grain(OM_GRAIN_FFT_COST),
        .uncached = uncached,
        .tile_groups = 1};
    fft_four_step *steps = &plan->steps;
    if (!om_fft_columns(builder, kernels, &steps->first, rows, columns) ||
        !om_fft_columns(builder, kernels, &steps->second, columns, rows) ||
        !plan_twiddles(builder, kernels, steps))
        return false;
    const int64_t vcomplex_bytes = om_fft_vcomplex_bytes(kernels);
    plan->middle_bytes = steps->second.groups * steps->second.pitch * vcomplex_bytes;
    if (uncached && !plan_tiles(builder, plan))
        return false;
    const int64_t rader_scratch =
        om_max(steps->first.stages->rader_scratch, steps->second.stages->rader_scratch);
    plan->tile_bytes = (plan->tile_groups * steps->first.pitch + rader_scratch) * vcomplex_bytes;
    return true;
}

int64_t om_fft_four_step_scratch_bytes(const fft_four_step_plan *plan) {
    return plan->middle_bytes + (plan->threaded ? 0 : plan->tile_bytes);
}

typedef struct step {
    const fft_four_step_plan *plan;
    bool is_second;
    void *data;
    char *middle;
} step;

/* The tiles of the second step need no gather, since `middle` already has their layout. */
static void run_tiles(const step *job, int64_t begin, int64_t end, char *scratch) {
    const fft_four_step_plan *plan = job->plan;
    const fft_kernels *kernels = plan->kernels;
    const fft_four_step *steps = &job->plan->steps;
    const fft_columns *matrix = job->is_second ? &steps->second : &steps->first;
    const int64_t lanes = kernels->lanes,
                  group_bytes = matrix->pitch * om_fft_vcomplex_bytes(kernels);
    int64_t starts[FFT_MAX_GROUPS * FFT_MAX_LANES];
    const fft_line_map map = {.data = job->data,
                              .starts = starts,
                              .evenly_spaced = &(uint32_t){UINT32_MAX},
                              .step = 2 * matrix->count,
                              .imag = 1,
                              .reals = 2 * matrix->stages->length,
                              .slots = plan->slots[steps->inverse][job->is_second],
                              .scales = {steps->scale, steps->scale},
                              .uncached = true,
                              .streams = plan->streams};
    fft_context context;
    context.rader_scratch = scratch + (job->is_second ? 0 : plan->tile_groups * group_bytes);
    om_fft_prefetch_nothing(&context.prefetcher);
    for (; begin < end; begin += plan->tile_groups) {
        const fft_tile tile = {.data = job->is_second ? job->middle + begin * group_bytes : scratch,
                               .context = &context,
                               .pitch = matrix->pitch,
                               .groups = (int)om_min(plan->tile_groups, end - begin)};
        for (int64_t group = 0; group < tile.groups; group++)
            for (int64_t lane = 0; lane < lanes; lane++)
                starts[group * lanes + lane] =
                    2 * (om_min((begin + group) * lanes, matrix->count - lanes) + lane);
        if (job->is_second) {
            kernels->transform(&tile, &(fft_group_plan){.stages = matrix->stages});
            kernels->scatter(&tile, &map);
        } else {
            kernels->gather(&tile, &map);
            kernels->first_step_tile(steps, &tile, begin, job->middle, plan->streams);
        }
    }
    kernels->fence();
}

static bool run_step(const void *context, int64_t begin, int64_t end, char *scratch) {
    const step *job = context;
    const fft_kernels *kernels = job->plan->kernels;
    const fft_columns *matrix = job->is_second ? &job->plan->steps.second : &job->plan->steps.first;
    /* A partial last group overlaps the one before it, so the two must stay on one thread. */
    if (end == matrix->count / kernels->lanes)
        end = matrix->groups;
    if (job->plan->uncached)
        run_tiles(job, begin, end, scratch);
    else if (job->is_second)
        kernels->second_step(&job->plan->steps, job->data, job->middle, begin, end, scratch);
    else
        kernels->first_step(&job->plan->steps, job->middle, job->data, begin, end, scratch);
    return true;
}

static bool run_on_threads(const fft_four_step_plan *plan, void *out, const void *in,
                           char *middle) {
    const int lanes = plan->kernels->lanes;
    step first = {.plan = plan, .data = (void *)in, .middle = middle};
    step second = {.plan = plan, .is_second = true, .data = out, .middle = middle};
    return om_fft_for_with_scratch(plan->steps.first.count / lanes, 1, plan->tile_bytes, run_step,
                                   &first) &&
           om_fft_for_with_scratch(plan->steps.second.count / lanes, 1, plan->tile_bytes, run_step,
                                   &second);
}

bool om_fft_four_step_run(const fft_four_step_plan *plan, void *out, const void *in,
                          char *scratch) {
    if (plan->threaded)
        return run_on_threads(plan, out, in, scratch);
    const fft_four_step *steps = &plan->steps;
    char *middle = scratch, *tile = scratch + plan->middle_bytes;
    plan->kernels->first_step(steps, middle, in, 0, steps->first.groups, tile);
    plan->kernels->second_step(steps, out, middle, 0, steps->second.groups, tile);
    return true;
}
