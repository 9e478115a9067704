/* A pass with a line in each lane: gather a tile, transform it, scatter it. Any lines can share a
 * group, and no line's result depends on which do. */
#include <math.h>

#include "core/arith.h"
#include "core/system.h"
#include "fft/cost.h"
#include "fft/pass.h"

enum {
    MAX_TILE_BYTES = 8 << 20,
    MAX_WIDE_TILE_BYTES = 2 << 20,
    /* Memory serves the rows of a tile well from this width, and best from twice that. */
    NARROW_ROW_BYTES = 256,

    LEAST_STREAMED_REALS = 128,
};

typedef struct fft_tiled {
    const fft_kernels *kernels;
    fft_recipe recipe;
    const uint32_t *in_slots, *out_slots;
    int64_t pitch;
    int groups;
    bool streams, looks_ahead;
} fft_tiled;

static double group_cost(const fft_pass *pass, int *fold) {
    double cost;
    *fold = 1;
    if (pass->form == FFT_COMPLEX)
        cost = om_fft_chain_cost(pass->length);
    else
        *fold = om_fft_fold(pass->length, &cost);
    return cost + 2.0 * (double)(pass->sides[FFT_FROM].reals + pass->sides[FFT_TO].reals) + 200;
}

double om_fft_tiled_cost(const fft_builder *builder, const fft_pass *pass) {
    if (pass->length * om_fft_bundle_bytes(builder->kernels) > MAX_TILE_BYTES)
        return INFINITY;
    int fold;
    return (double)om_ceil_div(pass->lines, builder->kernels->lanes) * group_cost(pass, &fold);
}

/* An inverse transform is a forward one whose output is read backwards. */
static void list_complex_slots(uint32_t *in, uint32_t *out, const fft_chain *chain, bool inverse) {
    for (int64_t j = 0; j < chain->length; j++) {
        const uint32_t place = chain->places[inverse && j ? chain->length - j : j];
        for (uint32_t part = 0; part < 2; part++) {
            in[2 * j + part] = 2 * (uint32_t)j + part;
            out[2 * j + part] = 2 * place + part;
        }
    }
}

static void list_real_slots(uint32_t *reals, uint32_t *bins, int64_t bin_count,
                            const fft_recipe *recipe, bool inverse) {
    const int64_t m = recipe->chain->length, n = m * recipe->fold;
    const bool from_real = recipe->form == FFT_FROM_REAL;
    const uint32_t *places = recipe->chain->places;
    for (int64_t j = 0, i = 0; j < m; j++)
        for (int64_t q = 0; q < recipe->fold; q++, i++)
            reals[!from_real && inverse && i ? n - i : i] =
                (uint32_t)(2 * (q / 2 * (m + 1) + (from_real ? j : places[j])) + q % 2);
    for (int64_t bin = 0, k = 0, sequence = 0; bin < bin_count; bin++, k++) {
        if (k == m && recipe->fold != 2) {
            k = 0;
            sequence++;
        }
        bins[2 * bin] = bin > n / 2
                            ? bins[2 * (n - bin)]
                            : (uint32_t)(2 * (sequence * (m + 1) + (from_real ? places[k] : k)));
        bins[2 * bin + 1] = bins[2 * bin] + 1;
    }
}

static bool list_slots(fft_builder *builder, fft_tiled *tiled, const fft_pass *pass) {
    const int64_t in_count = pass->sides[FFT_FROM].reals + pass->sides[FFT_LAST].reals;
    const int64_t out_count = pass->sides[FFT_TO].reals;
    uint32_t *in = om_fft_arena_alloc(builder->arena, in_count + out_count, sizeof *in);
    if (!in)
        return false;
    uint32_t *out = in + in_count;
    if (pass->form == FFT_COMPLEX)
        list_complex_slots(in, out, tiled->recipe.chain, pass->inverse);
    else if (pass->form == FFT_FROM_REAL)
        list_real_slots(in, out, out_count / 2, &tiled->recipe, pass->inverse);
    else
        list_real_slots(out, in, in_count / 2, &tiled->recipe, pass->inverse);
    tiled->in_slots = in;
    tiled->out_slots = out;
    return true;
}

static bool has_columns(const fft_pass *pass, int side) {
    return om_abs(pass->batch[pass->rank - 1].strides[side]) < om_abs(pass->sides[side].step);
}

/* Only columns gain by it, and only in runs of several cache lines: rows are fetched ahead. */
static bool can_stream(const fft_pass *pass) {
    const fft_side *to = &pass->sides[FFT_TO];
    const fft_dim *inner = &pass->batch[pass->rank - 1];
    const int64_t stride = inner->strides[FFT_TO];
    const bool has_even_rows =
        to->imag == 1 ? stride == 2 && to->reals % 2 == 0 : stride == 1 && to->step == 2 * to->imag;
    return has_even_rows && inner->count * stride >= LEAST_STREAMED_REALS;
}

/* Whether the cache can hold the next tile's memory beside the tile itself. */
static bool is_small(int64_t tile_bytes) {
    return tile_bytes <= om_cache_sizes()->l2 / 4;
}

/* A tile that fits in the first-level cache is best, unless memory is read or written by columns.
 */
static int groups_in_tile(const fft_pass *pass, int64_t pitch, int64_t bundle_bytes) {
    const int64_t group_bytes = pitch * bundle_bytes;
    int64_t groups = om_cache_sizes()->l1 / 2 / group_bytes;
    /* Rows with gaps are read in one burst, which is as long as the memory that they span. */
    const fft_side *from = &pass->sides[FFT_FROM];
    if (pass->far && !has_columns(pass, FFT_FROM) && om_abs(from->step) > 2) {
        const int64_t spanned = om_max(1, from->reals / 2) * om_abs(from->step);
        groups = om_min(groups, om_max(1, om_cache_sizes()->l1 / 4 / (bundle_bytes / 2) / spanned));
    }
    for (int side = FFT_FROM; pass->far && side <= FFT_TO; side++) {
        if (!has_columns(pass, side))
            continue;
        const int64_t row_bytes = pass->sides[side].imag == 1 ? bundle_bytes : bundle_bytes / 2;
        const int64_t narrow = om_ceil_div(NARROW_ROW_BYTES, row_bytes);
        const bool is_wide =
            !is_small(narrow * group_bytes) && 2 * narrow * group_bytes <= MAX_WIDE_TILE_BYTES;
        groups = om_max(om_round_up(groups, narrow), is_wide ? 2 * narrow : narrow);
    }
    groups = om_min(groups, om_min(FFT_MAX_GROUPS, MAX_TILE_BYTES / group_bytes));
    return (int)om_max(1, om_min(groups, om_ceil_div(pass->lines, pass->unit)));
}

bool om_fft_tiled_plan(fft_builder *builder, fft_pass *pass) {
    fft_tiled *tiled = om_fft_arena_alloc(builder->arena, 1, sizeof *tiled);
    if (!tiled)
        return false;
    int fold;
    pass->cost = group_cost(pass, &fold);
    const int64_t m = pass->length / fold;
    *tiled = (fft_tiled){.kernels = builder->kernels,
                         .recipe = {pass->form, fold, om_fft_chain(builder, m), NULL}};
    if (!tiled->recipe.chain || !list_slots(builder, tiled, pass))
        return false;
    if (pass->form != FFT_COMPLEX) {
        tiled->recipe.twiddles = om_fft_twiddles(builder, pass->length, m / 2 + 1, fold);
        if (!tiled->recipe.twiddles)
            return false;
    }
    const int64_t bundle_bytes = om_fft_bundle_bytes(builder->kernels);
    pass->tiled = tiled;
    pass->unit = builder->kernels->lanes;
    tiled->pitch = (fold + 1) / 2 * (m + 1) | 1; /* odd, to spread the groups over cache sets */
    tiled->groups = groups_in_tile(pass, tiled->pitch, bundle_bytes);
    tiled->streams = pass->streams && can_stream(pass);
    tiled->looks_ahead =
        pass->far && (tiled->groups == 1 || is_small(tiled->groups * tiled->pitch * bundle_bytes));
    pass->scratch_bytes =
        (tiled->groups * tiled->pitch + tiled->recipe.chain->spare) * bundle_bytes;
    return true;
}

/* Where the lines of a tile lie. */
typedef struct line_list {
    int64_t starts[FFT_SIDES][FFT_MAX_GROUPS * FFT_MAX_LANES];
    uint32_t even_groups;
} line_list;

/* Returns the number of groups. */
static int list_lines(line_list *list, const fft_pass *pass, fft_cursor *cursor, int64_t lines) {
    const int sides = pass->form == FFT_TO_REAL ? FFT_SIDES : FFT_LAST;
    const int shift = __builtin_ctzll((uint64_t)pass->unit);
    const int groups = (int)((lines - 1) >> shift) + 1;
    const fft_dim *inner = &pass->batch[pass->rank - 1];
    list->even_groups = (uint32_t)(((uint64_t)1 << groups) - 1);
    for (int64_t done = 0; done < lines;) {
        const int64_t run = om_min(lines - done, inner->count - cursor->index[pass->rank - 1]);
        for (int side = 0; side < sides; side++) {
            const int64_t stride = inner->strides[side];
            for (int64_t i = 0, start = cursor->starts[side]; i < run; i++, start += stride)
                list->starts[side][done + i] = start;
        }
        om_fft_advance(cursor, pass, run);
        done += run;
        if (done & (pass->unit - 1))
            list->even_groups &= ~((uint32_t)1 << (done >> shift));
    }
    for (int side = 0; side < sides; side++)
        for (int64_t i = lines; i < groups << shift; i++)
            list->starts[side][i] = list->starts[side][i - 1];
    return groups;
}

static void look_ahead(fft_ahead *ahead, const fft_pass *pass, char *const buffers[FFT_BUFFERS],
                       int side, const fft_cursor *first, int64_t lines) {
    fft_cursor cursor = *first;
    const fft_side *own = &pass->sides[side];
    const fft_dim *inner = &pass->batch[pass->rank - 1];
    const int64_t size = pass->tiled->kernels->real_bytes;
    const fft_run elements = own->imag == 1 ? (fft_run){(own->reals + 1) / 2, own->step * size}
                                            : (fft_run){own->reals, own->imag * size};
    while (lines > 0) {
        const int64_t run = om_min(lines, inner->count - cursor.index[pass->rank - 1]);
        om_fft_ahead_add(ahead, buffers[own->buffer] + cursor.starts[side] * size, elements,
                         (fft_run){run, inner->strides[side] * size});
        om_fft_advance(&cursor, pass, run);
        lines -= run;
    }
}

static fft_port port_of(const fft_pass *pass, char *const buffers[FFT_BUFFERS], line_list *list,
                        int side, const uint32_t *slots) {
    const fft_side *own = &pass->sides[side];
    return (fft_port){.data = buffers[own->buffer],
                      .starts = list->starts[side],
                      .even_groups = &list->even_groups,
                      .step = own->step,
                      .imag = own->imag,
                      .reals = own->reals,
                      .slots = slots,
                      .scales = {pass->scale, pass->scale},
                      .far = pass->far && has_columns(pass, side),
                      .streams = side == FFT_TO && pass->tiled->streams};
}

/* A recipe from reals leaves twice the forward spectrum, up to bin n / 2. Narrows `to` to those
 * bins, and returns a port for their mirror images, which has no reals unless the spectrum is full.
 */
static fft_port part_bins(const fft_pass *pass, fft_port *to) {
    const int64_t bins = pass->length / 2 + 1;
    to->scales[0] /= 2;
    to->scales[1] /= pass->inverse ? -2 : 2;
    fft_port mirror = *to;
    to->reals = 2 * bins;
    mirror.reals -= 2 * bins;
    mirror.slots += 2 * bins;
    mirror.scales[1] *= -1;
    if (mirror.reals)
        mirror.data = (char *)to->data + bins * to->step * pass->tiled->kernels->real_bytes;
    return mirror;
}

void om_fft_tiled_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                      int64_t end, char *scratch) {
    const fft_tiled *tiled = pass->tiled;
    const fft_kernels *kernels = tiled->kernels;
    line_list list;
    const fft_port from = port_of(pass, buffers, &list, FFT_FROM, tiled->in_slots);
    const fft_port last = port_of(pass, buffers, &list, FFT_LAST, tiled->in_slots + from.reals);
    fft_port to = port_of(pass, buffers, &list, FFT_TO, tiled->out_slots);
    const fft_port mirror = pass->form == FFT_FROM_REAL ? part_bins(pass, &to) : (fft_port){0};
    fft_aids aids;
    aids.spare = scratch + tiled->groups * tiled->pitch * om_fft_bundle_bytes(kernels);
    om_fft_ahead_idle(&aids.ahead);
    fft_cursor cursor;
    om_fft_seek(&cursor, pass, begin);
    const int64_t most = tiled->groups * kernels->lanes;
    for (int64_t line = begin; line < end; line += most) {
        const int64_t lines = om_min(end - line, most);
        /* This tile's output, and then the next one's input. The first tile only sets the pace. */
        const bool looks_ahead = tiled->looks_ahead && line > begin;
        if (looks_ahead) {
            om_fft_ahead_clear(&aids.ahead);
            if (!to.streams && pass->sides[FFT_FROM].buffer != pass->sides[FFT_TO].buffer)
                look_ahead(&aids.ahead, pass, buffers, FFT_TO, &cursor, lines);
        }
        const fft_tile tile = {scratch, &aids, tiled->pitch,
                               list_lines(&list, pass, &cursor, lines)};
        if (looks_ahead) {
            look_ahead(&aids.ahead, pass, buffers, FFT_FROM, &cursor,
                       om_min(end - line - lines, most));
            om_fft_ahead_start(&aids.ahead);
        }
        kernels->gather(&tile, &from);
        if (last.reals)
            kernels->gather(&tile, &last);
        kernels->transform(&tile, &tiled->recipe);
        kernels->scatter(&tile, &to);
        if (mirror.reals)
            kernels->scatter(&tile, &mirror);
    }
    if (to.streams)
        kernels->fence();
}
