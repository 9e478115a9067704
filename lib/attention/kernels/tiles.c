/* The method for many rows. It takes each block of keys and values through all panels of a task. */
#include "attention/kernels/hidden.h"

enum { BLOCK_KEYS = 128 }; /* decides the order of sums */

/* The rows of copies are padded to this many floats, which is whole vectors and whole tiles. */
enum { LINE_FLOATS = OM_CACHE_LINE / 4 };

typedef struct workspace {
    int64_t key_stride, value_stride, panel_lines;
    float *keys, *values; /* copies of one block */
    float *rows;          /* a panel's queries, mask or sums, not transposed */
    line *scores, *panels;
    uintptr_t end;
} workspace;

/* What the panels share while they work on one block. */
typedef struct visit {
    span keys;
    block key_block, value_block;
    enum { UNCHECKED, MODERATE, EXTREME } numbers;
    lookahead ahead;
} visit;

/* Rows that start an odd number of cache lines apart are spread over all sets of the cache. */
static int64_t padded(int64_t floats) {
    return (om_ceil_div(floats, LINE_FLOATS) | 1) * LINE_FLOATS;
}

static workspace lay_out(const attention_problem *problem, int64_t panels, uintptr_t scratch) {
    const int64_t keys = om_round_up(om_min(problem->keys, BLOCK_KEYS), LINE_FLOATS);
    workspace space = {.key_stride = padded(problem->depth),
                       .value_stride = padded(problem->width)};
    space.panel_lines =
        2 + om_round_up(problem->depth, 4) + om_round_up(problem->width, LINE_FLOATS);
    space.scores = take_floats(&scratch, keys * PANEL_ROWS);
    space.keys = take_floats(&scratch, keys * space.key_stride);
    space.values = take_floats(&scratch, keys * space.value_stride);
    space.rows = take_floats(
        &scratch, PANEL_ROWS * om_max(keys, om_max(space.key_stride, space.value_stride)));
    space.panels = take_floats(&scratch, panels * space.panel_lines * PANEL_ROWS);
    space.end = scratch;
    return space;
}

static int64_t scratch_bytes(const attention_problem *problem, int64_t panels) {
    return (int64_t)lay_out(problem, panels, 0).end;
}

static panel panel_at(const attention_task *task, const workspace *space, int64_t index,
                      int64_t slot) {
    const span rows = rows_of_panel(task->problem, index);
    line *lines = space->panels + slot * space->panel_lines;
    return (panel){.rows = rows,
                   .vectors = rows.count > 2 * LANES32 ? 3 : 2,
                   .peak = lines,
                   .total = lines + 1,
                   .queries = lines + 2,
                   .sums = lines + 2 + om_round_up(task->problem->depth, 4)};
}

/* The rows that fill up a panel hold zeros, because stale numbers could be slow to compute with. */
static void clear_spare_rows(float *rows, int64_t stride, const panel *at) {
    memset(rows + at->rows.count * stride, 0,
           (size_t)((at->vectors * LANES32 - at->rows.count) * stride) * sizeof *rows);
}

static void start_panel(const attention_task *task, const workspace *space, const panel *at) {
    const attention_problem *problem = task->problem;
    read_rows(space->rows, space->key_stride, task, QUERY, at->rows);
    clear_spare_rows(space->rows, space->key_stride, at);
    transpose(at->queries->part, PANEL_VECTORS, space->rows, space->key_stride, at->vectors,
              problem->depth, false);
    EACH (v, PANEL_VECTORS) {
        at->peak->part[v] = f32_splat(NO_PEAK);
        at->total->part[v] = (vf32){0};
    }
    memset(at->sums, 0, (size_t)om_round_up(problem->width, LINE_FLOATS) * sizeof *at->sums);
}

static void finish_panel(const attention_task *task, const workspace *space, const panel *at) {
    transpose((vf32 *)space->rows, space->value_stride / LANES32, (const float *)at->sums,
              PANEL_ROWS, om_ceil_div(task->problem->width, LANES32), at->rows.count, false);
    write_rows(task, at->rows, space->rows, space->value_stride, (const float *)at->peak,
               (const float *)at->total);
}

/* A mask that is the same for all rows is read once, and has a stride of 0. */
static block mask_of(const attention_task *task, const workspace *space, const panel *at,
                     span keys) {
    const attention_operand *strides = &task->problem->operands[MASK];
    const bool one_row = strides->row == 0 && (strides->head == 0 || task->problem->group == 1);
    const block mask = {space->rows, one_row ? 0 : om_round_up(keys.count, LANES32),
                        one_row ? 1 : at->rows.count, keys.count};
    read_mask(space->rows, mask.stride, task, (span){at->rows.first, mask.count}, keys);
    clear_spare_rows(space->rows, mask.stride, at);
    return mask;
}

static bool may_skip_masked_keys(visit *now, const panel *at, float scale) {
    if (now->numbers == UNCHECKED)
        now->numbers =
            is_moderate(&now->key_block) && is_moderate(&now->value_block) ? MODERATE : EXTREME;
    const block queries = {(const float *)at->queries, PANEL_ROWS, now->key_block.length,
                           at->vectors * LANES32};
    return now->numbers == MODERATE && fabsf(scale) < MODERATE_BOUND && is_moderate(&queries);
}

static block part_of(block whole, span rows) {
    return (block){whole.data + rows.first * whole.stride, whole.stride, rows.count, whole.length};
}

/* How many products of a score are summed in one run. Shorter runs are slower and more accurate.
 * These keep the error at that of a BLAS, which sums in several lanes if a matrix is thin. A 16-bit
 * output is too coarse to show the difference. */
static int64_t run_length(const attention_problem *problem) {
    if (problem->dtype != OM_FLOAT32)
        return problem->depth;
    const bool thin = problem->rows < 4 * problem->group || problem->keys < 16;
    return thin ? 16 : problem->depth > 192 ? 64 : problem->depth;
}

static void attend(const attention_task *task, const workspace *space, const panel *at,
                   visit *now) {
    const attention_problem *problem = task->problem;
    const int64_t first = now->keys.first, end = visible_end(task, at->rows.first + at->rows.count);
    span used = {0, om_min(now->keys.count, end - first)};
    block mask = {0};
    if (problem->operands[MASK].data && used.count > 0) {
        mask = mask_of(task, space, at, (span){first, used.count});
        const bool shows_first = !problem->causal || first <= at->rows.first / problem->group;
        const span unmasked = unmasked_keys(&mask, highest_hiding(&mask, at, shows_first));
        /* Skipping fewer keys would not repay the check. */
        if (used.count - unmasked.count >= 2 * LANES32 &&
            may_skip_masked_keys(now, at, problem->scale))
            used = unmasked;
    }
    if (used.count <= 0)
        return;
    const block keys = part_of(now->key_block, used), values = part_of(now->value_block, used);
    score(space->scores, at, &keys, run_length(problem), problem->scale, &now->ahead);
    if (mask.data)
        transpose(space->scores->part, PANEL_VECTORS, mask.data + used.first, mask.stride,
                  at->vectors, used.count, true);
    if (problem->causal)
        hide_later_keys(space->scores, at, (span){first + used.first, used.count}, problem->group);
    line decay;
    weigh(space->scores, used.count, at, &decay);
    add_values(at, &decay, space->scores, &values, &now->ahead);
}

/* A tile of values takes a few columns from every row. If the rows are far apart, those fall into
 * few sets of the caches, and a copy is faster. */
static block block_of(const attention_task *task, int operand, span keys, float *copy,
                      int64_t stride) {
    enum { FAR_BYTES = 1024 };
    const attention_problem *problem = task->problem;
    const int64_t length = row_length(problem, operand), apart = problem->operands[operand].row;
    if (problem->dtype == OM_FLOAT32 && lies_in_vectors(problem, operand) &&
        (operand == KEY || (om_abs(apart) <= FAR_BYTES && length % TILE == 0)))
        return (block){(const float *)key_address(task, operand, keys.first), apart / 4, keys.count,
                       length};
    read_rows(copy, stride, task, operand, keys);
    return (block){copy, stride, keys.count, length};
}

static void run(const attention_task *task, char *scratch) {
    const attention_problem *problem = task->problem;
    const int64_t panels = task->end_panel - task->first_panel;
    const workspace space = lay_out(problem, panels, (uintptr_t)scratch);
    const int64_t end = visible_end(task, panel_start(task->end_panel, problem->rows, LANES32));
    span next = first_block(task, BLOCK_KEYS);
    next.count = om_min(next.count, end - next.first);
    for (bool first = true, last = false; !last; first = false) {
        visit now;
        now.keys = next;
        next = next_block(next, end);
        last = next.count == 0;
        now.key_block = block_of(task, KEY, now.keys, space.keys, space.key_stride);
        now.value_block = block_of(task, VALUE, now.keys, space.values, space.value_stride);
        now.numbers = UNCHECKED;
        const int64_t tiles = om_ceil_div(now.keys.count, TILE) + om_ceil_div(problem->width, TILE);
        now.ahead = look_ahead(task, next, BLOCK_KEYS, panels * tiles);
        for (int64_t index = task->first_panel; index < task->end_panel; index++) {
            /* With a single block, each panel can have the memory of the one before it. */
            const panel at =
                panel_at(task, &space, index, first && last ? 0 : index - task->first_panel);
            if (first)
                start_panel(task, &space, &at);
            attend(task, &space, &at, &now);
            if (last)
                finish_panel(task, &space, &at);
        }
    }
}

const attention_method OM_PER_ISA(om_attention_tiles) = {
    .name = "tiles", .lanes = LANES32, .scratch_bytes = scratch_bytes, .run = run};
