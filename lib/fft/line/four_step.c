#include "fft/line/four_step.h"

#include "core/arith.h"
#include "core/assert.h"
#include "cpu/tuning.h"
#include "fft/support/cost.h"
#include "fft/support/parallel.h"

enum {
    UNCACHED_STRIP_BYTES = 512, /* of a row of a strip; memory serves narrow ones badly */
    EXIT_SHARE = 3, /* the exit takes about one part in so many of the time after the head */
    MIN_THREADED_GRAINS = 4, /* each of the two steps should give at least two threads work */
};

/* The table [group][row - first_row] of vcomplex, which holds w^(row * column). */
static void *lane_twiddles(fft_builder *builder, const fft_kernels *kernels, const fft_roots *roots,
                           fft_range rows, int64_t columns) {
    const int lanes = kernels->lanes, real_bytes = kernels->real_bytes;
    void *table = om_fft_complex_table(builder, om_round_up(columns, lanes) * rows.count);
    for (int64_t next = 0; table && next < columns; next += lanes) {
        for (int lane = 0; lane < lanes; lane++) {
            const int64_t column =
                om_min(next, columns - lanes) + FFT_LINE_IN_LANE(lane, lanes, real_bytes);
            int64_t at = 2 * next * rows.count + lane;
            for (int64_t row = rows.first; row < rows.first + rows.count; row++, at += 2 * lanes) {
                const fft_complex root = om_fft_root(roots, row * column);
                om_fft_set_real(table, real_bytes, at, root.re);
                om_fft_set_real(table, real_bytes, at + lanes, root.im);
            }
        }
    }
    return table;
}

static void *coarse_twiddles(fft_builder *builder, int lanes, const fft_roots *roots, int64_t rows,
                             int64_t columns) {
    void *table = om_fft_complex_table(builder, om_ceil_div(columns, lanes) * rows);
    for (int64_t next = 0, at = 0; table && next < columns; next += lanes)
        for (int64_t row = 0; row < rows; row++)
            om_fft_set(table, builder->kernels->real_bytes, at++,
                       om_fft_root(roots, row * om_min(next, columns - lanes)));
    return table;
}

static bool plan_twiddles(fft_builder *builder, fft_four_step *plan) {
    const fft_kernels *kernels = plan->kernels;
    fft_transposition *step = &plan->transposition;
    const int64_t rows = step->rows, columns = step->columns;
    const bool factored = 2 * kernels->real_bytes * rows * columns > FFT_MAX_FULL_TWIDDLE_BYTES;
    fft_roots roots;
    if (!om_fft_roots_init(&roots, rows * columns))
        return false;
    if (plan->head.run) {
        plan->head.twiddles =
            lane_twiddles(builder, kernels, &roots, (fft_range){1, rows - 1}, columns);
    } else {
        step->coarse =
            factored ? coarse_twiddles(builder, kernels->lanes, &roots, rows, columns) : NULL;
        if (step->coarse || !factored)
            step->fine = lane_twiddles(builder, kernels, &roots, (fft_range){0, rows},
                                       factored ? kernels->lanes : columns);
    }
    om_fft_roots_free(&roots);
    return plan->head.twiddles || step->fine;
}

static int64_t first_pitch(const fft_four_step *plan) {
    return plan->transposition.rows | 1; /* odd, to spread the groups over the cache's sets */
}

/* The last strip may have one group more than the others. */
static int64_t first_tile_bytes(const fft_four_step *plan) {
    const int lanes = plan->kernels->lanes;
    return (plan->first_width / lanes + (plan->transposition.columns % lanes > 0)) *
           first_pitch(plan) * om_fft_vcomplex_bytes(plan->kernels);
}

/* Both steps work on a range of their columns, which starts with a whole group. */
static void first_step(const fft_four_step *plan, const fft_line_call *call, int64_t begin,
                       int64_t end, char *scratch) {
    fft_context context;
    om_fft_start_context(&context, scratch + first_tile_bytes(plan));
    const fft_kernels *kernels = plan->kernels;
    const int64_t group_bytes = first_pitch(plan) * om_fft_vcomplex_bytes(kernels);
    fft_strip strip = {.tile = scratch,
                       .pitch = first_pitch(plan),
                       .scales = call->scales,
                       .conjugates = plan->inverse,
                       .context = &context};
    for (int64_t group = begin / kernels->lanes; begin < end; begin += strip.width) {
        strip.width = om_fft_strip_end(begin, plan->first_width, end, kernels->lanes) - begin;
        plan->first.entry.run(&plan->first.entry, &strip,
                              (const char *)call->in + 2 * begin * kernels->real_bytes, 1);
        om_fft_strip_finish(&plan->first, &strip, NULL, 1);
        for (int64_t i = 0; i * kernels->lanes < strip.width; i++)
            kernels->strips->transpose(&plan->transposition, call->scratch,
                                       scratch + i * group_bytes, group++);
    }
}

static void second_step(const fft_four_step *plan, const fft_line_call *call, int64_t begin,
                        int64_t end, char *scratch) {
    fft_context context;
    om_fft_start_context(&context, scratch);
    const int64_t size = 2 * plan->kernels->real_bytes;
    fft_strip strip = {.pitch = plan->transposition.pitch,
                       .scales = call->scales,
                       .conjugates = plan->inverse,
                       .context = &context};
    for (; begin < end; begin += strip.width) {
        strip.tile = call->scratch + begin * strip.pitch * size;
        strip.width =
            om_fft_strip_end(begin, plan->second_width, end, plan->kernels->lanes) - begin;
        om_fft_strip_finish(&plan->second, &strip, (char *)call->out + begin * size, 1);
    }
}

typedef struct shared_step {
    const fft_four_step *plan;
    const fft_line_call *call;
    __typeof__(first_step) *run;
    int64_t columns;
} shared_step;

static bool run_groups(const void *job, int64_t begin, int64_t end, char *scratch) {
    const shared_step *step = job;
    const int lanes = step->plan->kernels->lanes;
    step->run(step->plan, step->call, begin * lanes,
              om_fft_strip_end(0, end * lanes, step->columns, lanes), scratch);
    step->plan->kernels->fence();
    return true;
}

static bool run_on_threads(shared_step step) {
    return om_fft_for_with_scratch(step.columns / step.plan->kernels->lanes, 1,
                                   step.plan->thread_bytes, run_groups, &step);
}

static bool run_steps(const void *self, const fft_line_call *call) {
    const fft_four_step *plan = self;
    const int64_t rows = plan->transposition.rows, columns = plan->transposition.columns;
    if (plan->threaded)
        return run_on_threads((shared_step){plan, call, first_step, columns}) &&
               run_on_threads((shared_step){plan, call, second_step, rows});
    first_step(plan, call, 0, columns, call->scratch + plan->middle_bytes);
    second_step(plan, call, 0, rows, call->scratch + plan->middle_bytes);
    return true;
}

/* Lines that all fit in the L1 cache need no depth-first order. Their groups follow one another
 * without a gap, so each stage is one call. */
static bool run_with_head(const void *self, const fft_line_call *call) {
    const fft_four_step *plan = self;
    OM_ASSERT(call->lines <= plan->lines_at_once);
    fft_context context;
    om_fft_start_context(&context, call->scratch + plan->middle_bytes);
    const fft_strip_plan *second = &plan->second;
    fft_strip strip = {.tile = call->scratch,
                       .pitch = plan->flat_groups ? call->lines * plan->head.span
                                                  : plan->transposition.pitch,
                       .width = plan->transposition.rows,
                       .scales = call->scales,
                       .conjugates = plan->inverse,
                       .next_in = call->next_in,
                       .next_out = call->next_out,
                       .context = &context};
    if (plan->paced_bursts && strip.next_out) {
        om_fft_prefetch_run(&context.prefetcher, strip.next_out, plan->paced_bursts, plan->pace);
        strip.next_out += (uintptr_t)plan->paced_bursts * FFT_BURST_LINES * OM_CACHE_LINE;
    }
    plan->head.run(&plan->head, &strip, call->in, call->lines);
    if (!plan->flat_groups) {
        om_fft_strip_finish(second, &strip, call->out, call->lines);
        return true;
    }
    int64_t blocks = call->lines;
    fft_stage_fn *const *function = second->functions;
    for (const fft_stage *stage = second->first; stage < second->end; blocks *= stage++->radix)
        (*function++)(stage, strip.tile, blocks * plan->flat_groups, &context);
    second->exit.run(&second->exit, &strip, call->out, 0, blocks);
    return true;
}

/* The head prefetches the next input, and the exit the next output. Main memory must be kept busy
 * in between too, so there the middle stages take the first part of that output. */
static void plan_pace(fft_four_step *plan, const fft_line_batch *batch) {
    const int64_t stages = plan->second.end - plan->second.first;
    const int64_t length = plan->transposition.rows * plan->transposition.columns;
    const int64_t reals = plan->lines_at_once * (batch->uncached_reals - 2 * length / EXIT_SHARE);
    if (stages == 0 || reals <= 0)
        return;
    const int64_t elements = plan->middle_bytes / om_fft_vcomplex_bytes(plan->kernels);
    plan->paced_bursts = reals * plan->kernels->real_bytes / FFT_BURST_LINES / OM_CACHE_LINE;
    plan->pace = stages * elements * FFT_WORK_PER_ELEMENT / (plan->paced_bursts + 1) + 1;
}

static bool plan_head(fft_builder *builder, fft_four_step *plan, const fft_sides *matrix,
                      const fft_line_batch *batch) {
    const fft_kernels *kernels = plan->kernels;
    const int64_t columns = plan->transposition.columns;
    plan->head = (fft_entry){
        .run = kernels->strips->heads[matrix->rows], .span = columns, .step = batch->in_gap};
    if (!plan_twiddles(builder, plan))
        return false;
    if (plan->middle_bytes <= om_cache_sizes()->l1 * 5 / 8)
        plan->flat_groups = om_ceil_div(matrix->rows, kernels->lanes);
    plan_pace(plan, batch);
    plan->whole =
        (fft_short_line){plan->head.twiddles, batch->in_gap, batch->out_gap, plan->inverse};
    plan->runner = matrix->whole ? (fft_line_runner){matrix->whole, &plan->whole}
                                 : (fft_line_runner){run_with_head, plan};
    return true;
}

/* In cache, a strip is as wide as the L1 cache allows. */
static int64_t strip_width(const fft_kernels *kernels, int64_t length, bool uncached) {
    const int64_t size = 2 * kernels->real_bytes;
    const int64_t bytes = uncached ? UNCACHED_STRIP_BYTES : om_cache_sizes()->l1 / 2 / length;
    return om_max(1, bytes / size / kernels->lanes) * kernels->lanes;
}

bool om_fft_four_step_plan(fft_builder *builder, const fft_kernels *kernels, fft_four_step *plan,
                           int64_t length, bool inverse, const fft_line_batch *batch) {
    const int lanes = kernels->lanes;
    const fft_sides matrix = om_fft_four_step_matrix(length, kernels);
    OM_ASSERT(matrix.rows > 0);
    const int64_t rows = matrix.rows, columns = length / rows, size = 2 * kernels->real_bytes;
    const bool uncached = size * length > FFT_MAX_CACHED_LINE_BYTES;
    const int64_t lines = matrix.has_head ? om_fft_lines_at_once(batch, size * length) : 1;
    *plan = (fft_four_step){
        .runner = {run_steps, plan},
        .kernels = kernels,
        .inverse = inverse,
        .threaded =
            !matrix.has_head &&
            (uncached || matrix.cost > MIN_THREADED_GRAINS * (double)om_grain(OM_GRAIN_FFT_COST)),
        .transposition = {.rows = rows, .columns = columns, .pitch = lines * columns | 1},
        .first_width = om_min(strip_width(kernels, rows, uncached), columns - columns % lanes),
        .second_width = strip_width(kernels, columns, uncached),
        .lines_at_once = lines};
    plan->middle_bytes =
        om_ceil_div(rows, lanes) * plan->transposition.pitch * om_fft_vcomplex_bytes(kernels);
    const bool streams =
        uncached && plan->middle_bytes > om_stream_threshold(OM_STREAM_FFT_LONG_LINE);
    const fft_strip_side in = {.step = 2 * columns, .prefetches = streams};
    const fft_strip_side out = {.step = 2 * rows,
                                .prefetches = streams,
                                .streams = streams,
                                .lines = lines,
                                .gap = batch->out_gap};
    if (!om_fft_strip_plan(builder, kernels, &plan->second, columns, NULL, &out))
        return false;
    plan->thread_bytes = om_fft_strip_context_bytes(&plan->second, plan->second_width + lanes);
    if (matrix.has_head)
        return plan_head(builder, plan, &matrix, batch);
    if (!om_fft_strip_plan(builder, kernels, &plan->first, rows, &in, NULL))
        return false;
    plan->transposition.positions = plan->first.stages->positions;
    plan->transposition.streams = streams;
    plan->thread_bytes = om_max(
        plan->thread_bytes, first_tile_bytes(plan) + om_fft_strip_context_bytes(&plan->first, 0));
    return plan_twiddles(builder, plan);
}

int64_t om_fft_four_step_scratch_bytes(const fft_four_step *plan) {
    return plan->middle_bytes + (plan->threaded ? 0 : plan->thread_bytes);
}
