#include "fft/passes/tiled.h"

#include <math.h>

#include "core/arith.h"
#include "cpu/caches.h"
#include "fft/passes/prefetch.h"
#include "fft/support/cost.h"
#include "fft/tables/stages.h"

enum {
    /* When lines are columns, a tile covers a strip of each row. Memory serves such strips well
     * from this width on, and best from twice that. */
    NARROW_ROW_BYTES = 256,
    MAX_WIDE_TILE_BYTES = 2 << 20, /* a tile may grow to this size to get the double width */
    MIN_STREAMED_REALS = 128,      /* in a row */
};

typedef struct fft_tiled {
    const fft_kernels *kernels;
    fft_group_plan group_plan;
    const uint32_t *in_slots, *out_slots;
    int64_t pitch;
    int groups;
    bool streams, prefetches;
} fft_tiled;

static double group_cost(const fft_pass *pass, int *radix) {
    double cost;
    *radix = 1;
    if (pass->form == FFT_COMPLEX)
        cost = om_fft_stages_cost(pass->length);
    else
        *radix = om_fft_real_radix(pass->length, &cost);
    const int64_t reals = pass->operands[FFT_SOURCE].reals + pass->operands[FFT_TARGET].reals;
    return cost + FFT_COST.tiled.each * (double)reals + FFT_COST.tiled.fixed;
}

double om_fft_tiled_cost(const fft_builder *builder, const fft_pass *pass) {
    if (pass->length * om_fft_vcomplex_bytes(builder->kernels) > FFT_MAX_TILE_BYTES)
        return INFINITY;
    int radix;
    return (double)om_ceil_div(pass->lines, builder->kernels->lanes) * group_cost(pass, &radix);
}

/* A slot is the index of a vector in a group: 2 e for the real part of element e, and 2 e + 1 for
 * its imaginary part. An inverse transform is a forward one whose output j is read from (n - j)
 * modulo n. */
static void list_complex_slots(uint32_t *in, uint32_t *out, const fft_stages *stages,
                               bool inverse) {
    for (int64_t j = 0; j < stages->length; j++) {
        const uint32_t position = stages->positions[inverse && j ? stages->length - j : j];
        for (uint32_t part = 0; part < 2; part++) {
            in[2 * j + part] = 2 * (uint32_t)j + part;
            out[2 * j + part] = 2 * position + part;
        }
    }
}

/* The slots of a real line and of its bins, in the layout of kernels/real.h. Real i = j * radix + q
 * is part q % 2 of element j of sequence q / 2. Whichever side is the output is in digit-reversed
 * order. A bin above n / 2 shares the slots of its mirror image. */
static void list_real_slots(uint32_t *reals, uint32_t *bins, int64_t bin_count,
                            const fft_group_plan *group_plan, bool inverse) {
    const int64_t m = group_plan->stages->length, n = m * group_plan->real_radix;
    const bool from_real = group_plan->form == FFT_FROM_REAL;
    const uint32_t *positions = group_plan->stages->positions;
    for (int64_t j = 0, i = 0; j < m; j++)
        for (int64_t q = 0; q < group_plan->real_radix; q++, i++)
            reals[!from_real && inverse && i ? n - i : i] =
                (uint32_t)(2 * (q / 2 * (m + 1) + (from_real ? j : positions[j])) + q % 2);
    for (int64_t bin = 0, k = 0, sequence = 0; bin < bin_count; bin++, k++) {
        if (k == m && group_plan->real_radix != 2) {
            k = 0;
            sequence++;
        }
        bins[2 * bin] = bin > n / 2
                            ? bins[2 * (n - bin)]
                            : (uint32_t)(2 * (sequence * (m + 1) + (from_real ? positions[k] : k)));
        bins[2 * bin + 1] = bins[2 * bin] + 1;
    }
}

/* The same in the layout of kernels/real_direct.h. */
static void list_direct_slots(uint32_t *reals, uint32_t *bins, int64_t bin_count,
                              const fft_group_plan *group_plan, bool inverse) {
    const int64_t n = group_plan->direct.length;
    const bool reverses = inverse && group_plan->form == FFT_TO_REAL;
    for (int64_t i = 0; i < n; i++) {
        const uint32_t slot = 2 * (uint32_t)om_min(i, n - i);
        reals[i] = slot + (i > 0 && (2 * i > n) != reverses);
        if (i < bin_count) {
            bins[2 * i] = slot;
            bins[2 * i + 1] = slot + 1;
        }
    }
}

static bool list_slots(fft_builder *builder, fft_tiled *tiled, const fft_pass *pass) {
    const int64_t in_count = pass->operands[FFT_SOURCE].reals + pass->operands[FFT_LAST_BIN].reals;
    const int64_t out_count = pass->operands[FFT_TARGET].reals;
    uint32_t *in = om_arena_alloc(builder->arena, in_count + out_count, sizeof *in);
    if (!in)
        return false;
    uint32_t *out = in + in_count;
    __typeof__(list_real_slots) *list =
        tiled->group_plan.real_radix ? list_real_slots : list_direct_slots;
    if (pass->form == FFT_COMPLEX)
        list_complex_slots(in, out, tiled->group_plan.stages, pass->inverse);
    else if (pass->form == FFT_FROM_REAL)
        list(in, out, out_count / 2, &tiled->group_plan, pass->inverse);
    else
        list(out, in, in_count / 2, &tiled->group_plan, pass->inverse);
    tiled->in_slots = in;
    tiled->out_slots = out;
    return true;
}

/* Whether neighbouring lines are nearer in memory than neighbouring elements of a line. */
static bool has_columns(const fft_pass *pass, int operand) {
    return om_abs(pass->batch[pass->rank - 1].strides[operand]) <
           om_abs(pass->operands[operand].step);
}

/* Streaming pays only for columns, and only in runs of several cache lines. Rows are prefetched
 * instead. */
static bool can_stream(const fft_pass *pass) {
    const fft_operand *to = &pass->operands[FFT_TARGET];
    const fft_dim *inner = &pass->batch[pass->rank - 1];
    const int64_t stride = inner->strides[FFT_TARGET];
    const bool has_even_rows =
        to->imag == 1 ? stride == 2 && to->reals % 2 == 0 : stride == 1 && to->step == 2 * to->imag;
    return has_even_rows && inner->count * stride >= MIN_STREAMED_REALS;
}

/* Whether the L2 cache can hold the next tile's memory as well as the tile itself. */
static bool is_small(int64_t tile_bytes) {
    return tile_bytes <= om_cache_sizes()->l2 / 4;
}

/* A tile that fills half the L1 cache is best. But columns need a wider one, above all in main
 * memory, so that each row is read or written in a long enough run. */
static int groups_in_tile(const fft_pass *pass, int64_t pitch, int64_t vcomplex_bytes) {
    const int64_t group_bytes = pitch * vcomplex_bytes;
    int64_t groups = om_cache_sizes()->l1 / 2 / group_bytes;
    /* A strided row brings all the memory that it spans into the cache. */
    const fft_operand *from = &pass->operands[FFT_SOURCE];
    if (pass->uncached && !has_columns(pass, FFT_SOURCE) && om_abs(from->step) > 2) {
        const int64_t spanned = om_max(1, from->reals / 2) * om_abs(from->step);
        groups =
            om_min(groups, om_max(1, om_cache_sizes()->l1 / 4 / (vcomplex_bytes / 2) / spanned));
    }
    for (int operand = FFT_SOURCE; operand <= FFT_TARGET; operand++) {
        if (!has_columns(pass, operand))
            continue;
        const int64_t row_bytes =
            pass->operands[operand].imag == 1 ? vcomplex_bytes : vcomplex_bytes / 2;
        const int64_t narrow = om_ceil_div(NARROW_ROW_BYTES, row_bytes);
        if (!pass->uncached) {
            groups = om_max(groups, is_small(narrow / 2 * group_bytes) ? narrow / 2 : 1);
            continue;
        }
        /* Whole rows are best, as they are read in the order of memory. */
        if (pass->batch[pass->rank - 1].count <= FFT_MAX_GROUPS * pass->unit &&
            FFT_MAX_GROUPS * group_bytes <= MAX_WIDE_TILE_BYTES)
            groups = FFT_MAX_GROUPS;
        const bool is_wide =
            !is_small(narrow * group_bytes) && 2 * narrow * group_bytes <= MAX_WIDE_TILE_BYTES;
        groups = om_max(om_round_up(groups, narrow), is_wide ? 2 * narrow : narrow);
    }
    groups = om_min(groups, om_min(FFT_MAX_GROUPS, FFT_MAX_TILE_BYTES / group_bytes));
    return (int)om_max(1, om_min(groups, om_ceil_div(pass->lines, pass->unit)));
}

/* Returns how many elements a group takes, or 0 if there is no memory. */
static int64_t plan_group(fft_builder *builder, fft_group_plan *plan, int64_t length) {
    const int radix = plan->real_radix;
    if (radix == 0) {
        plan->direct =
            (fft_direct){plan->form, length,
                         om_fft_direct_roots(builder, length, 0, FFT_REAL_DIRECT_ROWS, false)};
        return plan->direct.roots ? om_round_up(length / 2 + 1, FFT_REAL_DIRECT_ROWS) : 0;
    }
    const int64_t m = length / radix;
    plan->stages = om_fft_stages(builder, m);
    if (plan->form != FFT_COMPLEX)
        plan->twiddles = om_fft_twiddles(builder, length, m / 2 + 1, 1, radix);
    return plan->stages && (plan->twiddles || plan->form == FFT_COMPLEX) ? (radix + 1) / 2 * (m + 1)
                                                                         : 0;
}

bool om_fft_tiled_plan(fft_builder *builder, fft_pass *pass) {
    fft_tiled *tiled = om_arena_alloc(builder->arena, 1, sizeof *tiled);
    if (!tiled)
        return false;
    int radix;
    pass->cost = group_cost(pass, &radix);
    *tiled = (fft_tiled){.kernels = builder->kernels,
                         .group_plan = {.form = pass->form, .real_radix = radix}};
    const int64_t elements = plan_group(builder, &tiled->group_plan, pass->length);
    if (!elements || !list_slots(builder, tiled, pass))
        return false;
    const int64_t vcomplex_bytes = om_fft_vcomplex_bytes(builder->kernels);
    pass->method = FFT_TILED;
    pass->tiled = tiled;
    pass->unit = builder->kernels->lanes;
    tiled->pitch = elements | 1; /* odd, to spread the groups over cache sets */
    tiled->groups = groups_in_tile(pass, tiled->pitch, vcomplex_bytes);
    tiled->streams = pass->streams && can_stream(pass);
    tiled->prefetches = pass->uncached && (tiled->groups == 1 ||
                                           is_small(tiled->groups * tiled->pitch * vcomplex_bytes));
    const int64_t rader_scratch = radix ? tiled->group_plan.stages->rader_scratch : 0;
    pass->scratch_bytes = (tiled->groups * tiled->pitch + rader_scratch) * vcomplex_bytes;
    return true;
}

/* Where the lines of a tile lie. */
typedef struct line_list {
    int64_t starts[FFT_OPERANDS][FFT_MAX_GROUPS * FFT_MAX_LANES];
    uint32_t evenly_spaced;
} line_list;

/* Lists the next `lines` lines and moves the cursor past them. Returns the number of groups. */
static int list_lines(line_list *list, const fft_pass *pass, fft_cursor *cursor, int64_t lines) {
    const int operands = om_fft_operand_count(pass);
    const int shift = __builtin_ctzll((uint64_t)pass->unit);
    const int groups = (int)((lines - 1) >> shift) + 1;
    const fft_dim *inner = &pass->batch[pass->rank - 1];
    list->evenly_spaced = (uint32_t)(((uint64_t)1 << groups) - 1);
    for (int64_t done = 0; done < lines;) {
        const int64_t run = om_min(lines - done, inner->count - cursor->index[pass->rank - 1]);
        for (int operand = 0; operand < operands; operand++) {
            const int64_t stride = inner->strides[operand];
            for (int64_t i = 0, start = cursor->starts[operand]; i < run; i++, start += stride)
                list->starts[operand][done + i] = start;
        }
        om_fft_advance(cursor, pass, run);
        done += run;
        if (done & (pass->unit - 1))
            list->evenly_spaced &= ~((uint32_t)1 << (done >> shift));
    }
    for (int operand = 0; operand < operands; operand++)
        for (int64_t i = lines; i < groups << shift; i++)
            list->starts[operand][i] = list->starts[operand][i - 1];
    return groups;
}

/* Adds an operand's `lines` lines, from `first` on, to the prefetcher. */
static void plan_prefetch(fft_prefetcher *prefetcher, const fft_pass *pass,
                          char *const buffers[FFT_BUFFERS], int operand, const fft_cursor *first,
                          int64_t lines) {
    fft_cursor cursor = *first;
    const fft_operand *own = &pass->operands[operand];
    const fft_dim *inner = &pass->batch[pass->rank - 1];
    const int64_t size = pass->tiled->kernels->real_bytes;
    const fft_run elements = own->imag == 1 ? (fft_run){(own->reals + 1) / 2, own->step * size}
                                            : (fft_run){own->reals, own->imag * size};
    while (lines > 0) {
        const int64_t run = om_min(lines, inner->count - cursor.index[pass->rank - 1]);
        om_fft_prefetch_add(prefetcher, buffers[own->buffer] + cursor.starts[operand] * size,
                            elements, (fft_run){run, inner->strides[operand] * size});
        om_fft_advance(&cursor, pass, run);
        lines -= run;
    }
}

static fft_line_map map_of(const fft_pass *pass, char *const buffers[FFT_BUFFERS], line_list *list,
                           int operand, const uint32_t *slots, double scale) {
    const fft_operand *own = &pass->operands[operand];
    return (fft_line_map){.data = buffers[own->buffer],
                          .starts = list->starts[operand],
                          .evenly_spaced = &list->evenly_spaced,
                          .step = own->step,
                          .imag = own->imag,
                          .reals = own->reals,
                          .slots = slots,
                          .scales = {scale, scale},
                          .uncached = pass->uncached && has_columns(pass, operand),
                          .streams = operand == FFT_TARGET && pass->tiled->streams};
}

/* A transform from reals gives twice the forward spectrum, up to bin n / 2. This narrows `to` to
 * those bins and halves its scales; for an inverse transform it also conjugates. It returns a map
 * for the remaining bins, their conjugates, which has no reals unless the full spectrum is
 * wanted. */
static fft_line_map split_off_mirror(const fft_pass *pass, fft_line_map *to) {
    const int64_t bins = pass->length / 2 + 1;
    to->scales[0] /= 2;
    to->scales[1] /= pass->inverse ? -2 : 2;
    fft_line_map mirror = *to;
    to->reals = 2 * bins;
    mirror.reals -= 2 * bins;
    mirror.slots += 2 * bins;
    mirror.scales[1] *= -1;
    if (mirror.reals)
        mirror.data = (char *)to->data + bins * to->step * pass->tiled->kernels->real_bytes;
    return mirror;
}

void om_fft_tiled_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                      int64_t end, fft_scales scales, char *scratch) {
    const fft_tiled *tiled = pass->tiled;
    const fft_kernels *kernels = tiled->kernels;
    line_list list;
    const fft_line_map from = map_of(pass, buffers, &list, FFT_SOURCE, tiled->in_slots, scales.in);
    const fft_line_map last =
        map_of(pass, buffers, &list, FFT_LAST_BIN, tiled->in_slots + from.reals, scales.in);
    fft_line_map to = map_of(pass, buffers, &list, FFT_TARGET, tiled->out_slots, scales.out);
    const fft_line_map mirror =
        pass->form == FFT_FROM_REAL ? split_off_mirror(pass, &to) : (fft_line_map){0};
    fft_context context;
    om_fft_start_context(&context,
                         scratch + tiled->groups * tiled->pitch * om_fft_vcomplex_bytes(kernels));
    fft_cursor cursor;
    om_fft_seek(&cursor, pass, begin);
    const int64_t most = tiled->groups * kernels->lanes;
    for (int64_t line = begin; line < end; line += most) {
        const int64_t lines = om_min(end - line, most);
        /* Prefetch this tile's output and then the next tile's input. The first tile prefetches
         * nothing, and only measures the work per tile. */
        const bool prefetches = tiled->prefetches && line > begin;
        if (prefetches) {
            om_fft_prefetch_reset(&context.prefetcher);
            if (!to.streams &&
                pass->operands[FFT_SOURCE].buffer != pass->operands[FFT_TARGET].buffer)
                plan_prefetch(&context.prefetcher, pass, buffers, FFT_TARGET, &cursor, lines);
        }
        const fft_tile tile = {.data = scratch,
                               .context = &context,
                               .pitch = tiled->pitch,
                               .groups = list_lines(&list, pass, &cursor, lines)};
        if (prefetches) {
            plan_prefetch(&context.prefetcher, pass, buffers, FFT_SOURCE, &cursor,
                          om_min(end - line - lines, most));
            om_fft_prefetch_start(&context.prefetcher);
        }
        kernels->gather(&tile, &from);
        if (last.reals)
            kernels->gather(&tile, &last);
        kernels->transform(&tile, &tiled->group_plan);
        kernels->scatter(&tile, &to);
        if (mirror.reals)
            kernels->scatter(&tile, &mirror);
    }
    if (to.streams)
        kernels->fence();
}
