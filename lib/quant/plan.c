/* Chooses the traversal, and the shape of its blocks. No choice here affects a result. */
#include "quant/plan.h"

#include "core/method.h"
#include "cpu/tuning.h"
#include "quant/matrix.h"

enum {
    MAX_SCRATCH_BYTES = 256 << 10, /* per thread, with any padding */
    SHORT_ROW = 16,                /* shorter rows are staged, so that they can be run as one */
    MIN_PAIR_COLUMNS = 512,        /* from here on, packing pays even with two inputs */
    MIN_TRANSPOSED_SIDE = 16,      /* narrower transposes are faster in boxes */
};

static bool needs_staging(const quant_loop *loop, int k) {
    const quant_axis *across = &loop->axes[0], *down = &loop->axes[1];
    return across->stride[k] != loop->size[k] ||
           (across->length < SHORT_ROW && down->length > SHORT_ROW &&
            down->stride[k] != across->length * loop->size[k]);
}

static bool is_transposed(const quant_loop *loop, int k) {
    const int64_t down = om_abs(loop->axes[1].stride[k]);
    return loop->axes[1].length > 1 && down > 0 && down < om_abs(loop->axes[0].stride[k]);
}

/* Whether the first two axes make large matrices, in which each operand has contiguous rows, is
 * broadcast along them, or can be transposed in registers. */
static bool suits_blocks(const quant_plan *plan) {
    const quant_loop *loop = plan->loop;
    const quant_axis *across = &loop->axes[0], *down = &loop->axes[1];
    bool suits = across->length >= quant_min_row(loop) &&
                 (loop->rank == 2 || across->length * down->length >= QUANT_SMALL);
    const bool is_short = across->length < QUANT_ROW_COST && !plan->packed;
    for (int k = 0; k < QUANT_OPERANDS; k++) {
        const int64_t size = loop->size[k];
        suits &= !is_short || plan->staged[k] || down->stride[k] == across->length * size;
        const int64_t side = om_min(across->length, down->length);
        const bool turns =
            side >= MIN_TRANSPOSED_SIDE &&
            (down->stride[k] == size || (k != QUANT_OUT && is_transposed(loop, k))) &&
            om_quant_can_transpose(plan->moves, size, down->stride[k], side);
        suits &= across->stride[k] == size || across->stride[k] == 0 || turns;
    }
    return suits;
}

void om_quant_choose_traversal(quant_plan *plan, bool compares) {
    const quant_loop *loop = plan->loop;
    for (int k = 0; k < QUANT_OPERANDS; k++)
        plan->staged[k] = needs_staging(loop, k);
    const int64_t min_columns = loop->size[QUANT_B] ? MIN_PAIR_COLUMNS : QUANT_PACKED_SIDE;
    plan->packed = compares && loop->axes[1].length >= QUANT_PACKED_SIDE &&
                   loop->axes[0].length >= min_columns && loop->axes[1].stride[QUANT_OUT] == 1 &&
                   !plan->staged[QUANT_A] && !plan->staged[QUANT_B];
    /* So few elements fit the scratch whatever their sizes. */
    plan->one_block = loop->rank == 2 && loop->elements <= QUANT_SMALL && !om_any_method_forced();
    if (plan->one_block)
        return;
    plan->streamed =
        loop->elements > om_stream_threshold(OM_STREAM_QUANT) / quant_element_bytes(loop) ||
        om_method_forced("streamed");
    plan->boxes = om_prefer_method("boxes", "blocks", !suits_blocks(plan));
    if (plan->boxes)
        return;
    for (int k = 0; k < QUANT_OPERANDS; k++)
        plan->transposed |= plan->staged[k] && is_transposed(loop, k);
}

/* Larger blocks have longer rows, which memory delivers faster. Their scratch may take 1% of the
 * tensors' bytes. Bits are not padded, and other rows by at most a quarter. */
int64_t om_quant_wanted_scratch(const quant_plan *plan, int threads) {
    if (!plan->transposed)
        return QUANT_SCRATCH_BYTES;
    const int64_t allowed = om_min(
        plan->loop->elements / 100 * quant_element_bytes(plan->loop) / threads, MAX_SCRATCH_BYTES);
    return om_max(plan->packed ? allowed : allowed / 5 * 4 - 2 * OM_CACHE_LINE,
                  QUANT_SCRATCH_BYTES);
}

/* Rounds a number of bytes down to whole cache lines, unless it is less than one. */
static int64_t whole_lines(int64_t count) {
    return count < OM_CACHE_LINE ? om_max(count, 1) : count / OM_CACHE_LINE * OM_CACHE_LINE;
}

/* Cuts `length` into equal parts of whole cache lines, with at most `most` elements each. */
static int64_t even_part(int64_t length, int64_t most) {
    const int64_t parts = om_ceil_div(length, whole_lines(most));
    return length <= most
               ? length
               : om_min(om_round_up(om_ceil_div(length, parts), OM_CACHE_LINE), whole_lines(most));
}

static void set_block_size(quant_plan *plan, int64_t columns, int64_t rows) {
    plan->block_size[0] = columns;
    plan->block_size[1] = rows;
}

/* `shares` is the number of threads per matrix. */
static void shape_packed_block(quant_plan *plan, int64_t capacity, int64_t shares) {
    const quant_axis *axes = plan->loop->axes;
    const int64_t rows = om_min(axes[1].length, QUANT_PACKED_ROWS);
    const int64_t share = om_round_up(om_ceil_div(axes[0].length, shares), QUANT_PACKED_SIDE);
    set_block_size(plan, even_part(axes[0].length, om_min(share, capacity / om_ceil_div(rows, 8))),
                   rows);
    plan->rows_ahead = 8;
}

/* A block reads the transposed operand in runs of `rows` elements, and the others in runs of
 * `columns`. The former are as short as their source allows, and the rest of the scratch goes to
 * the latter. Returns whether the blocks are to be taken downwards. */
static bool shape_transposed_block(quant_plan *plan, int64_t capacity) {
    const quant_loop *loop = plan->loop;
    int k = QUANT_OPERANDS - 1;
    while (!plan->staged[k] || !is_transposed(loop, k))
        k--;
    const int64_t size = loop->size[k], columns = loop->axes[0].length, rows = loop->axes[1].length;
    const bool crowded = loop->axes[0].stride[k] % QUANT_CROWDED_PITCH == 0;
    plan->rows_ahead = plan->streamed ? 4 : 2;
    /* Prefetching crowded rows evicts them. Words are then fastest in squares that stay in L1, and
     * that follow the same rows for as long as possible. */
    if (crowded && size > 1 && k != QUANT_OUT && !plan->streamed) {
        set_block_size(plan, om_min(columns, OM_CACHE_LINE), om_min(rows, OM_CACHE_LINE));
        return true;
    }
    plan->lead = 8;
    /* Memory delivers runs of under four cache lines at less than half its speed. */
    const int64_t lines = plan->streamed ? (size == 1 ? 4 : 8) : crowded ? 2 : 1;
    const int64_t run = lines * OM_CACHE_LINE / size;
    /* Words get such runs on both sides from less scratch, which then stays in L2. */
    if (size > 1)
        capacity = om_min(capacity, 2 * QUANT_SCRATCH_BYTES / size);
    const int64_t height = om_min(rows, om_max(capacity / columns / run, 1) * run);
    set_block_size(plan, even_part(columns, capacity / height), height);
    return plan->staged[QUANT_OUT] || plan->streamed;
}

/* Makes a block as large as the scratch allows. Returns whether the blocks are to be taken
 * downwards. */
static bool choose_block_size(quant_plan *plan, int64_t shares) {
    const quant_loop *loop = plan->loop;
    int64_t staged_bytes = 0;
    for (int k = 0; k < QUANT_OPERANDS; k++)
        staged_bytes += plan->staged[k] ? loop->size[k] : 0;
    const int64_t capacity = plan->scratch_bytes / om_max(staged_bytes, 1);
    if (plan->packed) {
        shape_packed_block(plan, capacity, shares);
        return true;
    }
    if (plan->transposed)
        return shape_transposed_block(plan, capacity);
    const int64_t elements = staged_bytes     ? capacity / 4
                             : plan->streamed ? 4 * capacity
                                              : capacity; /* stays in L1 */
    const int64_t columns = om_min(loop->axes[0].length, whole_lines(elements));
    set_block_size(plan, columns, om_min(loop->axes[1].length, elements / columns));
    return false;
}

/* Threads get whole rows of the output. If two of them stored to one page, each one's prefetcher
 * would take cache lines from the other. */
void om_quant_shape_blocks(quant_plan *plan, int threads, int64_t scratch_bytes) {
    const quant_loop *loop = plan->loop;
    /* With a transposed operand, a byte takes about twice as long. */
    const int64_t grain =
        om_max(om_grain(OM_GRAIN_QUANT_BYTES) / quant_element_bytes(loop) >> plan->transposed, 1);
    const int64_t plane = loop->axes[0].length * loop->axes[1].length;
    const int64_t planes = loop->elements / plane;
    const int64_t shares = om_max(om_min(threads / planes, plane / grain), 1);
    plan->scratch_bytes = scratch_bytes;
    const bool downwards = choose_block_size(plan, shares);
    if (loop->elements <= om_cache_sizes()->l2 / 2 / quant_element_bytes(loop))
        plan->lead = plan->rows_ahead = 0;

    const int64_t size = loop->size[QUANT_OUT];
    for (int axis = 0; plan->streamed && axis < 2; axis++) {
        const bool cuts_rows = loop->axes[axis].stride[QUANT_OUT] == size &&
                               plan->block_size[axis] < loop->axes[axis].length;
        plan->shift[axis] =
            cuts_rows ? (int64_t)((uintptr_t)loop->data[QUANT_OUT] % OM_CACHE_LINE) / size : 0;
    }
    const int64_t down = quant_blocks_along(plan, 1);
    plan->band = !downwards ? 1 : plan->staged[QUANT_OUT] ? down : om_ceil_div(down, shares);
    plan->blocks = om_round_up(down, plan->band) * quant_blocks_along(plan, 0) * planes;
    plan->grain = grain / om_ceil_div(loop->elements, plan->blocks);
}
