/* Puts a schedule together: its method, its blocks, the order of its loops and its tables. */
#include "transpose/plan.h"

#include <stdlib.h>
#include <string.h>

#include "core/arith.h"
#include "cpu/tuning.h"
#include "transpose/blocks.h"

enum {
    BATCH_BYTES = 16 << 10, /* small matrices that go to a kernel together fit in L1 */
    BLOCK_LOOPS = 3,
    NEAR_ROWS = 16,
    FIRST_TABLE_BYTES = 384, /* enough for a tiny copy, which then needs only one allocation */
};

static om_traits traits_of(const om_choice *choice, const om_copy_layout *layout) {
    const om_matrix *m = &choice->matrix;
    const int64_t bytes = om_copy_bytes(layout);
    const bool may_crowd =
        bytes > BATCH_BYTES && (choice->method == OM_BY_TILES || choice->method == OM_BY_MERGES);
    const int sets = om_get_tuning()->l1_sets;
    return (om_traits){.method = choice->method,
                       .bytes = bytes,
                       .size = m->size,
                       .width = m->x.length,
                       .height = m->y.length,
                       .in_step = m->x.count ? m->x.axes[0].in : 0,
                       .in_crowding = may_crowd ? om_crowding(&m->y, false, sets) : 0,
                       .out_crowding = may_crowd ? om_crowding(&m->x, true, sets) : 0,
                       .is_even = m->x.count == 1 && m->y.count == 1,
                       .joins_rows = m->x.count > 0 && m->x.axes[0].out == m->y.length * m->size,
                       .aligns_alike = om_rows_align_alike(m, true, OM_CACHE_LINE),
                       .near_crowding =
                           bytes > BATCH_BYTES ? om_crowding(&m->x, true, NEAR_ROWS) : 0};
}

/* The loops that move least in the tensor that is followed go innermost. */
static int64_t loop_distance(om_copy_axis loop, const om_tactic *tactic) {
    return om_abs(tactic->follows_output ? loop.out : loop.in);
}

/* If one matrix is too little work for a kernel call, gives the kernel several iterations of the
 * loop with the smallest stride. */
static void choose_batch(om_schedule *schedule, om_matrix *m, const om_tactic *tactic) {
    const int64_t bytes = m->x.length * m->y.length * m->size;
    schedule->batch_length = schedule->block.copies = 1;
    schedule->block.in_copy = schedule->block.out_copy = 0;
    if (m->loops.count == 0 || 2 * bytes > BATCH_BYTES)
        return;
    om_copy_axis *nearest = m->loops.axes;
    for (int k = 1; k < m->loops.count; k++)
        if (loop_distance(m->loops.axes[k], tactic) < loop_distance(*nearest, tactic))
            nearest = &m->loops.axes[k];
    schedule->batch_length = nearest->length;
    schedule->block.copies = om_min(BATCH_BYTES / bytes, nearest->length);
    schedule->block.in_copy = nearest->in;
    schedule->block.out_copy = nearest->out;
    *nearest = m->loops.axes[--m->loops.count];
}

/* How many rows a side lists: a period, a block, and the line more that a block may take. */
static int64_t listed_rows(const om_side *side, const om_axis_group *group) {
    int64_t period = 1;
    for (int k = 0; k + 1 < group->count; k++)
        period *= group->axes[k].length;
    return om_min(group->length, period + om_min(side->block, OM_MAX_BLOCK_SIDE) + OM_CACHE_LINE);
}

/* Fills in a side from its axes. Side x lists the output's rows, and side y the input's. */
static void describe_side(om_side *side, int64_t *rows, const om_axis_group *group, bool is_x) {
    const int64_t count = listed_rows(side, group);
    side->rows = rows;
    side->length = group->length;
    side->step = group->count == 0 ? 0 : is_x ? group->axes[0].in : group->axes[0].out;
    side->period = 1;
    side->stride = rows[0] = 0;
    int64_t listed = 1;
    for (int k = 0; k < group->count; k++) {
        const om_copy_axis axis = group->axes[k];
        side->period = listed;
        side->stride = is_x ? axis.out : axis.in;
        listed = om_min(listed * axis.length, count);
        for (int64_t p = side->period; p < listed; p++)
            rows[p] = rows[p - side->period] + side->stride;
    }
}

static void describe_block(om_schedule *schedule) {
    const om_side *x = &schedule->x, *y = &schedule->y;
    om_block *block = &schedule->block;
    block->in_rows = y->rows;
    block->out_rows = x->rows;
    block->in_pitch = y->period == 1 ? y->stride : 0;
    block->out_pitch = x->period == 1 ? x->stride : 0;
    block->width = x->length;
    block->height = y->length;
    block->size = schedule->traits.size;
    block->in_step = x->step;
    block->out_step = y->step;
    block->ahead = NULL;
    block->stream = false;
}

static void order_loops(om_schedule *schedule, om_copy_axis *ordered, const om_matrix *m,
                        const om_tactic *tactic) {
    const om_side *x = &schedule->x, *y = &schedule->y;
    const om_block *block = &schedule->block;
    /* The sides' strides serve only to order the loops. Their offsets come from their tables. */
    const om_copy_axis of_blocks[BLOCK_LOOPS] = {
        {0, x->block * x->step, om_ceil_div(x->block, x->period) * x->stride},
        {0, om_ceil_div(y->block, y->period) * y->stride, y->block * y->step},
        {om_ceil_div(schedule->batch_length, block->copies), block->copies * block->in_copy,
         block->copies * block->out_copy}};
    int *const places[] = {&schedule->x_loop, &schedule->y_loop, &schedule->batch_loop};
    const int count = BLOCK_LOOPS + m->loops.count;
    om_copy_axis loops[OM_MAX_LOOPS];
    for (int k = 0; k < count; k++)
        loops[k] = k < BLOCK_LOOPS ? of_blocks[k] : m->loops.axes[k - BLOCK_LOOPS];
    for (int k = 0; k < count; k++) {
        int place = 0;
        for (int other = 0; other < count; other++)
            place +=
                loop_distance(loops[other], tactic) < loop_distance(loops[k], tactic) + (other < k);
        ordered[place] = k < 2 ? (om_copy_axis){0} : loops[k];
        if (k < BLOCK_LOOPS)
            *places[k] = place;
    }
    schedule->loops = ordered;
}

/* Adds the tables, for which the schedule may have to move. Frees it if there is no memory. */
static om_schedule *add_tables(om_schedule *draft, const om_choice *choice,
                               const om_tactic *tactic) {
    const om_matrix *m = &choice->matrix;
    const int64_t x_rows = listed_rows(&draft->x, &m->x), y_rows = listed_rows(&draft->y, &m->y);
    const int loops = draft->is_one_block ? 0 : BLOCK_LOOPS + m->loops.count;
    const size_t pattern_bytes = choice->method == OM_BY_PATTERNS ? sizeof choice->pattern : 0;
    const size_t bytes = sizeof *draft + (size_t)(x_rows + y_rows) * sizeof(int64_t) +
                         (size_t)loops * sizeof(om_copy_axis) + pattern_bytes;
    om_schedule *schedule = draft;
    if (bytes > sizeof *draft + FIRST_TABLE_BYTES) {
        schedule = malloc(bytes);
        if (schedule)
            *schedule = *draft;
        free(draft);
        if (!schedule)
            return NULL;
    }
    int64_t *rows = (int64_t *)(schedule + 1);
    om_copy_axis *ordered = (om_copy_axis *)(rows + x_rows + y_rows);
    schedule->heap_bytes = (int64_t)bytes;
    describe_side(&schedule->x, rows, &m->x, true);
    describe_side(&schedule->y, rows + x_rows, &m->y, false);
    describe_block(schedule);
    schedule->block.pattern =
        pattern_bytes ? memcpy(ordered + loops, &choice->pattern, pattern_bytes) : NULL;
    schedule->loop_count = loops;
    if (loops)
        order_loops(schedule, ordered, m, tactic);
    schedule->input_runs =
        schedule->y.stride == schedule->x.block * schedule->x.step ? schedule->y.period : 0;
    return schedule;
}

om_schedule *om_schedule_copy(const om_copy_layout *layout, om_isa isa, const om_tactic *tactic) {
    static const om_tactic usual_kernel;
    om_schedule *draft = malloc(sizeof *draft + FIRST_TABLE_BYTES);
    if (!draft)
        return NULL;
    om_choice choice;
    om_matrix *m = &choice.matrix;
    om_choose_copy_method(&choice, layout, isa, tactic ? tactic : &usual_kernel);
    draft->traits = traits_of(&choice, layout);
    draft->by = choice.by;
    const om_tactic chosen = tactic ? *tactic : om_first_tactic(&draft->traits);
    om_shape_blocks(draft, &choice, &chosen, isa);
    choose_batch(draft, m, &chosen);
    draft->one_thread = chosen.one_thread;
    draft->names = om_copy_method_names(choice.method, draft->by.pack != NULL);
    draft->is_one_block = draft->x.block == m->x.length && draft->y.block == m->y.length &&
                          draft->block.copies == draft->batch_length && m->loops.count == 0 &&
                          draft->mode == OM_STORE_CACHED && !draft->by.pack;
    return add_tables(draft, &choice, &chosen);
}

/* A number for the order of the loops. Those that run only once do not count. */
static uint64_t order_code(const om_schedule *of) {
    uint64_t code = 0;
    for (int k = 0; k < of->loop_count; k++) {
        const om_side *side = k == of->x_loop ? &of->x : k == of->y_loop ? &of->y : NULL;
        if (side ? side->block < side->length : of->loops[k].length > 1)
            code = code * 1000003 + (side ? 1 + (side == &of->y) : (uint64_t)of->loops[k].out << 2);
    }
    return code;
}

bool om_same_schedule(const om_schedule *a, const om_schedule *b) {
    return a->by.kernel == b->by.kernel && a->by.pack == b->by.pack && a->by.roll == b->by.roll &&
           a->mode == b->mode && a->one_thread == b->one_thread && a->prefetch == b->prefetch &&
           a->slice == b->slice && a->x.length == b->x.length && a->y.length == b->y.length &&
           a->x.block == b->x.block && a->y.block == b->y.block &&
           a->block.sweep == b->block.sweep && a->block.diagonal == b->block.diagonal &&
           a->block.prefetches_output == b->block.prefetches_output &&
           a->block.out_copy == b->block.out_copy && order_code(a) == order_code(b);
}
