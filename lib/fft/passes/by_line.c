/* Chooses how a pass takes one line at a time, and builds its tables. by_line_run.c runs it. */
#include "fft/passes/by_line.h"

#include <math.h>

#include "core/arith.h"
#include "core/parallel.h"
#include "cpu/tuning.h"
#include "fft/line/direct.h"
#include "fft/support/cost.h"

/* Whether a line goes through the staging area. A radix of 0 means that a line is not divided: it
 * is complex, or a direct DFT serves it. That needs its last bin to follow the others. */
static bool is_staged(const fft_pass *pass, int radix) {
    const bool is_apart =
        radix == 0 && pass->form == FFT_TO_REAL && pass->operands[FFT_SOURCE].buffer != FFT_IN;
    return radix % 2 || is_apart || !om_fft_is_contiguous(&pass->operands[FFT_SOURCE]) ||
           !om_fft_is_contiguous(&pass->operands[FFT_TARGET]);
}

static int64_t line_length(const fft_pass *pass, int radix) {
    return radix ? pass->length / radix : pass->length;
}

static double line_cost(const fft_builder *builder, const fft_pass *pass, fft_method wanted,
                        int radix) {
    const int lanes = builder->kernels->lanes, pairs = radix ? (radix + 1) / 2 : 1;
    const int64_t m = line_length(pass, radix);
    /* The odd real step needs a whole vector of k, from 0 to m / 2. */
    if (radix % 2 && m < 2 * lanes)
        return INFINITY;
    double per_element = radix % 2 ? FFT_COST.odd_packing + FFT_COST.odd_real_step / lanes
                         : radix   ? FFT_COST.even_real_step / lanes
                                   : 0;
    if (radix == 2 && pass->operands[FFT_TARGET].reals == 4 * m)
        per_element += FFT_COST.mirrored_bins / lanes;
    for (const fft_operand *operand = pass->operands; operand <= pass->operands + FFT_TARGET;
         operand++)
        per_element += om_fft_is_contiguous(operand)           ? 0
                       : om_abs(operand->step) < FFT_LONG_STEP ? FFT_COST.short_step_copy
                                                               : FFT_COST.long_step_copy;
    if (radix == 0 && pass->form != FFT_COMPLEX)
        return wanted == FFT_ANY_METHOD || wanted == FFT_DIRECT
                   ? om_fft_direct_cost(pass->form, m, lanes) + per_element * (double)m +
                         FFT_COST.line
                   : INFINITY;
    const fft_line_cost line = om_fft_line_cost(builder, wanted, m);
    /* Only contiguous lines prefetch the next ones, and share the cost of a call. */
    if (pass->lines > 1 && !is_staged(pass, radix) && isfinite(line.in_batch))
        return line.in_batch + per_element * (double)m + (radix ? FFT_COST.batched_real_line : 0);
    if (pass->lines > 1 && pass->lines * m * pairs > FFT_MAX_CACHED_ELEMENTS)
        per_element += FFT_COST.uncached_line / lanes;
    return pairs * (line.cost + per_element * (double)m + FFT_COST.line);
}

static int best_radix(const fft_builder *builder, const fft_pass *pass, fft_method wanted,
                      double *cost) {
    const bool is_odd_real = pass->form != FFT_COMPLEX && pass->length % 2;
    int best = pass->form == FFT_COMPLEX || is_odd_real ? 0 : 2;
    *cost = line_cost(builder, pass, wanted, best);
    for (int radix = 1; is_odd_real && radix <= FFT_MAX_REAL_RADIX; radix += 2) {
        const double candidate =
            pass->length % radix ? INFINITY : line_cost(builder, pass, wanted, radix);
        if (candidate < *cost) {
            *cost = candidate;
            best = radix;
        }
    }
    return best;
}

double om_fft_by_line_cost(const fft_builder *builder, const fft_pass *pass, fft_method wanted) {
    double cost;
    best_radix(builder, pass, wanted, &cost);
    return (double)pass->lines * cost;
}

static bool plan_real_twiddles(fft_builder *builder, const fft_pass *pass,
                               fft_real_step *real_step) {
    const int64_t count = real_step->m / 2 + 1;
    void *table = om_fft_complex_table(builder, (real_step->radix - 1) * count);
    fft_roots roots;
    if (!table || !om_fft_roots_init(&roots, pass->length))
        return false;
    /* T[k] starts at k = 1. */
    const int64_t first = real_step->radix == 2;
    const double turn = pass->form == FFT_TO_REAL ? 1 : -0.5, sign = pass->inverse ? -1 : 1;
    for (int q = 1; q < real_step->radix; q++) {
        for (int64_t k = first; k < count; k++) {
            const fft_complex root = om_fft_root(&roots, q * k);
            /* T[k] = turn * i * w^k, where w is conjugated for an inverse transform. */
            const fft_complex turned = {-turn * sign * root.im, turn * root.re};
            om_fft_set(table, builder->kernels->real_bytes, (q - 1) * count + k - first,
                       real_step->radix == 2 ? turned : root);
        }
    }
    om_fft_roots_free(&roots);
    real_step->twiddles = table;
    return true;
}

static bool plan_real_direct(fft_builder *builder, fft_pass *pass, fft_by_line *by_line) {
    fft_direct *direct = om_arena_alloc(builder->arena, 1, sizeof *direct);
    by_line->line = (fft_line_runner){builder->kernels->real_direct_line, direct};
    pass->method = FFT_DIRECT;
    return direct && om_fft_direct_plan(builder, builder->kernels, direct, pass->form, pass->length,
                                        pass->inverse);
}

bool om_fft_by_line_plan(fft_builder *builder, fft_pass *pass, fft_method wanted) {
    const int radix = best_radix(builder, pass, wanted, &pass->cost);
    const int64_t m = line_length(pass, radix), size = 2 * builder->kernels->real_bytes;
    const bool staged = is_staged(pass, radix);
    const fft_dim *inner = &pass->batch[pass->rank - 1];
    const int64_t in_gap = inner->strides[FFT_SOURCE], out_gap = inner->strides[FFT_TARGET];
    const fft_line_batch batch = {
        .lines = staged ? 1 : inner->count,
        .in_gap = pass->form == FFT_TO_REAL ? out_gap : in_gap,
        .out_gap = out_gap,
        .uncached_reals = pass->uncached && !staged ? pass->operands[FFT_TARGET].reals : 0};
    fft_by_line *by_line = om_arena_alloc(builder->arena, 1, sizeof *by_line);
    if (!by_line)
        return false;
    const int64_t pitch = om_round_up(m + 1, OM_CACHE_LINE / size);
    *by_line = (fft_by_line){
        .kernels = builder->kernels,
        .real_step =
            {.form = pass->form, .radix = radix, .inverse = pass->inverse, .m = m, .pitch = pitch},
        .sequence_bytes = radix % 2 ? (radix + 1) / 2 * pitch * size : 0,
        .at_once = 1,
        .prefetches = !staged && pass->lines * m * size > om_cache_sizes()->l2};
    if (staged)
        by_line->staging_bytes = om_round_up(
            (pass->form == FFT_COMPLEX ? m : pass->length / 2 + 1) * size, OM_CACHE_LINE);
    pass->by_line = by_line;
    pass->unit = 1;
    pass->scratch_bytes = by_line->staging_bytes + by_line->sequence_bytes;
    if (radix == 0 && pass->form != FFT_COMPLEX)
        return plan_real_direct(builder, pass, by_line);
    const fft_line *line =
        om_fft_line_plan(builder, wanted, m, pass->inverse && radix % 2 == 0, &batch);
    if (!line)
        return false;
    by_line->line = om_fft_line_runner(line);
    by_line->at_once = om_fft_line_at_once(line);
    pass->method = om_fft_line_method(line);
    pass->scratch_bytes += om_fft_line_scratch_bytes(line);
    if (radix && !plan_real_twiddles(builder, pass, &by_line->real_step))
        return false;
    if (om_worth_threads(m / 2, om_grain(OM_GRAIN_FFT_SWEEP)))
        by_line->untangling_grain = om_grain(OM_GRAIN_FFT_SWEEP);
    const fft_operand *to = &pass->operands[FFT_TARGET];
    by_line->untangling =
        (fft_untangling){.to_real = pass->form == FFT_TO_REAL,
                         .mirrors = radix == 2 && om_fft_is_contiguous(to) && to->reals == 4 * m,
                         .m = m,
                         .in_gap = pass->form == FFT_TO_REAL ? in_gap : out_gap,
                         .out_gap = out_gap,
                         .last_gap = inner->strides[FFT_LAST_BIN],
                         .twiddles = by_line->real_step.twiddles};
    return true;
}
