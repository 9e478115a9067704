#include "fft/line/stockham.h"

#include "core/assert.h"
#include "fft/support/cost.h"

/* Where the blocks lie before or after a stage, in bytes. */
typedef struct blocks {
    int64_t length, count;
    int64_t start, pitch,
        gap; /* from the buffer to the first, to the next, and to the next line's */
} blocks;

typedef struct planning {
    fft_builder *builder;
    const fft_kernels *kernels;
    fft_roots roots; /* of the whole line */
    int64_t lines;
    bool inverse;
} planning;

/* Here and below, the last vector overlaps the one before it so as to be full. */
static void *joining_twiddles(const planning *p, const blocks *in, const blocks *out) {
    const int pairs = p->kernels->lanes / 2, real_bytes = p->kernels->real_bytes;
    const int64_t radix = in->count / out->count;
    void *table =
        om_fft_complex_table(p->builder, 2 * om_round_up(in->length, pairs) * (radix - 1));
    for (int64_t next = 0, at = 0; table && next < in->length; next += pairs) {
        for (int64_t q = 1; q < radix; q++, at += pairs) {
            for (int i = 0; i < pairs; i++, at++) {
                const int64_t k = om_min(next, in->length - pairs) + i;
                const fft_complex root = om_fft_root(&p->roots, q * k * out->count);
                const double sine = p->inverse ? -root.im : root.im;
                om_fft_set(table, real_bytes, at, (fft_complex){root.re, root.re});
                om_fft_set(table, real_bytes, at + pairs, (fft_complex){-sine, sine});
            }
        }
    }
    return table;
}

static fft_stockham_butterfly *new_list(const planning *p, fft_stockham_stage *stage,
                                        int64_t count) {
    fft_stockham_butterfly *list =
        om_arena_alloc(p->builder->arena, p->lines * count, sizeof *list);
    stage->list = list;
    stage->count = count;
    return list;
}

static bool plan_first(const planning *p, fft_stockham_stage *stage, const blocks *in,
                       const blocks *out) {
    const int64_t pairs = p->kernels->lanes / 2, step = out->count * in->pitch;
    *stage = (fft_stockham_stage){.run = p->kernels->stockham->first[out->length],
                                  .in_step = p->inverse ? -step : step};
    fft_stockham_butterfly *list = new_list(p, stage, om_ceil_div(out->count, pairs));
    for (int64_t line = 0; list && line < p->lines; line++) {
        for (int64_t next = 0; next < out->count; next += pairs) {
            const int64_t b = om_min(next, out->count - pairs);
            const int64_t zero = line * in->gap + b * in->pitch;
            *list++ = (fft_stockham_butterfly){.in = p->inverse ? zero + out->length * step : zero,
                                               .out = line * out->gap + b * out->pitch,
                                               .zero = zero};
        }
    }
    return list;
}

/* The first stage writes the last vector of a block apart from the one that it overlaps. */
static bool plan_joining(const planning *p, fft_stockham_stage *stage, const blocks *in,
                         const blocks *out, bool follows_first) {
    const int64_t pairs = p->kernels->lanes / 2, size = 2 * p->kernels->real_bytes;
    const int64_t radix = in->count / out->count, step = in->length * size;
    *stage = (fft_stockham_stage){.run = p->kernels->stockham->joining[radix],
                                  .in_step = out->count * in->pitch,
                                  .out_step = p->inverse ? -step : step};
    const char *twiddles = joining_twiddles(p, in, out);
    fft_stockham_butterfly *list = new_list(p, stage, out->count * om_ceil_div(in->length, pairs));
    for (int64_t line = 0; list && twiddles && line < p->lines; line++) {
        for (int64_t b = 0; b < out->count; b++) {
            for (int64_t next = 0; next < in->length; next += pairs) {
                const int64_t k = om_min(next, in->length - pairs);
                const int64_t zero = out->start + line * out->gap + b * out->pitch + k * size;
                *list++ =
                    (fft_stockham_butterfly){.in = in->start + line * in->gap + b * in->pitch +
                                                   (follows_first ? next : k) * size,
                                             .out = p->inverse ? zero + radix * step : zero,
                                             .zero = zero,
                                             .twiddles = twiddles + 2 * (radix - 1) * next * size};
            }
        }
    }
    return list && twiddles;
}

/* Between the stages, each block starts on a whole vector, and the lines alternate between two
 * buffers. Returns the bytes that one line takes in each. */
static int64_t lay_out(blocks *all, const fft_kernels *kernels, const fft_factors *factors) {
    const int64_t size = 2 * kernels->real_bytes;
    int64_t bytes = all->count * size;
    for (int i = 0; i < factors->count; i++) {
        blocks *next = &all[i + 1];
        *next = (blocks){.length = all[i].length * factors->radices[i],
                         .count = all[i].count / factors->radices[i]};
        next->pitch = om_round_up(next->length, kernels->lanes / 2) * size;
        bytes = om_max(bytes, next->count * next->pitch);
    }
    return bytes;
}

bool om_fft_stockham_plan(fft_builder *builder, const fft_kernels *kernels, fft_stockham *plan,
                          int64_t length, bool inverse, const fft_line_batch *batch) {
    double cost;
    const fft_factors factors = om_fft_stockham_factors(length, kernels, &cost);
    OM_ASSERT(factors.count > 1);
    const int64_t real_bytes = kernels->real_bytes, buffers = factors.count > 2 ? 2 : 1;
    blocks all[FFT_MAX_STOCKHAM_STAGES + 1] = {
        {.length = 1, .count = length, .pitch = 2 * real_bytes, .gap = batch->in_gap * real_bytes}};
    const int64_t bytes = lay_out(all, kernels, &factors);
    const int64_t lines = om_fft_lines_at_once(batch, buffers * bytes);
    for (int i = 1; i < factors.count; i++) {
        all[i].start = i % 2 ? 0 : lines * bytes;
        all[i].gap = bytes;
    }
    all[factors.count].gap = batch->out_gap * real_bytes;
    *plan = (fft_stockham){.reals = 2 * length,
                           .gap = batch->out_gap,
                           .last = &plan->stages[factors.count - 1],
                           .lines_at_once = lines,
                           .scratch_bytes = buffers * lines * bytes};
    planning p = {.builder = builder, .kernels = kernels, .lines = lines, .inverse = inverse};
    if (!om_fft_roots_init(&p.roots, length))
        return false;
    bool done = plan_first(&p, plan->stages, &all[0], &all[1]);
    for (int i = 1; done && i < factors.count; i++)
        done = plan_joining(&p, &plan->stages[i], &all[i], &all[i + 1], i == 1);
    om_fft_roots_free(&p.roots);
    return done;
}
