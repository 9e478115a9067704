#include "transpose/blocks.h"

#include "core/arith.h"
#include "core/method.h"
#include "cpu/tuning.h"

enum {
    LEAST_BLOCK_BYTES = 32 << 10, /* blocks are not cut smaller than this to suit threads */
    LEAST_BLOCKS = 4,
    FEW_BLOCKS = 16,
    TINY_BYTES = OM_MAX_BLOCK_SIDE, /* a copy this small is one block */
    SLICE_BYTES = 8 << 10,          /* a slice's input and the staging buffer fit in L1 */
    MIN_READ_BYTES = 128,           /* of each input row in a block */
    MIN_MERGED_BYTES = 16 << 10,    /* a merge streams only a run that is this long */
    ROLLED_ROWS = 128,              /* at a time. Two cache lines of each are in use */
    NEAR_BYTES = 192,               /* how far ahead a tile prefetches its own rows */
    MIN_ALIGNED_BYTES = 256,        /* a shorter side would gain less than its extra edge costs */
};

/* The bytes of output that one matrix writes without a gap. */
static int64_t output_run(const om_matrix *m, const om_traits *copy) {
    if (m->y.count == 0 || m->y.axes[0].out != m->size)
        return 0;
    const int64_t row = m->size * m->y.length;
    return copy->joins_rows ? row * m->x.axes[0].length : row;
}

static om_store_mode store_mode(const om_schedule *schedule, const om_matrix *m,
                                om_store_mode wish) {
    const om_copy_method how = schedule->traits.method;
    if (wish == OM_STORE_CACHED || how == OM_BY_PATTERNS || how == OM_BY_STEPPED_RUNS ||
        how == OM_BY_PADDED_TILES || output_run(m, &schedule->traits) < 4 * OM_CACHE_LINE)
        return OM_STORE_CACHED;
    if (how == OM_BY_MERGES)
        return output_run(m, &schedule->traits) >= MIN_MERGED_BYTES ? OM_STORE_STREAMED
                                                                    : OM_STORE_CACHED;
    if (how == OM_BY_RUNS || m->size >= 2 * OM_CACHE_LINE)
        return OM_STORE_STREAMED;
    if ((how == OM_BY_TILES || m->size == OM_CACHE_LINE) && schedule->traits.aligns_alike &&
        wish == OM_STORE_STREAMED &&
        om_prefer_method("streamed", "staged",
                         schedule->traits.near_crowding <= OM_MOST_NEAR_CROWDING))
        return OM_STORE_STREAMED_IF_ALIGNED;
    return OM_STORE_STAGED;
}

/* The size of equal blocks of at most `target` elements, in whole cache lines if `target` is at
 * least one line. If they are few, their number is even, which divides better among threads. */
static int64_t even_block(int64_t length, int64_t target, int64_t size) {
    const int64_t line = OM_CACHE_LINE >> __builtin_ctzll((uint64_t)size | OM_CACHE_LINE);
    target = om_max(target, 1);
    if (length <= target)
        return length;
    const int64_t unit = target < line ? 1 : line;
    const int64_t wanted = om_round_up(om_ceil_div(length, target / unit * unit), 2);
    const int64_t block = om_round_up(om_ceil_div(length, wanted), unit);
    const int64_t count = om_ceil_div(length, block);
    return count % 2 && count < FEW_BLOCKS && block > 2 * unit ? block - unit : block;
}

/* Output rows are not cut if they are only a little longer than the tactic's runs. */
static int64_t block_height(const om_matrix *m, const om_tactic *tactic, int64_t elements,
                            bool stream) {
    const int64_t height = m->y.length, size = m->size;
    int64_t rows = om_max(om_max(tactic->run_bytes / size, elements / m->x.length), 8);
    if (stream) /* the staging buffer must hold a line of each input row, and a line more */
        rows = om_min(rows,
                      OM_STAGE_BYTES / om_min(OM_CACHE_LINE, m->x.length * size) - OM_CACHE_LINE);
    if (stream ? height * size <= OM_LONG_ROW_BYTES
               : 2 * height < 3 * rows && height * m->x.length > elements)
        rows = height;
    return even_block(height, om_min(rows, OM_MAX_BLOCK_SIDE), size);
}

static int64_t repeat_length(const om_pattern *pattern) {
    return pattern->period * pattern->periods;
}

static void cut_matrix(om_schedule *schedule, const om_choice *choice, const om_tactic *tactic) {
    const om_matrix *m = &choice->matrix;
    const om_copy_method how = choice->method;
    const int64_t size = m->size, width = m->x.length, height = m->y.length;
    const bool stream = schedule->mode != OM_STORE_CACHED;
    const int64_t share = om_max(schedule->traits.bytes / LEAST_BLOCKS, LEAST_BLOCK_BYTES);
    const int64_t elements = om_min(tactic->block_bytes, share) / size;
    om_side *x = &schedule->x, *y = &schedule->y;
    if (how == OM_BY_RUNS || how == OM_BY_STEPPED_RUNS) {
        y->block = even_block(height, elements, size);
    } else if (how == OM_BY_SPLITS) {
        y->block = even_block(height, (stream ? SLICE_BYTES / size : elements) / width, size);
    } else if (how == OM_BY_PATTERNS) {
        const int64_t repeat = repeat_length(&choice->pattern);
        y->block = om_min(height, om_round_up(om_max(elements / 8 / width, 4 * repeat), repeat));
    } else {
        y->block = how == OM_BY_MERGES
                       ? height
                       : block_height(m, tactic, elements, stream && !schedule->by.roll);
    }
    int64_t columns = elements / y->block;
    if (how == OM_BY_TILES || how == OM_BY_PADDED_TILES || how == OM_BY_ELEMENTS)
        columns = om_max(columns, MIN_READ_BYTES / size);
    if (how != OM_BY_MERGES)
        columns = om_min(columns, OM_MAX_BLOCK_SIDE);
    x->block = how == OM_BY_SPLITS ? width : even_block(width, columns, size);
}

/* Rows that are an odd number of cache lines apart use all the sets of a cache. */
static int64_t spread_pitch(int64_t row_bytes) {
    return om_round_up(row_bytes, OM_CACHE_LINE) | OM_CACHE_LINE;
}

/* Shrinks the block to fit the packing buffer, with room for the extra rows that staging reads. */
static void fit_packed_block(om_schedule *schedule, const om_matrix *m, const om_tactic *tactic) {
    const om_copy_method how = schedule->traits.method;
    const int64_t size = m->size, line = OM_CACHE_LINE / size;
    om_side *x = &schedule->x, *y = &schedule->y;
    if (how == OM_BY_SPLITS) {
        const int64_t pitch = schedule->pack_pitch = m->x.length * size;
        const int64_t rows = om_min(OM_PACK_ROOM / 2 / pitch, OM_MAX_BLOCK_SIDE);
        const om_copy_axis run = m->y.axes[0];
        y->block = even_block(m->y.length, rows, size);
        if (run.in != m->x.length * m->x.axes[0].in)
            return;
        if (m->y.count == 1) {
            schedule->block.joined_rows = OM_MAX_BLOCK_SIDE + OM_CACHE_LINE;
        } else if (run.length <= rows) {
            schedule->block.joined_rows = run.length;
            y->block = om_min(om_max(y->block / run.length, 1) * run.length, m->y.length);
        }
        return;
    }
    if (how == OM_BY_TILES) {
        const int64_t rows = om_min(om_max(tactic->run_bytes / size, line), OM_CACHE_LINE);
        y->block = m->y.length <= 2 * OM_CACHE_LINE && m->y.length < 2 * rows
                       ? m->y.length
                       : even_block(m->y.length, rows, size);
    }
    if (m->y.count == 1 && m->x.length * size <= 2 * OM_CACHE_LINE &&
        m->y.axes[0].in == m->x.length * m->x.axes[0].in) {
        /* Short rows that follow one another are packed as one. */
        x->block = m->x.length;
        schedule->pack_pitch = m->x.length * size;
        schedule->block.joined_rows = OM_MAX_PACKED_ROWS;
        return;
    }
    const bool is_staged = schedule->mode != OM_STORE_CACHED && y->block < m->y.length;
    const int64_t pitch = OM_PACK_ROOM / (y->block + (is_staged ? line : 0));
    const int64_t row_bytes = ((pitch - OM_CACHE_LINE) & -2 * OM_CACHE_LINE) + OM_CACHE_LINE;
    x->block = even_block(m->x.length, om_min(row_bytes / size, OM_MAX_BLOCK_SIDE), size);
    schedule->pack_pitch = spread_pitch(x->block * size);
}

/* Shapes the staging buffer. Its rows have room for one cache line more than the block's. Low
 * sweeps need long slices, so they take the whole block if it fits. */
static void choose_slices(om_schedule *schedule, const om_matrix *m, const om_tactic *tactic) {
    const int64_t line = om_ceil_div(OM_CACHE_LINE, m->size), block = schedule->y.block;
    schedule->pitch = block == m->y.length ? block * m->size
                                           : om_round_up((block + line) * m->size, OM_CACHE_LINE);
    int64_t slice = om_max(SLICE_BYTES / schedule->pitch / line, 1) * line;
    if (tactic->sweep_bytes && schedule->x.block * schedule->pitch <= OM_STAGE_BYTES)
        slice = om_max(slice, schedule->x.block);
    while (slice > 1 && slice * schedule->pitch > OM_STAGE_BYTES &&
           schedule->x.block * schedule->pitch > OM_STAGE_BYTES)
        slice /= 2;
    schedule->slice =
        schedule->traits.method == OM_BY_SPLITS ? m->x.length : om_min(slice, OM_MAX_BLOCK_SIDE);
    if (om_min(schedule->slice, schedule->x.block) * schedule->pitch > OM_STAGE_BYTES &&
        schedule->mode != OM_STORE_STREAMED)
        schedule->mode = OM_STORE_CACHED;
}

static om_prefetch choose_prefetch(const om_schedule *schedule, om_prefetch wish) {
    const om_traits *copy = &schedule->traits;
    if (copy->method == OM_BY_RUNS || copy->method == OM_BY_STEPPED_RUNS ||
        copy->in_step < copy->size || copy->in_step > om_max(copy->size, OM_CACHE_LINE))
        return OM_PREFETCH_NOTHING;
    const bool has_tiles = copy->method == OM_BY_TILES && !schedule->by.pack;
    return wish >= OM_PREFETCH_TILES && !has_tiles ? OM_PREFETCH_ROWS : wish;
}

static void choose_sweeps(om_schedule *schedule, const om_matrix *m, const om_tactic *tactic) {
    om_block *block = &schedule->block;
    const bool may_stream = schedule->mode == OM_STORE_STREAMED_IF_ALIGNED;
    const int64_t bytes = om_max(tactic->sweep_bytes, may_stream ? OM_CACHE_LINE : 0);
    const bool has_sweeps = schedule->traits.method == OM_BY_TILES && tactic->sweep_bytes &&
                            bytes < schedule->y.block * m->size;
    block->sweep = has_sweeps ? bytes / m->size : 2 * OM_MAX_BLOCK_SIDE;
    block->diagonal = tactic->diagonal && schedule->traits.method == OM_BY_TILES;
    block->prefetches_output =
        tactic->prefetches_output && schedule->mode == OM_STORE_CACHED &&
        (schedule->traits.method == OM_BY_TILES || schedule->traits.method == OM_BY_PADDED_TILES);
    block->lead = schedule->prefetch != OM_PREFETCH_NEAR ? 0
                  : block->diagonal                      ? OM_CACHE_LINE
                                                         : NEAR_BYTES;
    block->prefers_wide =
        (has_sweeps && bytes < OM_CACHE_LINE) ||
        (!schedule->by.pack && schedule->traits.in_crowding > om_get_tuning()->l1_ways);
    block->align_x = m->x.length * m->size >= MIN_ALIGNED_BYTES && !schedule->by.pack &&
                     om_rows_align_alike(m, false, OM_CACHE_LINE / 2);
    block->align_y = m->y.length * m->size >= MIN_ALIGNED_BYTES && schedule->traits.aligns_alike &&
                     schedule->mode == OM_STORE_CACHED;
}

void om_shape_blocks(om_schedule *schedule, const om_choice *choice, const om_tactic *tactic,
                     om_isa isa) {
    const om_matrix *m = &choice->matrix;
    const om_copy_method how = choice->method;
    om_side *x = &schedule->x, *y = &schedule->y;
    schedule->mode = store_mode(schedule, m, tactic->store);
    if (tactic->packs && (how == OM_BY_TILES || how == OM_BY_MERGES))
        schedule->by.pack = om_pack_kernel(m->size, isa);
    if (tactic->rolls && m->x.length * m->size >= OM_CACHE_LINE && how == OM_BY_TILES &&
        !schedule->by.pack && schedule->mode != OM_STORE_CACHED)
        schedule->by.roll = om_roll_kernel(m->size, isa);
    schedule->prefetch = choose_prefetch(schedule, tactic->prefetch);
    if (schedule->traits.bytes <= TINY_BYTES && how != OM_BY_PATTERNS) {
        x->block = m->x.length;
        y->block = m->y.length;
    } else {
        cut_matrix(schedule, choice, tactic);
    }
    schedule->pack_pitch = schedule->slice = schedule->pitch = 0;
    schedule->block.joined_rows = 1;
    if (schedule->by.pack)
        fit_packed_block(schedule, m, tactic);
    if (schedule->by.roll) {
        schedule->pitch = OM_ROLL_PITCH;
        schedule->slice = ROLLED_ROWS;
    } else if (schedule->mode != OM_STORE_CACHED) {
        choose_slices(schedule, m, tactic);
    }
    choose_sweeps(schedule, m, tactic);

    /* Moving the cuts onto cache lines must not leave slivers. */
    const int64_t line = om_ceil_div(OM_CACHE_LINE, m->size);
    x->cut_freely = true;
    x->least = schedule->by.roll ? line : om_min(line, x->block / 4);
    const int64_t joined = m->y.count > 1 ? schedule->block.joined_rows : 1;
    const int64_t unit = how == OM_BY_PATTERNS ? repeat_length(&choice->pattern) : joined;
    y->cut_freely = how != OM_BY_PATTERNS && unit == 1;
    y->least = y->cut_freely ? om_min(line, y->block / 4) : unit;
}
