/* The method for many rows. Each lane of a vector belongs to one row, so the softmax needs no
 * shuffles, and both products take the keys and values one broadcast element at a time. */
#include "attention/kernels/rows.h"

#if VEC_BYTES == 64 || defined(OM_TARGET_NEON)
enum { TILE = 8 }; /* the lines of a register tile, of which there is room for 32 registers */
#else
enum { TILE = 4 };
#endif

enum { BLOCK_KEYS = 128 }; /* decides the order of sums */

/* One number for each row of a panel. */
typedef struct line {
    vf32 part[PANEL_VECTORS];
} line;

/* What a panel keeps from block to block. The queries and the sums are transposed. */
typedef struct panel {
    span rows;
    int vectors;
    line *peak, *total, *queries, *sums;
} panel;

typedef struct workspace {
    int64_t key_stride, value_stride, panel_lines;
    float *keys, *values; /* one block of each */
    float *rows;          /* a panel's queries, mask or sums, not transposed */
    line *scores, *panels;
    uintptr_t end;
} workspace;

/* Rows that start an odd number of cache lines apart are spread over all sets of the cache. */
static int64_t padded(int64_t floats) {
    enum { LINE_FLOATS = OM_CACHE_LINE / 4 };
    return (om_ceil_div(floats, LINE_FLOATS) | 1) * LINE_FLOATS;
}

static workspace lay_out(const attention_problem *problem, int64_t panels, uintptr_t scratch) {
    const int64_t block = om_round_up(om_min(problem->keys, BLOCK_KEYS), 16);
    workspace space = {.key_stride = padded(problem->depth),
                       .value_stride = padded(problem->width)};
    space.panel_lines = 2 + om_round_up(problem->depth, 4) + om_round_up(problem->width, 16);
    space.scores = take_floats(&scratch, block * PANEL_ROWS);
    space.keys = take_floats(&scratch, block * space.key_stride);
    space.values = take_floats(&scratch, block * space.value_stride);
    space.rows = take_floats(
        &scratch, PANEL_ROWS * om_max(block, om_max(space.key_stride, space.value_stride)));
    space.panels = take_floats(&scratch, panels * space.panel_lines * PANEL_ROWS);
    space.end = scratch;
    return space;
}

static int64_t scratch_bytes(const attention_problem *problem, int64_t panels) {
    return (int64_t)lay_out(problem, panels, 0).end;
}

static panel panel_at(const attention_task *task, const workspace *space, int64_t index) {
    const span rows = rows_of_panel(task->problem, index);
    line *lines = space->panels + (index - task->first_panel) * space->panel_lines;
    return (panel){.rows = rows,
                   .vectors = rows.count > 2 * LANES32 ? 3 : 2,
                   .peak = lines,
                   .total = lines + 1,
                   .queries = lines + 2,
                   .sums = lines + 2 + om_round_up(task->problem->depth, 4)};
}

/* tile[i] = the sum over k of scalars[i * across + k * along] * lines[k] */
INLINE void multiply(line tile[TILE], const float *scalars, int64_t across, int64_t along,
                     const line *lines, int64_t count, int vectors) {
    UNROLL
    for (int i = 0; i < TILE; i++) {
        UNROLL
        for (int v = 0; v < vectors; v++)
            tile[i].part[v] = (vf32){0};
    }
#pragma GCC unroll 4
    for (int64_t k = 0; k < count; k++, scalars += along) {
        vf32 factors[PANEL_VECTORS];
        UNROLL
        for (int v = 0; v < vectors; v++)
            factors[v] = (vf32)vec_load_once(&lines[k].part[v]);
        UNROLL
        for (int i = 0; i < TILE; i++) {
            const vf32 scalar = f32_splat(scalars[i * across]);
            UNROLL
            for (int v = 0; v < vectors; v++)
                tile[i].part[v] = f32_mul_add(scalar, factors[v], tile[i].part[v]);
        }
    }
}

INLINE void score_with(line *scores, const float *keys, int64_t stride, int64_t count,
                       const line *queries, int64_t depth, int vectors) {
    for (int64_t key = 0; key < count; key += TILE) {
        line tile[TILE];
        multiply(tile, keys + key * stride, stride, 1, queries, depth, vectors);
        UNROLL
        for (int i = 0; i < TILE; i++) {
            UNROLL
            for (int v = 0; v < vectors; v++)
                scores[key + i].part[v] = tile[i].part[v];
        }
    }
}

__attribute__((noinline)) static void score(line *scores, const float *keys, int64_t stride,
                                            int64_t count, const panel *at, int64_t depth) {
    if (at->vectors == 3)
        score_with(scores, keys, stride, count, at->queries, depth, 3);
    else
        score_with(scores, keys, stride, count, at->queries, depth, 2);
}

INLINE void add_values_with(line *sums, const line *decay, const float *values, int64_t stride,
                            int64_t width, const line *weights, int64_t count, int vectors) {
    for (int64_t column = 0; column < width; column += TILE) {
        line tile[TILE];
        multiply(tile, values + column, 1, stride, weights, count, vectors);
        UNROLL
        for (int i = 0; i < TILE; i++) {
            UNROLL
            for (int v = 0; v < vectors; v++) {
                vf32 *sum = &sums[column + i].part[v];
                *sum = f32_mul_add(*sum, decay->part[v], tile[i].part[v]);
            }
        }
    }
}

__attribute__((noinline)) static void add_values(const panel *at, const line *decay,
                                                 const float *values, int64_t stride, int64_t width,
                                                 const line *weights, int64_t count) {
    if (at->vectors == 3)
        add_values_with(at->sums, decay, values, stride, width, weights, count, 3);
    else
        add_values_with(at->sums, decay, values, stride, width, weights, count, 2);
}

/* Turns scores into weights, and gives the factor by which the earlier sums shrink. */
__attribute__((noinline)) static void weigh(line *scores, int64_t count, const panel *at,
                                            line *decay) {
    for (int64_t key = count; key % 4; key++)
        for (int v = 0; v < PANEL_VECTORS; v++)
            scores[key].part[v] = f32_splat(-INFINITY);
    for (int v = 0; v < at->vectors; v++) {
        const vf32 before = at->peak->part[v];
        vf32 peaks[4] = {before, before, before, before}, totals[4] = {0};
        for (int64_t key = 0; key < count; key += 4) {
            UNROLL
            for (int i = 0; i < 4; i++)
                peaks[i] = f32_max(scores[key + i].part[v], peaks[i]);
        }
        const vf32 peak = f32_max(f32_max(peaks[0], peaks[1]), f32_max(peaks[2], peaks[3]));
        for (int64_t key = 0; key < count; key += 4) {
            UNROLL
            for (int i = 0; i < 4; i++) {
                vf32 *entry = &scores[key + i].part[v];
                totals[i] += *entry = weight_of(*entry - peak);
            }
        }
        decay->part[v] = weight_of(before - peak);
        at->peak->part[v] = peak;
        at->total->part[v] = f32_mul_add(at->total->part[v], decay->part[v],
                                         (totals[0] + totals[1]) + (totals[2] + totals[3]));
    }
}

/* Transposes `vectors` * LANES32 rows of `columns` floats. `to_stride` counts vectors. */
INLINE void transpose(vf32 *to, int64_t to_stride, const float *from, int64_t stride,
                      int64_t vectors, int64_t columns, bool add) {
    for (int64_t v = 0; v < vectors; v++) {
        for (int64_t column = 0; column < columns; column += 4) {
            vf32 four[4];
            f32_load_columns(four, from + v * LANES32 * stride + column, stride);
            UNROLL
            for (int i = 0; i < 4; i++) {
                vf32 *entry = &to[(column + i) * to_stride + v];
                *entry = add ? *entry + four[i] : four[i];
            }
        }
    }
}

/* The rows that fill a panel's last vector hold zeros, lest stale numbers be slow to compute with.
 */
static void clear_spare_rows(float *rows, int64_t stride, const panel *at) {
    memset(rows + at->rows.count * stride, 0,
           (size_t)((at->vectors * LANES32 - at->rows.count) * stride) * sizeof *rows);
}

static void start_panel(const attention_task *task, const workspace *space, const panel *at) {
    const attention_problem *problem = task->problem;
    read_queries(space->rows, space->key_stride, task, at->rows);
    clear_spare_rows(space->rows, space->key_stride, at);
    transpose(at->queries->part, PANEL_VECTORS, space->rows, space->key_stride, at->vectors,
              problem->depth, false);
    for (int v = 0; v < PANEL_VECTORS; v++) {
        at->peak->part[v] = f32_splat(NO_PEAK);
        at->total->part[v] = (vf32){0};
    }
    memset(at->sums, 0, (size_t)om_round_up(problem->width, 16) * sizeof *at->sums);
}

static void finish_panel(const attention_task *task, const workspace *space, const panel *at) {
    transpose((vf32 *)space->rows, space->value_stride / LANES32, (const float *)at->sums,
              PANEL_ROWS, om_ceil_div(task->problem->width, LANES32), at->rows.count, false);
    write_rows(task, at->rows, space->rows, space->value_stride, (const float *)at->peak,
               (const float *)at->total);
}

static void add_mask(const attention_task *task, const workspace *space, const panel *at,
                     span keys) {
    const attention_operand *mask = &task->problem->operands[MASK];
    const bool one_row = mask->row == 0 && (mask->head == 0 || task->problem->group == 1);
    const int64_t stride = one_row ? 0 : om_round_up(keys.count, LANES32);
    read_mask(space->rows, stride, task, (span){at->rows.first, one_row ? 1 : at->rows.count},
              keys);
    clear_spare_rows(space->rows, stride, at);
    transpose(space->scores->part, PANEL_VECTORS, space->rows, stride, at->vectors, keys.count,
              true);
}

/* Key j is hidden from the rows before j * group. */
static void hide_later_keys(line *scores, const panel *at, span keys, int64_t group) {
    for (int64_t key = om_max(at->rows.first / group + 1 - keys.first, 0); key < keys.count;
         key++) {
        const int32_t hidden = (int32_t)((keys.first + key) * group - at->rows.first);
        UNROLL
        for (int v = 0; v < PANEL_VECTORS; v++)
            scores[key].part[v] = VEC_SELECT(i32_lane_numbers() + v * LANES32 < hidden,
                                             f32_splat(-INFINITY), scores[key].part[v]);
    }
}

/* The end of the keys that the rows before `end_row` can see. */
static int64_t visible_end(const attention_task *task, int64_t end_row) {
    const attention_problem *problem = task->problem;
    return problem->causal ? om_min(task->end_key, om_ceil_div(end_row, problem->group))
                           : task->end_key;
}

static void attend(const attention_task *task, const workspace *space, const panel *at, span keys) {
    const attention_problem *problem = task->problem;
    keys.count =
        om_min(keys.count, visible_end(task, at->rows.first + at->rows.count) - keys.first);
    if (keys.count <= 0)
        return;
    score(space->scores, space->keys, space->key_stride, keys.count, at, problem->depth);
    if (problem->operands[MASK].data)
        add_mask(task, space, at, keys);
    if (problem->causal)
        hide_later_keys(space->scores, at, keys, problem->group);
    line decay;
    weigh(space->scores, keys.count, at, &decay);
    add_values(at, &decay, space->values, space->value_stride, problem->width, space->scores,
               keys.count);
}

static void run(const attention_task *task, char *scratch) {
    const attention_problem *problem = task->problem;
    const workspace space =
        lay_out(problem, task->end_panel - task->first_panel, (uintptr_t)scratch);
    const int64_t block = keys_per_block(task->end_key - task->first_key, BLOCK_KEYS);
    const int64_t end = visible_end(task, panel_start(task->end_panel, problem->rows, LANES32));
    int64_t first = task->first_key;
    do {
        const span keys = {first, om_min(block, end - first)};
        read_keys(space.keys, space.key_stride, task, KEY, keys);
        memset(space.keys + keys.count * space.key_stride, 0,
               (size_t)((-keys.count & (TILE - 1)) * space.key_stride) * sizeof(float));
        read_keys(space.values, space.value_stride, task, VALUE, keys);
        for (int64_t index = task->first_panel; index < task->end_panel; index++) {
            const panel at = panel_at(task, &space, index);
            if (first == task->first_key)
                start_panel(task, &space, &at);
            attend(task, &space, &at, keys);
            if (first + block >= end)
                finish_panel(task, &space, &at);
        }
        first += block;
    } while (first < end);
}

const attention_method OM_PER_ISA(om_attention_tiles) = {
    .name = "tiles", .lanes = LANES32, .scratch_bytes = scratch_bytes, .run = run};
