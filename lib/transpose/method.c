#include "transpose/method.h"

#include "core/arith.h"
#include "core/dispatch.h"
#include "transpose/pattern.h"

OM_DISPATCH_TABLE(om_tile_kernels, om_transpose_tiles);
OM_DISPATCH_TABLE(om_narrow_kernels, om_transpose_splits);
OM_DISPATCH_TABLE(om_narrow_kernels, om_transpose_merges);
OM_DISPATCH_TABLE(om_pattern_kernels, om_transpose_patterns);
OM_DISPATCH_TABLE(om_move_kernels, om_transpose_moves);

enum {
    MIN_TILE_BYTES = 16,
    MIN_PATTERN_BYTES = 16 << 10, /* a smaller tensor does not repay working out a pattern */
};

static om_block_fn *narrow_kernel(const om_narrow_kernels *kernels, int64_t size,
                                  int64_t channels) {
    return channels <= OM_MAX_CHANNELS ? kernels->by_size[__builtin_ctzll(size)][channels] : NULL;
}

/* Picks a kernel that turns the matrix in registers, if one fits. */
static om_method choose_shuffles(om_schedule *schedule, om_matrix *m, om_isa isa) {
    const int64_t size = m->size, width = m->x.length, height = m->y.length;
    const om_copy_axis *x = m->x.axes, *y = m->y.axes;
    if (m->x.count == 0 || x->in != size || y->out != size || size > 16 || (size & (size - 1)))
        return OM_BY_ELEMENTS;
    const bool tiles_fit = om_min(width, height) * size >= MIN_TILE_BYTES;
    /* Narrow kernels follow one axis, so against tiles they need it to be long. */
    const int64_t long_axis = (tiles_fit ? 2 : 1) * om_transpose_tiles[isa]->vector_bytes / size;
    schedule->kernel = narrow_kernel(om_transpose_splits[isa], size, width);
    if (schedule->kernel && y->in == width * size && y->length >= long_axis) {
        om_shorten_side(m, &m->y);
        return OM_BY_SPLITS;
    }
    schedule->kernel = narrow_kernel(om_transpose_merges[isa], size, height);
    if (schedule->kernel && x->out == height * size && x->length >= long_axis) {
        om_shorten_side(m, &m->x);
        return OM_BY_MERGES;
    }
    schedule->kernel = om_transpose_tiles[isa]->transpose[__builtin_ctzll(size)];
    return tiles_fit ? OM_BY_TILES : OM_BY_ELEMENTS;
}

/* Takes a pattern if it needs fewer steps than the `rival` method would. */
static bool choose_pattern(om_schedule *schedule, om_matrix *m, const om_copy_layout *layout,
                           om_isa isa, om_method rival) {
    const om_pattern_kernels *kernels = om_transpose_patterns[isa];
    const int budget = rival == OM_BY_TILES ? 8 : (int)(3 * OM_CACHE_LINE / 4 / m->size);
    if (!kernels->gather || schedule->bytes < MIN_PATTERN_BYTES || m->y.count == 0 ||
        m->y.axes[0].out != m->size)
        return false;
    for (int64_t row_bytes = 1024; row_bytes >= OM_CACHE_LINE; row_bytes /= 4) {
        om_matrix candidate;
        om_find_matrix(&candidate, layout, row_bytes);
        if (om_find_pattern(&schedule->pattern, &candidate, kernels->vector_bytes, budget)) {
            *m = candidate;
            schedule->kernel = kernels->gather;
            return true;
        }
    }
    return false;
}

om_method om_choose_method(om_schedule *schedule, om_matrix *m, const om_copy_layout *layout,
                           om_isa isa) {
    schedule->moves = om_transpose_moves[isa];
    om_find_matrix(m, layout, 0);
    if (m->y.count == 1 && m->y.axes[0].in == m->size && m->y.axes[0].out == m->size) {
        schedule->kernel = schedule->moves->runs;
        return OM_BY_RUNS;
    }
    const om_method how = choose_shuffles(schedule, m, isa);
    const bool small_tiles =
        how == OM_BY_TILES && om_max(m->x.length, m->y.length) * m->size < OM_CACHE_LINE;
    if ((how == OM_BY_ELEMENTS || small_tiles) && choose_pattern(schedule, m, layout, isa, how))
        return OM_BY_PATTERNS;
    if (how == OM_BY_ELEMENTS) {
        schedule->kernel = schedule->moves->elements;
        if (m->y.length * m->size < OM_CACHE_LINE)
            om_find_matrix(m, layout, 4 * OM_CACHE_LINE);
    }
    return how;
}
