#include "transpose/schedule.h"

#include "core/arith.h"
#include "core/dispatch.h"

OM_DISPATCH_TABLE(om_tile_kernels, om_transpose_tiles);
OM_DISPATCH_TABLE(om_narrow_kernels, om_transpose_splits);
OM_DISPATCH_TABLE(om_narrow_kernels, om_transpose_merges);
OM_DISPATCH_TABLE(om_move_kernels, om_transpose_moves);

enum {
    MAX_FOLDED_BYTES = 4096, /* longer unmoved rows are copied as runs */
    LONG_SIDE_BYTES = 2048,  /* a side this long gains nothing from another axis */
    MIN_TILE_BYTES = 16,
};

typedef enum method { TILES, SPLIT, MERGE, ELEMENTS, RUNS } method;

/* The axes given to a side, innermost first. */
typedef struct group {
    int count;
    int64_t length;
    om_copy_axis axes[OM_MAX_RANK];
} group;

typedef struct matrix {
    int64_t size;
    group x, y, rest;
} matrix;

static void take_axis(group *to, group *from, int index) {
    to->axes[to->count++] = from->axes[index];
    to->length *= from->axes[index].length;
    for (from->count--; index < from->count; index++)
        from->axes[index] = from->axes[index + 1];
}

/* Folds a short unmoved innermost axis into the element, and leaves both sides empty. */
static void start_matrix(matrix *m, const om_copy_layout *layout) {
    m->size = (int64_t)om_dtype_size(layout->dtype);
    m->x.count = m->y.count = m->rest.count = 0;
    m->x.length = m->y.length = 1;
    for (int k = 0; k < layout->rank; k++) {
        const om_copy_axis axis = layout->axes[k];
        if (k == 0 && axis.in == m->size && axis.out == m->size &&
            axis.length * m->size <= MAX_FOLDED_BYTES)
            m->size *= axis.length;
        else
            m->rest.axes[m->rest.count++] = axis;
    }
}

/* The free axis with which a side could go on, or -1. */
static int continuation(const matrix *m, const group *side) {
    if (side->count == 0 || side->length > OM_MAX_PERIOD ||
        side->length * m->size >= LONG_SIDE_BYTES * (side == &m->y ? 4 : 1))
        return -1;
    const om_copy_axis last = side->axes[side->count - 1];
    for (int k = 0; k < m->rest.count; k++)
        if (side == &m->x ? m->rest.axes[k].in == last.length * last.in
                          : m->rest.axes[k].out == last.length * last.out)
            return k;
    return -1;
}

/* Starts each side with its tensor's innermost axis, then lengthens whichever is shorter. The
 * output's side first takes what it needs to reach `min_height`. */
static void choose_sides(matrix *m, int64_t min_height) {
    if (m->rest.count > 0)
        take_axis(&m->y, &m->rest, 0);
    while (m->y.length < min_height && continuation(m, &m->y) >= 0)
        take_axis(&m->y, &m->rest, continuation(m, &m->y));
    int nearest = 0;
    for (int k = 1; k < m->rest.count; k++) /* a stride of 0 wraps round, and so comes last */
        if ((uint64_t)om_abs(m->rest.axes[k].in) - 1 <
            (uint64_t)om_abs(m->rest.axes[nearest].in) - 1)
            nearest = k;
    if (m->rest.count > 0)
        take_axis(&m->x, &m->rest, nearest);
    for (;;) {
        const int for_x = continuation(m, &m->x), for_y = continuation(m, &m->y);
        if (for_x >= 0 && (for_y < 0 || m->x.length < m->y.length))
            take_axis(&m->x, &m->rest, for_x);
        else if (for_y >= 0)
            take_axis(&m->y, &m->rest, for_y);
        else
            return;
    }
}

static om_block_fn *narrow_kernel(const om_narrow_kernels *kernels, int64_t size,
                                  int64_t channels) {
    return channels <= OM_MAX_CHANNELS ? kernels->by_size[__builtin_ctzll(size)][channels] : NULL;
}

static method choose_method(om_schedule *schedule, const matrix *m, om_isa isa) {
    const int64_t size = m->size, width = m->x.length, height = m->y.length;
    const om_copy_axis *x = m->x.axes, *y = m->y.axes;
    schedule->kernel = schedule->moves->runs;
    if (m->y.count == 1 && y->in == size && y->out == size)
        return RUNS;
    if (m->x.count > 0 && x->in == size && y->out == size && size <= 16 && !(size & (size - 1))) {
        const int vector = om_transpose_tiles[isa]->vector_bytes;
        schedule->kernel = narrow_kernel(om_transpose_splits[isa], size, width);
        if (schedule->kernel && m->y.count == 1 && y->in == width * size && height * size >= vector)
            return SPLIT;
        schedule->kernel = narrow_kernel(om_transpose_merges[isa], size, height);
        if (schedule->kernel && m->x.count == 1 && x->out == height * size &&
            width * size >= vector)
            return MERGE;
        schedule->kernel = om_transpose_tiles[isa]->transpose[__builtin_ctzll(size)];
        if (om_min(width, height) * size >= MIN_TILE_BYTES)
            return TILES;
    }
    schedule->kernel = schedule->moves->elements;
    return ELEMENTS;
}

static bool rows_align_alike(const matrix *m) {
    int64_t strides = 0;
    for (int k = 0; k < m->x.count; k++)
        strides |= m->x.axes[k].out;
    for (int k = 0; k < m->rest.count; k++)
        strides |= m->rest.axes[k].out;
    return strides % OM_CACHE_LINE == 0;
}

/* Whether the output has runs of enough whole cache lines to be streamed. */
static bool has_long_runs(const matrix *m) {
    if (m->y.count == 0 || m->y.axes[0].out != m->size)
        return false;
    int64_t run = m->size * m->y.length;
    if (m->x.count > 0 && m->x.axes[0].out == run)
        run *= m->x.axes[0].length;
    return run >= 4 * OM_CACHE_LINE;
}

static om_store_mode streaming_mode(const om_schedule *schedule, const matrix *m, method how) {
    if (!has_long_runs(m))
        return OM_STORE_CACHED;
    if (how == RUNS || m->size >= big)
        return OM_STORE_STREAMED;
    if (m->size == OM_CACHE_LINE || how == TILES)
        return schedule->rows_align_alike ? OM_STORE_STREAMED_IF_ALIGNED : OM_STORE_STAGED;
    return OM_STORE_STAGED;
}

/* Equal blocks of about `target` elements, in whole cache lines if it is as much as one. */
static int64_t even_block(int64_t length, int64_t target, int64_t size) {
    const int64_t line = OM_CACHE_LINE >> __builtin_ctzll((uint64_t)size | OM_CACHE_LINE);
    target = om_max(target, 1);
    if (length <= target || target < line)
        return om_min(length, target);
    return om_round_up(om_ceil_div(length, om_ceil_div(length, target / line * line)), line);
}

static void choose_blocks(om_schedule *schedule, const matrix *m, method how) {
    const int64_t size = m->size, width = m->x.length, height = m->y.length;
    const bool stream = schedule->mode != OM_STORE_CACHED;
    om_side *x = &schedule->x, *y = &schedule->y;
    int64_t area = 65536, tall = stream ? 512 : 256, sl = 8192, whole = stream ? 2048 : 512, minw = 256, minh = 8;
    const int64_t line = om_ceil_div(OM_CACHE_LINE, size), elements = area / size;
    if (how == RUNS) {
        y->block = om_min(height, elements);
        x->block = om_min(om_min(width, elements / y->block), OM_MAX_BLOCK_SIDE);
    } else if (how == SPLIT) {
        x->block = width;
        y->block = even_block(height, (stream ? sl / size : elements) / width, size);
    } else if (how == MERGE) {
        y->block = height;
        x->block = even_block(width, stream ? om_min(elements / height, OM_MAX_BLOCK_SIDE) : elements / height, size);
    } else {
        int64_t rows = om_max(om_max(om_ceil_div(tall, size), minh), elements / width);
        if (height * size <= whole)
            rows = height;
        y->block = even_block(height, om_min(rows, OM_MAX_BLOCK_SIDE), size);
        x->block = even_block(width, om_min(om_max(elements / y->block, om_ceil_div(minw, size)), OM_MAX_BLOCK_SIDE), size);
    }
    x->least = om_min(line, x->block / 4);
    y->least = om_min(line, y->block / 4);
    schedule->pitch = y->block == height ? height * size : om_round_up((y->block + line) * size, OM_CACHE_LINE);
    schedule->slice = om_max(sl / schedule->pitch / line, 1) * line;
    if (how == SPLIT) schedule->slice = width;
    while (schedule->slice > 1 && schedule->slice * schedule->pitch > OM_STAGE_BYTES) schedule->slice /= 2;
    schedule->slice = om_min(schedule->slice, OM_MAX_BLOCK_SIDE);
    if (schedule->mode != OM_STORE_STREAMED && schedule->pitch > OM_STAGE_BYTES)
        schedule->mode = OM_STORE_CACHED;
}

/* Lists where the first `count` positions of a side lie in the tensor that it runs across. */
static void describe_side(om_side *side, const group *axes, bool is_x, int64_t count) {
    side->length = axes->length;
    side->step = axes->count == 0 ? 0 : is_x ? axes->axes[0].in : axes->axes[0].out;
    side->period = 1;
    side->stride = side->rows[0] = 0;
    int64_t listed = 1;
    for (int k = 0; k < axes->count; k++) {
        const om_copy_axis axis = axes->axes[k];
        const int64_t period = listed, stride = is_x ? axis.out : axis.in;
        listed *= axis.length;
        if (k == axes->count - 1)
            listed = om_min(listed, period + count);
        for (int64_t p = period; p < listed; p++)
            side->rows[p] = side->rows[p - period] + stride;
        side->period = period;
        side->stride = stride;
    }
}

/* Loops that move least in memory go innermost. Streamed output has no locality to keep. */
static int64_t loop_distance(om_copy_axis loop, bool stream) {
    return stream ? om_abs(loop.in) : om_min(om_abs(loop.in), loop.out);
}

static void order_loops(om_schedule *schedule, const matrix *m) {
    const om_side *x = &schedule->x, *y = &schedule->y;
    const int count = m->rest.count + 2;
    om_copy_axis loops[OM_MAX_RANK + 2] = {
        {0, x->block * x->step, om_ceil_div(x->block, x->period) * x->stride},
        {0, om_ceil_div(y->block, y->period) * y->stride, y->block * y->step}};
    for (int k = 2; k < count; k++)
        loops[k] = m->rest.axes[k - 2];
    for (int k = 0; k < count; k++) {
        const int64_t distance = loop_distance(loops[k], schedule->mode != OM_STORE_CACHED);
        int place = 0;
        for (int other = 0; other < count; other++)
            place += loop_distance(loops[other], schedule->mode != OM_STORE_CACHED) < distance + (other < k);
        schedule->loops[place] = k < 2 ? (om_copy_axis){0} : loops[k];
        if (k < 2)
            *(k == 0 ? &schedule->x_loop : &schedule->y_loop) = place;
    }
    schedule->loop_count = count;
}

void om_schedule_copy(om_schedule *schedule, const om_copy_layout *layout, om_isa isa,
                      int64_t cache_bytes) {
    matrix m;
    start_matrix(&m, layout);
    choose_sides(&m, 0);
    schedule->moves = om_transpose_moves[isa];
    const method how = choose_method(schedule, &m, isa);
    if (how == ELEMENTS && m.y.length * m.size < OM_CACHE_LINE) {
        start_matrix(&m, layout);
        choose_sides(&m, OM_CACHE_LINE);
    }
    schedule->size = m.size;
    schedule->bytes = layout->in_extent.elements * (int64_t)om_dtype_size(layout->dtype);
    schedule->rows_align_alike = rows_align_alike(&m);
    const bool beyond_cache = 2 * schedule->bytes > cache_bytes;
    schedule->mode = beyond_cache ? streaming_mode(schedule, &m, how) : OM_STORE_CACHED;
    schedule->prefetch = beyond_cache;
    schedule->prefetch &= how != RUNS && m.x.count > 0 && m.x.axes[0].in == m.size;
    choose_blocks(schedule, &m, how);
    schedule->packed_input = m.y.count == 1 && m.y.axes[0].in == schedule->x.block * m.size;
    describe_side(&schedule->x, &m.x, true, om_min(schedule->x.block, OM_MAX_BLOCK_SIDE));
    describe_side(&schedule->y, &m.y, false, om_min(schedule->y.block, OM_MAX_BLOCK_SIDE) + OM_CACHE_LINE);
    order_loops(schedule, &m);
}
