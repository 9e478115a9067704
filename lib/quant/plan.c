/* Chooses the traversal, and the shape of its blocks. No choice here affects a result. */
#include "quant/plan.h"

#include "core/method.h"
#include "cpu/tuning.h"

enum {
    MAX_SCRATCH_BYTES = 256 << 10, /* per thread */
    SHORT_ROW = 16,                /* shorter rows are staged, so that they can be run as one */
    TRANSPOSED_ROWS = 64,     /* rows per block with a transposed operand: a cache line of bytes */
    MIN_PAIR_COLUMNS = 512,   /* from here on, packing pays even with two inputs */
    MIN_FOLDED_COLUMNS = 128, /* shorter rows are faster if they are joined into one */
    MIN_TRANSPOSED_SIDE = 16, /* narrower transposes are faster in boxes */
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
static bool suits_blocks(const quant_loop *loop) {
    const quant_axis *across = &loop->axes[0], *down = &loop->axes[1];
    bool suits = across->length >= quant_min_row(loop) &&
                 (loop->rank == 2 || across->length * down->length >= QUANT_SMALL);
    for (int k = 0; k < QUANT_OPERANDS; k++) {
        const int64_t size = loop->size[k];
        const bool turns = down->stride[k] == size && (size == 1 || size == 4) &&
                           om_min(across->length, down->length) >= MIN_TRANSPOSED_SIDE;
        suits &= across->stride[k] == size || across->stride[k] == 0 || turns;
    }
    return suits;
}

/* The operand to transpose in two steps, or 0. It must be the only staged one, and of bytes. */
static int folded_input(const quant_plan *plan) {
    const int k = plan->staged[QUANT_A] ? QUANT_A : QUANT_B;
    const bool alone =
        plan->staged[k] && !plan->staged[QUANT_OUT] && !plan->staged[QUANT_A + QUANT_B - k];
    const bool bytes = plan->loop->size[k] == 1 && plan->loop->axes[1].stride[k] == 1;
    const bool wide = plan->loop->axes[0].length >= MIN_FOLDED_COLUMNS;
    return plan->moves->strip && plan->transposed && alone && bytes && wide ? k : 0;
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
    plan->boxes = om_prefer_method("boxes", "blocks", !suits_blocks(loop));
    if (plan->boxes)
        return;
    for (int k = 0; k < QUANT_OPERANDS; k++)
        plan->transposed |= plan->staged[k] && is_transposed(loop, k);
    plan->folded = folded_input(plan);
    plan->prefetches_input = plan->transposed && (plan->streamed || !plan->moves->strip);
}

/* Larger blocks have longer rows, which memory delivers faster. Their scratch may take 1% of the
 * tensors' bytes. */
int64_t om_quant_wanted_scratch(const quant_plan *plan, int threads) {
    if (!plan->packed && !plan->folded)
        return QUANT_SCRATCH_BYTES;
    const int64_t allowed = plan->loop->elements / 100 * quant_element_bytes(plan->loop) / threads;
    return om_max(om_min(allowed, MAX_SCRATCH_BYTES) / QUANT_SCRATCH_BYTES, 1) *
           QUANT_SCRATCH_BYTES;
}

/* Rounds a number of bytes down to whole cache lines, unless it is less than one. */
static int64_t whole_lines(int64_t count) {
    return count < OM_CACHE_LINE ? om_max(count, 1) : count / OM_CACHE_LINE * OM_CACHE_LINE;
}

/* Makes a block as large as the scratch allows. With a transposed input it has few rows, so that
 * the other operands' rows are long. `shares` is the number of threads per matrix. */
static void choose_block_size(quant_plan *plan, int64_t shares) {
    const quant_loop *loop = plan->loop;
    int64_t columns = loop->axes[0].length, rows = loop->axes[1].length, staged_bytes = 0;
    for (int k = 0; k < QUANT_OPERANDS; k++)
        staged_bytes += plan->staged[k] ? loop->size[k] : 0;
    const int64_t capacity = plan->scratch_bytes / om_max(staged_bytes, 1);
    const bool cramped = plan->streamed && plan->scratch_bytes == QUANT_SCRATCH_BYTES;
    if (plan->packed) {
        rows = om_min(rows, cramped ? QUANT_PACKED_ROWS / 2 : QUANT_PACKED_ROWS);
        const int64_t share = om_round_up(om_ceil_div(columns, shares), QUANT_PACKED_SIDE);
        columns = om_min(om_min(columns, share), whole_lines(capacity / om_ceil_div(rows, 8)));
    } else if (plan->folded) {
        columns = om_min(columns, cramped ? QUANT_STRIP_COLUMNS / 2 : QUANT_STRIP_COLUMNS);
        rows = om_min(rows, whole_lines(capacity / om_round_up(columns, plan->moves->strip)));
    } else if (plan->transposed) {
        const int64_t least = plan->moves->strip ? 2 * TRANSPOSED_ROWS : TRANSPOSED_ROWS;
        rows = om_min(rows, om_max(least, whole_lines(capacity / columns)));
        columns = om_min(columns, whole_lines(capacity / rows));
    } else {
        const int64_t elements = staged_bytes     ? capacity / 4
                                 : plan->streamed ? 4 * capacity
                                                  : capacity; /* stays in L1 */
        columns = om_min(columns, whole_lines(elements));
        rows = om_min(rows, elements / columns);
    }
    plan->block_size[0] = columns;
    plan->block_size[1] = rows;
}

/* Threads get whole rows of the output. If two of them stored to one page, each one's prefetcher
 * would take cache lines from the other. */
void om_quant_shape_blocks(quant_plan *plan, int threads, int64_t scratch_bytes) {
    const quant_loop *loop = plan->loop;
    const int64_t grain = om_max(om_grain(OM_GRAIN_QUANT_BYTES) / quant_element_bytes(loop), 1);
    const int64_t plane = loop->axes[0].length * loop->axes[1].length;
    const int64_t planes = loop->elements / plane;
    const int64_t shares = om_max(om_min(threads / planes, plane / grain), 1);
    plan->scratch_bytes = scratch_bytes;
    choose_block_size(plan, shares);

    const int64_t size = loop->size[QUANT_OUT];
    for (int axis = 0; plan->streamed && axis < 2; axis++) {
        const bool cuts_rows = loop->axes[axis].stride[QUANT_OUT] == size &&
                               plan->block_size[axis] < loop->axes[axis].length;
        plan->shift[axis] =
            cuts_rows ? (int64_t)((uintptr_t)loop->data[QUANT_OUT] % OM_CACHE_LINE) / size : 0;
    }
    const int64_t down = quant_blocks_along(plan, 1);
    plan->band = !plan->transposed ? 1 : plan->staged[QUANT_OUT] ? down : om_ceil_div(down, shares);
    plan->blocks = om_round_up(down, plan->band) * quant_blocks_along(plan, 0) * planes;
    plan->grain = grain / om_ceil_div(loop->elements, plan->blocks);
}
