#include "fft/strip/strip.h"

#include "core/arith.h"
#include "cpu/caches.h"
#include "fft/support/model.h"
#include "fft/tables/stages.h"

enum {
    WIDE_ROW_BYTES =
        1024, /* the outer caches and memory serve a strip's rows best from this width */
    /* Rows that are a multiple of this apart share a few sets of the caches, so what the processor
     * prefetches beside a narrow strip is evicted before the next strip can use it. */
    CROWDED_STEP_BYTES = 2048,
};

/* A tile that fits in the L1 cache is best, and then a narrow one that stays in the L2 cache. But
 * columns that come from main memory, or that crowd into a few cache sets, need wide rows. */
int64_t om_fft_strip_width(const fft_kernels *kernels, int64_t length, int64_t step,
                           int64_t columns, bool is_far) {
    const int64_t wide = WIDE_ROW_BYTES / om_fft_vcomplex_bytes(kernels);
    const int64_t group_bytes = length * om_fft_vcomplex_bytes(kernels);
    const int64_t fitting = om_cache_sizes()->l1 * 5 / 8 / group_bytes;
    const bool is_crowded = step * kernels->real_bytes % CROWDED_STEP_BYTES == 0;
    int64_t groups = om_max(fitting, is_crowded ? wide / 4 : 1);
    if (is_far || group_bytes > om_cache_sizes()->l2 / 4 || (is_crowded && !fitting))
        groups = om_max(groups, wide);
    else if (!fitting)
        groups = wide / 8;
    groups = om_min(groups, om_min(columns / kernels->lanes, FFT_MAX_TILE_BYTES / 2 / group_bytes));
    return om_max(groups, 1) * kernels->lanes;
}

/* A first stage that is also the last is left to the exit. */
static void plan_entry(fft_strip_plan *plan, const fft_strip_side *side) {
    const fft_stage *stage = plan->first;
    const bool is_fused = plan->stages->count > 1 && om_fft_has_butterfly(stage->radix);
    plan->entry = (fft_entry){.run = plan->kernels->strips->entries[is_fused ? stage->radix : 1],
                              .span = is_fused ? stage->span : plan->stages->length,
                              .step = side->step,
                              .twiddles = stage->twiddles,
                              .prefetches = side->prefetches};
    plan->first += is_fused;
}

static bool plan_exit(fft_builder *builder, fft_strip_plan *plan, const fft_strip_side *side) {
    const bool is_fused = plan->first < plan->end && om_fft_has_butterfly(plan->end[-1].radix);
    const int64_t radix = is_fused ? (--plan->end)->radix : 1;
    const int64_t leaves = plan->stages->length / radix, count = side->lines * leaves;
    int64_t *targets = om_arena_alloc(builder->arena, count + FFT_EXITS_AHEAD, sizeof *targets);
    if (!targets)
        return false;
    for (int64_t row = 0; row < leaves; row++)
        targets[plan->stages->positions[row] / (uint32_t)radix] = row * side->step;
    for (int64_t i = leaves; i < count + FFT_EXITS_AHEAD; i++)
        targets[i] = i < count ? targets[i - leaves] + side->gap : targets[i - 1];
    plan->exit = (fft_exit){.run = plan->kernels->strips->exits[radix],
                            .radix = radix,
                            .targets = targets,
                            .step = leaves * side->step,
                            .prefetches = side->prefetches && !side->streams};
    plan->streams = side->streams;
    return true;
}

bool om_fft_strip_plan(fft_builder *builder, const fft_kernels *kernels, fft_strip_plan *plan,
                       int64_t length, const fft_strip_side *in, const fft_strip_side *out) {
    const fft_stages *stages = om_fft_stages(builder, length);
    if (!stages)
        return false;
    *plan = (fft_strip_plan){.kernels = kernels,
                             .stages = stages,
                             .first = stages->list,
                             .end = stages->list + stages->count};
    if (in)
        plan_entry(plan, in);
    for (const fft_stage *stage = plan->first; stage < plan->end; stage++)
        plan->functions[stage - plan->first] = kernels->function_of(stage);
    return !out || plan_exit(builder, plan, out);
}

int64_t om_fft_strip_context_bytes(const fft_strip_plan *plan, int64_t width) {
    const int64_t staged = plan->exit.radix * om_ceil_div(width, plan->kernels->lanes);
    return om_max(plan->stages->rader_scratch, plan->streams ? staged : 0) *
           om_fft_vcomplex_bytes(plan->kernels);
}

/* A butterfly stores to all its rows in turn, but streaming stores must go to one at a time. So its
 * rows are first put together in the context's scratch memory. */
static void stream_out(const fft_strip_plan *plan, const fft_strip *strip, char *out, int64_t first,
                       int64_t count) {
    const fft_kernels *kernels = plan->kernels;
    const fft_exit *exit = &plan->exit;
    const fft_exit staging = {.targets = &(int64_t){0}, .step = 2 * strip->width};
    void *staged = strip->context->rader_scratch;
    fft_strip leaf = *strip;
    for (int64_t i = first; i < first + count; i++) {
        leaf.tile = (char *)strip->tile + i * exit->radix * om_fft_vcomplex_bytes(kernels);
        exit->run(&staging, &leaf, staged, 0, 1);
        kernels->strips->stream_rows(out + exit->targets[i] * kernels->real_bytes, exit->step,
                                     staged, exit->radix, staging.step,
                                     exit->targets[i + FFT_EXITS_AHEAD] - exit->targets[i]);
    }
}

typedef struct descent {
    const fft_strip_plan *plan;
    const fft_strip *strip;
    int64_t groups;
    void *out;
} descent;

/* Runs the stages from `stage` on, over its blocks [first, first + count). A few blocks at a time
 * go through all later stages and the exit, while they are in cache. */
static void descend(const descent *job, const fft_stage *stage, int64_t first, int64_t count) {
    const fft_strip_plan *plan = job->plan;
    if (stage == plan->end) {
        if (plan->streams)
            stream_out(plan, job->strip, job->out, first, count);
        else if (plan->exit.run)
            plan->exit.run(&plan->exit, job->strip, job->out, first, count);
        return;
    }
    const int64_t size = om_fft_vcomplex_bytes(plan->kernels);
    const int64_t most = count * job->groups <= stage->blocks_at_once
                             ? count
                             : om_max(1, stage->blocks_at_once / job->groups);
    for (const int64_t end = first + count; first < end; first += most) {
        const int64_t blocks = om_min(most, end - first);
        char *x = (char *)job->strip->tile + first * stage->radix * stage->span * size;
        for (int64_t group = 0; group < job->groups; group++)
            plan->functions[stage - plan->first](stage, x + group * job->strip->pitch * size,
                                                 blocks, job->strip->context);
        descend(job, stage + 1, first * stage->radix, blocks * stage->radix);
    }
}

void om_fft_strip_finish(const fft_strip_plan *plan, const fft_strip *strip, void *out,
                         int64_t lines) {
    const int shift = __builtin_ctz((unsigned)plan->kernels->lanes);
    const descent job = {plan, strip, ((strip->width - 1) >> shift) + 1, out};
    const fft_stage *entered = plan->stages->list;
    descend(&job, plan->first, 0, plan->first == entered ? lines : lines * entered->radix);
}

void om_fft_strips_across(const fft_strip_plan *plan, fft_strip *strip, void *out, const void *in,
                          int64_t columns, int64_t most) {
    for (int64_t first = 0; first < columns; first += strip->width) {
        const int64_t skip = 2 * first * plan->kernels->real_bytes;
        strip->width = om_fft_strip_end(first, most, columns, plan->kernels->lanes) - first;
        plan->entry.run(&plan->entry, strip, (const char *)in + skip, 1);
        om_fft_strip_finish(plan, strip, (char *)out + skip, 1);
    }
}
