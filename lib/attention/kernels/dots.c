/* The method for few rows. Vectors run along a key or a value, which are read where they lie and
 * converted in registers. */
#include "attention/kernels/prefetch.h"

enum {
    BLOCK_KEYS = 64, /* decides the order of sums */
    TILE_ROWS = 3,
    TILE = 4, /* the keys of a register tile, or its vectors of a value */
};

/* A block of keys or of values, whose rows are whole vectors. */
typedef struct block {
    const char *data;
    int64_t stride, count, vectors;
    om_dtype dtype;
} block;

typedef struct workspace {
    float *queries, *sums, *scores, *mask, *peaks, *totals, *decays;
    float *copy; /* of a block that cannot be read where it lies */
    uintptr_t end;
} workspace;

INLINE workspace lay_out(const attention_problem *problem, uintptr_t scratch) {
    const int64_t rows = om_min(problem->rows, PANEL_ROWS);
    const int64_t depth = om_round_up(problem->depth, LANES32);
    const int64_t width = om_round_up(problem->width, LANES32);
    const bool copies = !lies_in_vectors(problem, KEY) || !lies_in_vectors(problem, VALUE);
    workspace space;
    space.queries = take_floats(&scratch, rows * depth);
    space.sums = take_floats(&scratch, rows * width);
    space.scores = take_floats(&scratch, rows * BLOCK_KEYS);
    space.mask = take_floats(&scratch, rows * BLOCK_KEYS);
    space.peaks = take_floats(&scratch, rows);
    space.totals = take_floats(&scratch, rows);
    space.decays = take_floats(&scratch, rows);
    space.copy = take_floats(&scratch,
                             copies ? om_min(problem->keys, BLOCK_KEYS) * om_max(depth, width) : 0);
    space.end = scratch;
    return space;
}

static int64_t scratch_bytes(const attention_problem *problem, int64_t panels) {
    (void)panels;
    return (int64_t)lay_out(problem, 0).end;
}

static block block_of(const attention_task *task, const workspace *space, int operand, span keys) {
    const attention_problem *problem = task->problem;
    const int64_t vectors = om_ceil_div(row_length(problem, operand), LANES32);
    if (lies_in_vectors(problem, operand))
        return (block){(const char *)key_address(task, operand, keys.first),
                       problem->operands[operand].row, keys.count, vectors, problem->dtype};
    read_rows(space->copy, vectors * LANES32, task, operand, keys);
    return (block){(const char *)space->copy, vectors * VEC_BYTES, keys.count, vectors, OM_FLOAT32};
}

/* Stores the sum of the lanes of each of four vectors. */
INLINE void store_four_sums(float *to, const vf32 four[4]) {
#define ZIP_AND_ADD(a, b, size) \
    ((vf32)seg_zip((vu8)(a), (vu8)(b), size, 0) + (vf32)seg_zip((vu8)(a), (vu8)(b), size, 1))
    const vf32 front = ZIP_AND_ADD(four[0], four[1], 4), back = ZIP_AND_ADD(four[2], four[3], 4);
    segment parts[SEGMENTS];
    seg_split(parts, (vu8)ZIP_AND_ADD(front, back, 8));
    VECTOR_OF(float, 4) sums = (VECTOR_OF(float, 4))parts[0];
    EACH (part, SEGMENTS - 1)
        sums += (VECTOR_OF(float, 4))parts[part + 1];
    seg_store(to, (segment)sums);
}

/* Adds one vector from memory, times each row's factor, to column `i` of a tile. */
INLINE void add_products(vf32 tile[TILE_ROWS][TILE], int i, const char *from, const vf32 *factors,
                         int rows, om_dtype dtype) {
    vf32 part = f32_load(from, dtype);
    VEC_OPAQUE(part);
    EACH (row, rows)
        tile[row][i] = f32_mul_add(part, factors[row], tile[row][i]);
}

/* A last tile that is not full repeats its last key. */
INLINE void score_as(float *scores, const vf32 *queries, block keys, streams *ahead, int rows,
                     om_dtype dtype) {
    for (int64_t key = 0; key < keys.count; key += TILE) {
        const char *from[TILE];
        EACH (i, TILE)
            from[i] = keys.data + om_min(key + i, keys.count - 1) * keys.stride;
        vf32 tile[TILE_ROWS][TILE] = {0};
        for (int64_t v = 0; v < keys.vectors; v++) {
            advance(ahead, TILE * LANES32 * float_bytes(dtype));
            vf32 factors[TILE_ROWS];
            EACH (row, rows)
                factors[row] = (vf32)vec_load_once(&queries[row * keys.vectors + v]);
            EACH (i, TILE)
                add_products(tile, i, from[i] + v * LANES32 * float_bytes(dtype), factors, rows,
                             dtype);
        }
        EACH (row, rows)
            store_four_sums(scores + row * BLOCK_KEYS + key, tile[row]);
    }
}

/* A last tile that is not full repeats its last vector. */
INLINE void add_values_as(vf32 *sums, const float *decays, const float *weights, block values,
                          streams *ahead, int rows, om_dtype dtype) {
    for (int64_t v = 0; v < values.vectors; v += TILE) {
        int64_t offsets[TILE];
        EACH (i, TILE)
            offsets[i] = om_min(v + i, values.vectors - 1) * LANES32 * float_bytes(dtype);
        vf32 tile[TILE_ROWS][TILE] = {0};
        for (int64_t key = 0; key < values.count; key++) {
            advance(ahead, TILE * LANES32 * float_bytes(dtype));
            const char *from = values.data + key * values.stride;
            vf32 factors[TILE_ROWS];
            EACH (row, rows)
                factors[row] = f32_splat(weights[row * BLOCK_KEYS + key]);
            EACH (i, TILE)
                add_products(tile, i, from + offsets[i], factors, rows, dtype);
        }
        EACH (i, TILE) {
            if (v + i >= values.vectors)
                break;
            EACH (row, rows) {
                vf32 *sum = &sums[row * values.vectors + v + i];
                *sum = f32_mul_add(*sum, f32_splat(decays[row]), tile[row][i]);
            }
        }
    }
}

/* Four rows go as two and two, since a single row makes poor use of each load. */
INLINE int rows_of_tile(int64_t left) {
    return left == 4 ? 2 : (int)om_min(left, TILE_ROWS);
}

#define WITH_ROWS_AND_DTYPE(rows, dtype, function, ...)                \
    ((rows) == 1   ? WITH_FLOAT_DTYPE(dtype, function, __VA_ARGS__, 1) \
     : (rows) == 2 ? WITH_FLOAT_DTYPE(dtype, function, __VA_ARGS__, 2) \
                   : WITH_FLOAT_DTYPE(dtype, function, __VA_ARGS__, 3))

__attribute__((noinline)) static void score(const workspace *space, const block *keys, int64_t rows,
                                            streams *shared) {
    streams ahead = *shared;
    for (int64_t row = 0, count; row < rows; row += count) {
        count = rows_of_tile(rows - row);
        WITH_ROWS_AND_DTYPE(count, keys->dtype, score_as, space->scores + row * BLOCK_KEYS,
                            (const vf32 *)space->queries + row * keys->vectors, *keys, &ahead);
    }
    *shared = ahead;
}

__attribute__((noinline)) static void add_values(const workspace *space, const block *values,
                                                 int64_t rows, streams *shared) {
    streams ahead = *shared;
    for (int64_t row = 0, count; row < rows; row += count) {
        count = rows_of_tile(rows - row);
        WITH_ROWS_AND_DTYPE(count, values->dtype, add_values_as,
                            (vf32 *)space->sums + row * values->vectors, space->decays + row,
                            space->scores + row * BLOCK_KEYS, *values, &ahead);
    }
    *shared = ahead;
}

/* Turns a row's scores into weights. It sees only the first `visible` of the `count` keys. */
INLINE void weigh(const workspace *space, int64_t row, int64_t count, int64_t visible, float scale,
                  bool masked) {
    vf32 *scores = (vf32 *)(space->scores + row * BLOCK_KEYS);
    const vf32 *mask = (const vf32 *)(space->mask + row * BLOCK_KEYS);
    const int64_t vectors = om_ceil_div(count, LANES32);
    for (int64_t v = 0; v < vectors; v++)
        scores[v] = masked ? scores[v] * scale + mask[v] : scores[v] * scale;
    for (int64_t v = visible / LANES32; v < vectors; v++)
        scores[v] = VEC_SELECT(i32_lane_numbers() < (int32_t)(visible - v * LANES32), scores[v],
                               f32_splat(-INFINITY));
    const vf32 before = f32_splat(space->peaks[row]);
    vf32 peak = before, total = {0};
    for (int64_t v = 0; v < vectors; v++)
        peak = f32_max(scores[v], peak);
    peak = f32_max_of_lanes(peak);
    for (int64_t v = 0; v < vectors; v++)
        total += scores[v] = weight_of(scores[v], peak);
    space->peaks[row] = peak[0];
    space->decays[row] = weight_of(before, peak)[0];
    space->totals[row] = space->totals[row] * space->decays[row] + f32_sum_of_lanes(total)[0];
}

static void run_panel(const attention_task *task, const workspace *space, span rows) {
    const attention_problem *problem = task->problem;
    const int64_t width = om_round_up(problem->width, LANES32);
    const bool masked = problem->operands[MASK].data;
    const int64_t depth = om_round_up(problem->depth, LANES32);
    read_rows(space->queries, depth, task, QUERY, rows);
    memset(space->sums, 0, (size_t)(rows.count * width) * sizeof(float));
#pragma GCC unroll 1
    for (int64_t row = 0; row < rows.count; row++) {
        space->peaks[row] = NO_PEAK;
        space->totals[row] = 0;
    }
    const int64_t passes = om_ceil_div(rows.count, TILE_ROWS);
    for (span keys = first_block(task, BLOCK_KEYS), next; keys.count > 0; keys = next) {
        next = next_block(keys, task->end_key);
        block data = block_of(task, space, KEY, keys);
        const int64_t steps = om_ceil_div(keys.count, TILE) * data.vectors +
                              om_ceil_div(width, TILE * LANES32) * keys.count;
        streams ahead = start_streams(task, next, BLOCK_KEYS, passes * steps);
        score(space, &data, rows.count, &ahead);
        if (masked)
            read_mask(space->mask, BLOCK_KEYS, task, rows, keys);
        for (int64_t row = 0; row < rows.count; row++) {
            const int64_t visible =
                problem->causal ? (rows.first + row) / problem->group + 1 - keys.first : keys.count;
            weigh(space, row, keys.count, om_max(om_min(visible, keys.count), 0), problem->scale,
                  masked);
        }
        data = block_of(task, space, VALUE, keys);
        add_values(space, &data, rows.count, &ahead);
    }
    write_rows(task, rows, space->sums, width, space->peaks, space->totals);
}

static void run(const attention_task *task, char *scratch) {
    const workspace space = lay_out(task->problem, (uintptr_t)scratch);
    for (int64_t index = task->first_panel; index < task->end_panel; index++)
        run_panel(task, &space, rows_of_panel(task->problem, index));
}

const attention_method OM_PER_ISA(om_attention_dots) = {
    .name = "dots", .lanes = LANES32, .scratch_bytes = scratch_bytes, .run = run};
