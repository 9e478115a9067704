/* A pass with a line in each lane: gather a tile, transform it, scatter it. Any lines can share a
 * group, and no line's result depends on which do. */
#include <math.h>

#include "core/arith.h"
#include "core/system.h"
#include "fft/cost.h"
#include "fft/pass.h"

enum {
    MAX_GROUP_BYTES = 8 << 20,
    /* Memory serves rows of a tile well from this width, and best from the larger. */
    NARROW_ROW_BYTES = 256,
    WIDE_ROW_BYTES = 1024,
};

typedef struct fft_tiled {
    const fft_kernels *kernels;
    fft_recipe recipe;
    const uint32_t *in_slots, *out_slots;
    int64_t pitch;
    int groups;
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
    if (pass->length * om_fft_bundle_bytes(builder->kernels) > MAX_GROUP_BYTES)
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

static int groups_in_tile(const fft_pass *pass, int64_t pitch, int64_t bundle_bytes) {
    const om_caches *caches = om_cache_sizes();
    const int64_t group_bytes = pitch * bundle_bytes;
    int64_t groups = caches->l1 / 2 / group_bytes;
    if (pass->far && (has_columns(pass, FFT_FROM) || has_columns(pass, FFT_TO))) {
        groups =
            om_max(groups, om_min(caches->l2 / 2 / group_bytes, WIDE_ROW_BYTES / bundle_bytes));
        groups =
            om_max(groups, om_min(NARROW_ROW_BYTES / bundle_bytes, MAX_GROUP_BYTES / group_bytes));
    }
    return (int)om_max(
        1, om_min(groups, om_min(FFT_MAX_GROUPS, om_ceil_div(pass->lines, pass->unit))));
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
    pass->scratch_bytes =
        (tiled->groups * tiled->pitch + tiled->recipe.chain->spare) * bundle_bytes;
    return true;
}

typedef int64_t line_starts[FFT_SIDES][FFT_MAX_GROUPS * FFT_MAX_LANES];

static void list_starts(line_starts starts, const fft_pass *pass, fft_cursor *cursor, int64_t lines,
                        int64_t padded) {
    const int sides = pass->form == FFT_TO_REAL ? FFT_SIDES : FFT_LAST;
    const fft_dim inner = pass->batch[pass->rank - 1];
    for (int64_t done = 0; done < lines;) {
        const int64_t run = om_min(lines - done, inner.count - cursor->index[pass->rank - 1]);
        for (int side = 0; side < sides; side++) {
            int64_t *list = starts[side] + done;
            for (int64_t i = 0, start = cursor->starts[side]; i < run; i++)
                list[i] = start + i * inner.strides[side];
            for (int64_t i = run; done + run == lines && done + i < padded; i++)
                list[i] = list[run - 1];
        }
        om_fft_advance(cursor, pass, run);
        done += run;
    }
}

static fft_port port_of(const fft_pass *pass, char *const buffers[FFT_BUFFERS], line_starts starts,
                        int side, const uint32_t *slots) {
    const fft_side *own = &pass->sides[side];
    return (fft_port){buffers[own->buffer], starts[side], own->step, own->imag,
                      own->reals,           slots,        {1, 1},    pass->far};
}

void om_fft_tiled_run(const fft_pass *pass, char *const buffers[FFT_BUFFERS], int64_t begin,
                      int64_t end, char *scratch) {
    const fft_tiled *tiled = pass->tiled;
    const fft_kernels *kernels = tiled->kernels;
    line_starts starts;
    const fft_port from = port_of(pass, buffers, starts, FFT_FROM, tiled->in_slots);
    const fft_port last = port_of(pass, buffers, starts, FFT_LAST, tiled->in_slots + from.reals);
    fft_port to = port_of(pass, buffers, starts, FFT_TO, tiled->out_slots), mirror = {0};
    to.scales[0] = to.scales[1] = pass->scale;
    if (pass->form == FFT_FROM_REAL) {
        to.scales[0] = pass->scale / 2;
        to.scales[1] = pass->inverse ? -to.scales[0] : to.scales[0];
        const int64_t bins = pass->length / 2 + 1;
        if (to.reals > 2 * bins) {
            mirror = to;
            mirror.data = (char *)to.data + bins * to.step * kernels->real_bytes;
            mirror.slots += 2 * bins;
            mirror.reals -= 2 * bins;
            mirror.scales[1] *= -1;
            to.reals = 2 * bins;
        }
    }
    fft_tile tile = {scratch, scratch + tiled->groups * tiled->pitch * om_fft_bundle_bytes(kernels),
                     tiled->pitch, 0};
    fft_cursor cursor;
    om_fft_seek(&cursor, pass, begin);
    while (begin < end) {
        const int64_t lines = om_min(end - begin, tiled->groups * kernels->lanes);
        tile.groups = (int)om_ceil_div(lines, kernels->lanes);
        list_starts(starts, pass, &cursor, lines, tile.groups * kernels->lanes);
        kernels->gather(&tile, &from);
        if (last.reals)
            kernels->gather(&tile, &last);
        kernels->transform(&tile, &tiled->recipe);
        kernels->scatter(&tile, &to);
        if (mirror.reals)
            kernels->scatter(&tile, &mirror);
        begin += lines;
    }
}
