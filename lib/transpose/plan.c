/* Plans a copy for the CPU: how to store, how to cut it into blocks, and in what order to visit
 * them. */
#include "transpose/plan.h"

#include <string.h>

#include "core/arith.h"
#include "core/assert.h"
#include "core/method.h"
#include "cpu/tuning.h"
#include "transpose/method.h"

enum {
    BLOCK_BYTES = 48 << 10, /* the input of this block and of the next fit in L2 */
    SLICE_BYTES = 8 << 10,  /* a slice's input and the staging buffer fit in L1 */
    BATCH_BYTES = 16 << 10, /* small matrices that go to a kernel together fit in L1 */
    MIN_READ_BYTES = 256,   /* of each input row in a block */
    MAX_STREAMED_BLOCK_BYTES = 128 << 10,
    PACK_BYTES = 16 << 10,
    MAX_SPREAD_ROWS = 64, /* the most rows that are packed only to spread them over L1's sets */
    MAX_L1_SETS = 256,
};

/* Of a side's first `count` rows, the largest number that start in the same set of L1. */
static int crowding(const om_axis_group *side, bool is_x, int64_t count) {
    const int last_set = om_get_tuning()->l1_sets - 1;
    OM_ASSERT(last_set < MAX_L1_SETS);
    uint16_t in_set[MAX_L1_SETS];
    memset(in_set, 0, (size_t)(last_set + 1) * sizeof *in_set);
    int most = 0;
    for (int64_t row = 0; row < om_min(count, side->length); row++) {
        int64_t offset = 0, rest = row;
        for (int k = 0; rest > 0; rest /= side->axes[k++].length)
            offset += rest % side->axes[k].length * (is_x ? side->axes[k].out : side->axes[k].in);
        most = (int)om_max(most, ++in_set[om_abs(offset) / OM_CACHE_LINE & last_set]);
    }
    return most;
}

static bool rows_align_alike(const om_matrix *m) {
    int64_t strides = 0;
    for (int k = 0; k < m->x.count; k++)
        strides |= m->x.axes[k].out;
    for (int k = 0; k < m->loops.count; k++)
        strides |= m->loops.axes[k].out;
    return strides % OM_CACHE_LINE == 0;
}

/* The bytes of output that one matrix writes without a gap. */
static int64_t output_run(const om_matrix *m) {
    if (m->y.count == 0 || m->y.axes[0].out != m->size)
        return 0;
    const int64_t row = m->size * m->y.length;
    return m->x.count > 0 && m->x.axes[0].out == row ? row * m->x.axes[0].length : row;
}

static om_store_mode streaming_mode(const om_schedule *schedule, const om_matrix *m,
                                    om_copy_method how) {
    if (how == OM_BY_PATTERNS || how == OM_BY_STEPPED_RUNS || output_run(m) < 4 * OM_CACHE_LINE)
        return OM_STORE_CACHED;
    if (how == OM_BY_MERGES)
        return output_run(m) >= BATCH_BYTES ? OM_STORE_STREAMED : OM_STORE_CACHED;
    if (how == OM_BY_RUNS || m->size >= 2 * OM_CACHE_LINE)
        return OM_STORE_STREAMED;
    /* Streaming stores that follow one another into the same set run at half speed. */
    if ((how == OM_BY_TILES || m->size == OM_CACHE_LINE) && schedule->rows_align_alike &&
        om_prefer_method("streamed", "staged", crowding(&m->x, true, 16) <= 2))
        return OM_STORE_STREAMED_IF_ALIGNED;
    return OM_STORE_STAGED;
}

/* Elements of 16 bytes need no shuffle, and plain moves write short rows in order. That beats tiles
 * narrower than a cache line, provided that the input's lines stay in L1 until they are used up. */
static bool plain_moves_win(const om_matrix *m, om_isa isa) {
    const int sets = om_get_tuning()->l1_sets, ways = om_get_tuning()->l1_ways;
    return m->size == 16 && isa != OM_ISA_AVX512 && m->y.length <= sets &&
           m->x.axes[0].out == m->y.length * m->size && crowding(&m->y, false, sets) <= ways;
}

/* The size of equal blocks of at most `target` elements, in whole cache lines if `target` is at
 * least one line. The number of blocks is even, which divides better among threads. */
static int64_t even_block(int64_t length, int64_t target, int64_t size) {
    const int64_t line = OM_CACHE_LINE >> __builtin_ctzll((uint64_t)size | OM_CACHE_LINE);
    target = om_max(target, 1);
    if (length <= target || target < line)
        return om_min(length, target);
    const int64_t count = om_round_up(om_ceil_div(length, target / line * line), 2);
    return om_round_up(om_ceil_div(length, count), line);
}

/* Few rows at a time suit the hardware's prefetchers; streaming wants longer runs of output. */
static int64_t block_height(const om_matrix *m, bool stream) {
    const int64_t height = m->y.length;
    const int64_t usual =
        stream ? om_max(768, BATCH_BYTES / m->x.length) : om_max(256, BLOCK_BYTES / m->x.length);
    int64_t rows = om_max(usual / m->size, stream ? 16 : 8);
    if (stream) /* the staging buffer, with one input line's worth of rows, must fit in L1 */
        rows = om_min(rows, 3 * SLICE_BYTES / om_min(OM_CACHE_LINE, m->x.length * m->size));
    if (height * m->size <= (stream ? OM_LONG_ROW_BYTES : 512))
        rows = height;
    return even_block(height, om_min(rows, OM_MAX_BLOCK_SIDE), m->size);
}

static int64_t repeat_length(const om_pattern *pattern) {
    return pattern->period * pattern->periods;
}

static void choose_blocks(om_schedule *schedule, const om_matrix *m, om_copy_method how) {
    const int64_t size = m->size, width = m->x.length, height = m->y.length;
    const bool stream = schedule->mode != OM_STORE_CACHED;
    /* Blocks that come from memory gain from longer rows, as far as L2 allows. */
    const int64_t streamed = om_min(om_cache_sizes()->l2 / 4, MAX_STREAMED_BLOCK_BYTES);
    const int64_t elements = om_max(BLOCK_BYTES, stream ? streamed : 0) / size;
    om_side *x = &schedule->x, *y = &schedule->y;
    x->cut_freely = true;
    y->cut_freely = how != OM_BY_PATTERNS;
    if (how == OM_BY_RUNS || how == OM_BY_STEPPED_RUNS) {
        y->block = om_min(height, elements);
    } else if (how == OM_BY_SPLITS) {
        y->block = even_block(height, (stream ? SLICE_BYTES / size : elements) / width, size);
    } else if (how == OM_BY_PATTERNS) {
        const int64_t repeat = repeat_length(&schedule->pattern);
        y->block = om_min(height, om_round_up(om_max(elements / 4 / width, 4 * repeat), repeat));
    } else {
        y->block = block_height(m, stream);
    }
    int64_t columns = elements / y->block;
    if (how == OM_BY_TILES || how == OM_BY_ELEMENTS)
        columns = om_max(columns, MIN_READ_BYTES / size);
    if (how != OM_BY_MERGES)
        columns = om_min(columns, OM_MAX_BLOCK_SIDE);
    x->block = how == OM_BY_SPLITS ? width : even_block(width, columns, size);
}

/* Sets the shortest block that moving the cuts onto cache lines may produce. */
static void limit_slivers(om_schedule *schedule, om_copy_method how) {
    om_side *x = &schedule->x, *y = &schedule->y;
    const int64_t line = om_ceil_div(OM_CACHE_LINE, schedule->size);
    x->least = om_min(line, x->block / 4);
    y->least =
        how == OM_BY_PATTERNS ? repeat_length(&schedule->pattern) : om_min(line, y->block / 4);
}

/* Rows that are an odd number of cache lines apart use all the sets of a cache. */
static int64_t spread_pitch(int64_t row_bytes) {
    return om_round_up(row_bytes, OM_CACHE_LINE) | OM_CACHE_LINE;
}

/* Shrinks the block to fit the packing buffer, with room for the extra rows that staging reads. */
static void fit_packed_block(om_schedule *schedule, const om_matrix *m, om_copy_method how) {
    om_side *x = &schedule->x, *y = &schedule->y;
    const int64_t size = m->size, extra = OM_CACHE_LINE / size;
    if (how == OM_BY_SPLITS) {
        schedule->pack_pitch = m->x.length * size;
    } else {
        x->block = even_block(m->x.length, om_min(2 * OM_CACHE_LINE, MIN_READ_BYTES / size), size);
        schedule->pack_pitch = spread_pitch(x->block * size);
    }
    const int64_t rows = om_min(OM_PACK_ROOM / schedule->pack_pitch - extra, OM_MAX_PACKED_ROWS);
    y->block = even_block(m->y.length, rows, size);
}

/* Input rows that fall into a few cache sets evict each other before their lines are used up. One
 * cure is to visit the tiles along the input's rows (`across`). Merges and tiles of bytes read too
 * many rows at once for that to help, so their rows are first packed into a buffer, if they are
 * few. */
static void choose_reading(om_schedule *schedule, const om_matrix *m, om_copy_method how,
                           om_isa isa) {
    schedule->across = false;
    schedule->pack_pitch = 0;
    if (schedule->pack) {
        fit_packed_block(schedule, m, how);
        return;
    }
    if ((how != OM_BY_TILES && how != OM_BY_MERGES) || schedule->bytes <= BATCH_BYTES)
        return;
    const int sets = om_get_tuning()->l1_sets, ways = om_get_tuning()->l1_ways;
    const int in = crowding(&m->y, false, sets);
    if (in > ways && (how == OM_BY_MERGES || m->size == 1) && m->y.length <= MAX_SPREAD_ROWS) {
        const int64_t columns = om_min(schedule->x.block, PACK_BYTES / m->y.length / m->size);
        schedule->x.block = even_block(m->x.length, columns, m->size);
        schedule->pack = om_pack_kernel(m->size, isa);
        schedule->pack_pitch = spread_pitch(schedule->x.block * m->size);
        return;
    }
    const int out = crowding(&m->x, true, sets);
    /* Going across a narrow matrix reads the input in the order of its addresses. */
    const bool narrow = m->x.length * m->size <= MIN_READ_BYTES && out <= ways / 2;
    const bool tight = schedule->mode == OM_STORE_CACHED && in > ways / 2 && in >= out &&
                       schedule->rows_align_alike;
    /* Going across scatters the streaming stores, so it then needs worse crowding to be worth it.
     */
    const int limit = schedule->mode == OM_STORE_STREAMED_IF_ALIGNED ? 2 * ways : ways;
    schedule->across = narrow || tight || in > limit;
}

/* Shapes the staging buffer. Its rows have room for one cache line more than the block's. */
static void choose_slices(om_schedule *schedule, const om_matrix *m, om_copy_method how) {
    const int64_t line = om_ceil_div(OM_CACHE_LINE, m->size), block = schedule->y.block;
    schedule->pitch = block == m->y.length ? block * m->size
                                           : om_round_up((block + line) * m->size, OM_CACHE_LINE);
    int64_t slice = om_max(SLICE_BYTES / schedule->pitch / line, 1) * line;
    while (slice > 1 && slice * schedule->pitch > OM_STAGE_BYTES)
        slice /= 2;
    schedule->slice = how == OM_BY_SPLITS ? m->x.length : om_min(slice, OM_MAX_BLOCK_SIDE);
    if (schedule->mode != OM_STORE_STREAMED && schedule->slice * schedule->pitch > OM_STAGE_BYTES)
        schedule->mode = OM_STORE_CACHED;
}

/* Fills in a side from its axes. Side x lists the output's rows, and side y the input's. */
static void describe_side(om_side *side, const om_axis_group *group, bool is_x) {
    const int64_t extra_rows = om_min(side->block, OM_MAX_BLOCK_SIDE) + OM_CACHE_LINE;
    side->length = group->length;
    side->step = group->count == 0 ? 0 : is_x ? group->axes[0].in : group->axes[0].out;
    side->period = 1;
    side->stride = side->rows[0] = 0;
    int64_t listed = 1;
    for (int k = 0; k < group->count; k++) {
        const om_copy_axis axis = group->axes[k];
        const int64_t period = listed, stride = is_x ? axis.out : axis.in;
        listed *= axis.length;
        if (k == group->count - 1)
            listed = om_min(listed, period + extra_rows);
        for (int64_t p = period; p < listed; p++)
            side->rows[p] = side->rows[p - period] + stride;
        side->period = period;
        side->stride = stride;
    }
}

/* Loops that move least in memory go innermost. Streamed output has no locality to keep. */
static int64_t loop_distance(om_copy_axis loop, om_store_mode mode) {
    return mode == OM_STORE_CACHED ? om_min(om_abs(loop.in), om_abs(loop.out)) : om_abs(loop.in);
}

/* If one matrix is too little work for a kernel call, gives the kernel several iterations of the
 * loop with the smallest stride. */
static void choose_batch(om_schedule *schedule, om_matrix *m) {
    const int64_t bytes = m->x.length * m->y.length * m->size;
    schedule->batch = (om_copy_axis){1, 0, 0};
    schedule->copies = 1;
    if (m->loops.count == 0 || 2 * bytes > BATCH_BYTES)
        return;
    om_copy_axis *nearest = m->loops.axes;
    for (int k = 1; k < m->loops.count; k++)
        if (loop_distance(m->loops.axes[k], schedule->mode) <
            loop_distance(*nearest, schedule->mode))
            nearest = &m->loops.axes[k];
    schedule->batch = *nearest;
    schedule->copies = om_min(BATCH_BYTES / bytes, nearest->length);
    *nearest = m->loops.axes[--m->loops.count];
}

static void order_loops(om_schedule *schedule, const om_matrix *m) {
    const om_side *x = &schedule->x, *y = &schedule->y;
    const om_copy_axis batch = schedule->batch;
    const int64_t copies = schedule->copies;
    /* The sides' strides serve only to order the loops. Their offsets come from their tables. */
    om_copy_axis loops[OM_MAX_LOOPS] = {
        {0, x->block * x->step, om_ceil_div(x->block, x->period) * x->stride},
        {0, om_ceil_div(y->block, y->period) * y->stride, y->block * y->step},
        {om_ceil_div(batch.length, copies), copies * batch.in, copies * batch.out}};
    int *const places[] = {&schedule->x_loop, &schedule->y_loop, &schedule->batch_loop};
    const int count = 3 + m->loops.count;
    int64_t distances[OM_MAX_LOOPS];
    for (int k = 0; k < count; k++) {
        if (k >= 3)
            loops[k] = m->loops.axes[k - 3];
        distances[k] = loop_distance(loops[k], schedule->mode);
    }
    for (int k = 0; k < count; k++) {
        int place = 0;
        for (int other = 0; other < count; other++)
            place += distances[other] < distances[k] + (other < k);
        schedule->loops[place] = k < 2 ? (om_copy_axis){0} : loops[k];
        if (k < 3)
            *places[k] = place;
    }
    schedule->loop_count = count;
}

/* Input with gaps takes more of the cache than its size, so it may need prefetching sooner. */
static bool gains_by_prefetching(const om_schedule *schedule, const om_matrix *m,
                                 om_copy_method how, int64_t cache_bytes) {
    if (how == OM_BY_RUNS || how == OM_BY_STEPPED_RUNS || m->x.count == 0)
        return false;
    const int64_t step = m->x.axes[0].in;
    return step >= m->size && step <= om_max(m->size, OM_CACHE_LINE) &&
           schedule->bytes > cache_bytes / (step / m->size + (how == OM_BY_MERGES ? 2 : 1));
}

void om_schedule_copy(om_schedule *schedule, const om_copy_layout *layout, om_isa isa) {
    const int64_t cache_bytes = om_stream_threshold(OM_STREAM_TRANSPOSE);
    om_matrix m;
    schedule->bytes = layout->in_extent.elements * (int64_t)om_dtype_size(layout->dtype);
    om_copy_method how = om_choose_copy_method(schedule, &m, layout, isa);
    schedule->size = m.size;
    schedule->rows_align_alike = rows_align_alike(&m);

    const bool beyond_cache =
        om_method_forced("staged") ||
        om_prefer_method("streamed", "cached", 2 * schedule->bytes > cache_bytes);
    if (how == OM_BY_TILES && !beyond_cache && !schedule->pack && plain_moves_win(&m, isa) &&
        !om_method_forced("tiles")) {
        how = OM_BY_ELEMENTS;
        schedule->kernel = schedule->moves->elements;
    }
    schedule->mode = beyond_cache ? streaming_mode(schedule, &m, how) : OM_STORE_CACHED;
    schedule->prefetch = gains_by_prefetching(schedule, &m, how, cache_bytes);

    choose_blocks(schedule, &m, how);
    choose_reading(schedule, &m, how, isa);
    limit_slivers(schedule, how);
    choose_slices(schedule, &m, how);
    choose_batch(schedule, &m);
    describe_side(&schedule->x, &m.x, true);
    describe_side(&schedule->y, &m.y, false);
    schedule->contiguous_output = how == OM_BY_MERGES;
    schedule->input_runs =
        schedule->y.stride == schedule->x.block * schedule->x.step ? schedule->y.period : 0;
    order_loops(schedule, &m);
    schedule->names = om_copy_method_names(how, schedule->pack != NULL);
}
