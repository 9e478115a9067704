#include "transpose/method.h"

#include "core/arith.h"
#include "core/dispatch.h"
#include "core/method.h"
#include "cpu/tuning.h"
#include "transpose/pattern.h"

OM_DISPATCH_TABLE(om_tile_kernels, om_transpose_tiles);
OM_DISPATCH_TABLE(om_narrow_kernels, om_transpose_splits);
OM_DISPATCH_TABLE(om_narrow_kernels, om_transpose_merges);
OM_DISPATCH_TABLE(om_pattern_kernels, om_transpose_patterns);
OM_DISPATCH_TABLE(om_gather_kernels, om_transpose_gathers);
OM_DISPATCH_TABLE(om_move_kernels, om_transpose_moves);

enum {
    MIN_TILE_BYTES = 16,
    MAX_PACKED_STEP = 16,
    /* On a smaller tensor, finding a pattern costs more than it saves. */
    MIN_PATTERN_BYTES = 16 << 10,
    MIN_PADDED_SIDE = 20,
    LONG_RUN_BYTES = 256,
};

const char *const *om_copy_method_names(om_copy_method method, bool packed) {
#define MODES(name)                                                                 \
    {                                                                               \
        [OM_STORE_CACHED] = name "+cached", [OM_STORE_STREAMED] = name "+streamed", \
        [OM_STORE_STAGED] = name "+staged"                                          \
    }
#define NAMES(name) \
    { MODES(name), MODES(name "+packed") }
    static const char *const names[][2][OM_STORE_STAGED + 1] = {
        [OM_BY_RUNS] = NAMES("runs"),
        [OM_BY_STEPPED_RUNS] = NAMES("stepped-runs"),
        [OM_BY_SPLITS] = NAMES("splits"),
        [OM_BY_MERGES] = NAMES("merges"),
        [OM_BY_TILES] = NAMES("tiles"),
        [OM_BY_PATTERNS] = NAMES("patterns"),
        [OM_BY_PADDED_TILES] = NAMES("padded-tiles"),
        [OM_BY_ELEMENTS] = NAMES("elements"),
    };
    return names[method][packed];
}

static om_block_fn *narrow_kernel(const om_narrow_kernels *kernels, int64_t size,
                                  int64_t channels) {
    return channels <= OM_MAX_CHANNELS ? kernels->by_size[__builtin_ctzll(size)][channels] : NULL;
}

static bool is_plain_size(int64_t size) {
    return size <= 16 && (size & (size - 1)) == 0;
}

static bool is_small_size(int64_t size) {
    return size <= 4 && is_plain_size(size);
}

om_pack_fn *om_pack_kernel(int64_t size, om_isa isa) {
    return om_transpose_gathers[isa]->pack[__builtin_ctzll(size)];
}

om_roll_fn *om_roll_kernel(int64_t size, om_isa isa) {
    return om_transpose_tiles[isa]->roll[__builtin_ctzll(size)];
}

/* Elements of 16 bytes need no shuffle, and plain moves write short rows in order. That beats tiles
 * narrower than a cache line, provided that the input's lines stay in L1 until they are used up. */
static bool plain_moves_win(const om_matrix *m, const om_copy_layout *layout, om_isa isa) {
    const int sets = om_get_tuning()->l1_sets, ways = om_get_tuning()->l1_ways;
    return isa != OM_ISA_AVX512 && m->y.length <= sets &&
           2 * om_copy_bytes(layout) <= om_stream_threshold(OM_STREAM_TRANSPOSE) &&
           m->x.axes[0].out == m->y.length * m->size && om_crowding(&m->y, false, sets) <= ways;
}

/* Picks a kernel that transposes the matrix in registers, if one fits. */
static om_copy_method choose_shuffles(om_choice *choice, om_isa isa, bool other) {
    om_matrix *m = &choice->matrix;
    const int64_t size = m->size, width = m->x.length, height = m->y.length;
    const om_copy_axis *x = m->x.axes, *y = m->y.axes;
    if (m->x.count == 0 || x->in != size || y->out != size || !is_plain_size(size))
        return OM_BY_ELEMENTS;
    const bool tiles_fit = om_min(width, height) * size >= MIN_TILE_BYTES;
    /* Splits and merges follow a single axis, which must be two vectors long to beat tiles. */
    const int64_t lanes = om_transpose_tiles[isa]->vector_bytes / size;
    choice->by.kernel = narrow_kernel(om_transpose_splits[isa], size, width);
    if (choice->by.kernel && y->in == width * size && y->length >= lanes &&
        (!tiles_fit || om_prefer_method("splits", "tiles", (y->length >= 2 * lanes) != other))) {
        om_shorten_side(m, &m->y);
        return OM_BY_SPLITS;
    }
    choice->by.kernel = narrow_kernel(om_transpose_merges[isa], size, height);
    if (choice->by.kernel && x->out == height * size && x->length >= lanes &&
        (!tiles_fit || om_prefer_method("merges", "tiles", (x->length >= 2 * lanes) != other))) {
        om_shorten_side(m, &m->x);
        return OM_BY_MERGES;
    }
    choice->by.kernel = om_transpose_tiles[isa]->transpose[__builtin_ctzll(size)];
    return tiles_fit ? OM_BY_TILES : OM_BY_ELEMENTS;
}

/* The last rows and columns of a block are moved singly, so they must be a small part of it. */
static bool choose_padded_tiles(om_choice *choice, om_isa isa) {
    const om_matrix *m = &choice->matrix;
    if (m->size > 8 || is_plain_size(m->size) || m->x.count == 0 || m->x.axes[0].in != m->size ||
        m->y.axes[0].out != m->size || om_min(m->x.length, m->y.length) < MIN_PADDED_SIDE)
        return false;
    choice->by.kernel = om_transpose_tiles[isa]->padded[m->size < 4 ? 2 : 3];
    return choice->by.kernel != NULL;
}

/* Whether the output's rows are long, and are the input's with the gaps closed. */
static bool has_stepped_runs(const om_matrix *m) {
    const om_copy_axis *y = m->y.axes;
    return m->y.count > 0 && is_small_size(m->size) && y->out == m->size && y->in > m->size &&
           y->length * m->size >= OM_CACHE_LINE &&
           (m->x.count == 0 || y->in < om_abs(m->x.axes[0].in));
}

/* Splits, merges and tiles can take input with gaps if it is first packed into a buffer. That is
 * worth doing for small elements. Very short rows are packed only if they join up. */
static om_copy_method choose_packed_shuffles(om_choice *choice, const om_copy_layout *layout,
                                             om_isa isa) {
    om_matrix *m = &choice->matrix;
    const int64_t size = m->size, width = m->x.length, height = m->y.length;
    const om_copy_axis *x = m->x.axes, *y = m->y.axes;
    if (om_copy_bytes(layout) < MIN_PATTERN_BYTES || !is_small_size(size) || m->x.count == 0 ||
        om_abs(x->in) > om_min(MAX_PACKED_STEP, om_abs(y->in)) || y->out != size ||
        (width < 4 && y->in != width * x->in))
        return OM_BY_ELEMENTS;
    om_block_fn *split = narrow_kernel(om_transpose_splits[isa], size, width);
    om_block_fn *merge = narrow_kernel(om_transpose_merges[isa], size, height);
    om_copy_method how = OM_BY_TILES;
    if (split && height * size >= om_transpose_tiles[isa]->vector_bytes) {
        how = OM_BY_SPLITS;
        choice->by.kernel = split;
    } else if (merge && x->out == height * size && x->length * size >= OM_CACHE_LINE) {
        how = OM_BY_MERGES;
        choice->by.kernel = merge;
        om_shorten_side(m, &m->x);
    } else if (om_min(width, height) * size >= MIN_TILE_BYTES) {
        choice->by.kernel = om_transpose_tiles[isa]->transpose[__builtin_ctzll(size)];
    } else {
        return OM_BY_ELEMENTS;
    }
    choice->by.pack = om_pack_kernel(size, isa);
    return how;
}

/* Splits follow one long run of pixels, and packing can join short runs into that. It pays if each
 * of them is a few moves, and would otherwise be too short to be worth a call. */
static bool choose_joined_splits(om_choice *choice, const om_copy_layout *layout, om_isa isa,
                                 bool is_wanted) {
    const om_matrix *m = &choice->matrix;
    const om_copy_axis *x = m->x.axes, *y = m->y.axes;
    if (om_copy_bytes(layout) < MIN_PATTERN_BYTES || !is_small_size(m->size) || m->y.count < 2 ||
        m->x.count == 0 || x->in != m->size || y->out != m->size)
        return false;
    om_block_fn *split = narrow_kernel(om_transpose_splits[isa], m->size, m->x.length);
    const int64_t pixel_bytes = m->x.length * m->size;
    const bool has_short_runs = y->in == pixel_bytes && y->length * pixel_bytes >= 32 &&
                                y->length * m->size < 2 * om_transpose_tiles[isa]->vector_bytes &&
                                pixel_bytes < MIN_TILE_BYTES && !om_method_forced("patterns");
    if (!split || !(is_wanted || has_short_runs))
        return false;
    choice->by.pack = om_pack_kernel(m->size, isa);
    choice->by.kernel = split;
    return true;
}

/* Takes a pattern if it needs fewer loads per cache line of output than the `rival` method. */
static bool choose_pattern(om_choice *choice, const om_copy_layout *layout, om_isa isa,
                           om_copy_method rival) {
    om_matrix *m = &choice->matrix;
    const om_pattern_kernels *kernels = om_transpose_patterns[isa];
    const int budget = rival == OM_BY_TILES ? 8 : (int)(3 * OM_CACHE_LINE / 4 / m->size);
    if (!kernels->gather || om_copy_bytes(layout) < MIN_PATTERN_BYTES || m->y.count == 0 ||
        m->y.axes[0].out != m->size)
        return false;
    for (int64_t row_bytes = 1024; row_bytes >= OM_CACHE_LINE; row_bytes /= 4) {
        om_matrix candidate;
        om_find_matrix(&candidate, layout, row_bytes);
        if (om_find_pattern(&choice->pattern, &candidate, kernels->vector_bytes, budget)) {
            *m = candidate;
            choice->by.kernel = kernels->gather;
            return true;
        }
    }
    return false;
}

/* Plain moves serve any layout. Short output rows are joined, to outweigh the loop around them. */
static om_copy_method choose_elements(om_choice *choice, const om_copy_layout *layout) {
    om_matrix *m = &choice->matrix;
    choice->by.kernel = choice->by.moves->elements;
    if (m->y.length * m->size < OM_CACHE_LINE)
        om_find_matrix(m, layout, LONG_RUN_BYTES);
    return OM_BY_ELEMENTS;
}

static om_copy_method choose_kernel(om_choice *choice, const om_copy_layout *layout, om_isa isa,
                                    const om_tactic *tactic) {
    om_matrix *m = &choice->matrix;
    const bool other = tactic->other_kernel;
    if (om_method_forced("elements"))
        return choose_elements(choice, layout);
    if (m->y.count == 1 && m->y.axes[0].in == m->size && m->y.axes[0].out == m->size) {
        choice->by.kernel = other ? choice->by.moves->runs_in_lines : choice->by.moves->runs;
        return OM_BY_RUNS;
    }
    if (has_stepped_runs(m)) {
        /* Side y keeps one axis, so side x is chosen again from all the others. */
        om_find_matrix(m, layout, 1);
        choice->by.kernel = om_transpose_gathers[isa]->runs[__builtin_ctzll(m->size)];
        return OM_BY_STEPPED_RUNS;
    }
    if (!other && choose_joined_splits(choice, layout, isa, tactic->packs))
        return OM_BY_SPLITS;
    if (!other && choose_padded_tiles(choice, isa))
        return OM_BY_PADDED_TILES;
    om_copy_method how = choose_shuffles(choice, isa, other);
    /* A pattern would need a window on each of the many rows that one vector of output spans. */
    if (how == OM_BY_ELEMENTS && !other && !om_method_forced("patterns") &&
        m->y.length * m->size >= MIN_TILE_BYTES && m->x.length * m->size >= 2 * OM_CACHE_LINE)
        how = choose_packed_shuffles(choice, layout, isa);
    const bool small_tiles =
        how == OM_BY_TILES && om_max(m->x.length, m->y.length) * m->size < OM_CACHE_LINE;
    const bool tries_pattern = how == OM_BY_ELEMENTS
                                   ? !other && !tactic->packs
                                   : om_prefer_method("patterns", "tiles", small_tiles && !other);
    if (tries_pattern && choose_pattern(choice, layout, isa, how))
        return OM_BY_PATTERNS;
    if (how == OM_BY_TILES && m->size == 16 &&
        om_prefer_method("elements", "tiles", plain_moves_win(m, layout, isa) != other))
        return choose_elements(choice, layout);
    if (how == OM_BY_ELEMENTS)
        how = choose_packed_shuffles(choice, layout, isa);
    return how == OM_BY_ELEMENTS ? choose_elements(choice, layout) : how;
}

void om_choose_copy_method(om_choice *choice, const om_copy_layout *layout, om_isa isa,
                           const om_tactic *tactic) {
    choice->by = (om_movers){.moves = om_transpose_moves[isa]};
    om_find_matrix(&choice->matrix, layout, tactic->longer_runs ? LONG_RUN_BYTES : 0);
    choice->method = choose_kernel(choice, layout, isa, tactic);
}
