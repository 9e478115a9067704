#include "attention/kernels/rows.h"

/* Rows go through the heads of a group, and then to the next query. Keys are a group of one. */
typedef struct cursor {
    uintptr_t address;
    int64_t heads_left, group, head_step, query_step;
} cursor;

INLINE cursor cursor_at(const attention_task *task, int operand, int64_t row) {
    const attention_operand *strides = &task->problem->operands[operand];
    const int64_t group = operand == KEY || operand == VALUE ? 1 : task->problem->group;
    const int64_t query = group == 1 ? row : row < group ? 0 : row / group;
    const int64_t head = row - query * group;
    return (cursor){task->start[operand] + (uintptr_t)(query * strides->row + head * strides->head),
                    group - head, group, strides->head, strides->row - (group - 1) * strides->head};
}

INLINE char *next_row(cursor *at) {
    const uintptr_t address = at->address;
    const bool last_head = --at->heads_left == 0;
    at->address += (uintptr_t)(last_head ? at->query_step : at->head_step);
    at->heads_left = last_head ? at->group : at->heads_left;
    return (char *)address;
}

/* For at least a vector of rows that lie side by side. The last vector may overlap the one before.
 * The columns are too many for the CPU's prefetcher, so this fetches their next block. */
INLINE void transpose_as(float *to, int64_t stride, const char *from, int64_t step, int64_t rows,
                         int64_t columns, om_dtype dtype) {
    const int64_t next_block = rows * float_bytes(dtype);
    for (int64_t k = 0; k < om_round_up(columns, LANES32); k += 4) {
        for (int64_t next = 0; next < rows; next += LANES32) {
            const int64_t row = om_min(next, rows - LANES32);
            vf32 four[4] = {0};
            EACH (i, 4) {
                if (k + i >= columns)
                    break;
                const char *column = from + (k + i) * step + row * float_bytes(dtype);
                __builtin_prefetch((const void *)((uintptr_t)column + (uintptr_t)next_block), 0, 2);
                four[i] = f32_load(column, dtype);
            }
            f32_store_columns(to + row * stride + k, stride, four);
        }
    }
}

INLINE void convert_as(float *to, int64_t stride, cursor from, int64_t step, int64_t rows,
                       int64_t columns, om_dtype dtype) {
    if (step == float_bytes(dtype) && columns % (2 * LANES32) == 0) {
        for (int64_t row = 0; row < rows; row++, to += stride) {
            const char *elements = next_row(&from);
            for (int64_t k = 0; k < columns; k += 2 * LANES32) {
                EACH (v, 2)
                    ((vf32 *)(to + k))[v] = f32_load(elements + (k + v * LANES32) * step, dtype);
            }
        }
        return;
    }
    if (step != float_bytes(dtype) && from.group == 1 && from.query_step == float_bytes(dtype) &&
        rows >= LANES32) {
        transpose_as(to, stride, (const char *)from.address, step, rows, columns, dtype);
        return;
    }
    for (int64_t row = 0; row < rows; row++)
        f32_read_row(to + row * stride, next_row(&from), step, columns, dtype);
}

static void convert(float *to, int64_t stride, const cursor *from, int64_t step, int64_t rows,
                    int64_t columns, om_dtype dtype) {
    WITH_FLOAT_DTYPE(dtype, convert_as, to, stride, *from, step, rows, columns);
}

void read_rows(float *to, int64_t stride, const attention_task *task, int operand, span rows) {
    const attention_problem *problem = task->problem;
    const cursor from = cursor_at(task, operand, rows.first);
    convert(to, stride, &from, problem->operands[operand].column, rows.count,
            row_length(problem, operand), problem->dtype);
}

static void read_bools(float *to, const char *from, int64_t step, int64_t count) {
    int64_t k = 0;
    for (; step == 1 && k + LANES32 <= count; k += LANES32)
        *(vi32 *)(to + k) =
            (i32_from_u8(vec_load_quarter(from + k)) == 0) & (vi32)f32_splat(-INFINITY);
    static const float added[2] = {-INFINITY, 0};
#pragma GCC unroll 1
    for (; k < om_round_up(count, LANES32); k++)
        to[k] = added[k >= count || from[k * step]];
}

void read_mask(float *to, int64_t stride, const attention_task *task, span rows, span keys) {
    const attention_problem *problem = task->problem;
    cursor from = cursor_at(task, MASK, rows.first);
    const int64_t step = problem->operands[MASK].column;
    from.address += (uintptr_t)(keys.first * step);
    if (problem->mask_dtype != OM_BOOL) {
        convert(to, stride, &from, step, rows.count, keys.count, problem->mask_dtype);
        return;
    }
    for (int64_t row = 0; row < rows.count; row++)
        read_bools(to + row * stride, next_row(&from), step, keys.count);
}

/* Adding 0 drops the sign of a zero sum, which can depend on whether masked keys were skipped. */
INLINE vf32 scaled(const float *sums, vf32 factor) {
    return f32_mul_add((vf32)vec_load(sums), factor, (vf32){0});
}

INLINE void write_output_as(const attention_task *task, span rows, const float *sums,
                            int64_t stride, const float *factors, om_dtype dtype) {
    const int64_t width = task->problem->width, step = task->problem->operands[OUT].column;
    const int64_t paired = step == float_bytes(dtype) ? width - width % (2 * LANES32) : 0;
    cursor at = cursor_at(task, OUT, rows.first);
    for (int64_t row = 0; row < rows.count; row++, sums += stride) {
        char *to = next_row(&at);
        const vf32 factor = f32_splat(factors[row]);
        int64_t k = 0;
        for (; k < paired; k += 2 * LANES32) {
            EACH (v, 2)
                f32_store(to + (k + v * LANES32) * float_bytes(dtype),
                          scaled(sums + k + v * LANES32, factor), dtype);
        }
        for (; k < width; k += LANES32)
            f32_store_strided(to + k * step, step, scaled(sums + k, factor), width - k, dtype);
    }
}

/* A row that saw no key has a total of 0, and keeps its sum. Any other total is about 1 or more. */
static void write_results(const attention_task *task, span rows, const float *sums, int64_t stride,
                          const float *peaks, const float *totals) {
    const bool wants_logs = task->problem->operands[LOGSUMEXP].data;
    float factors[PANEL_ROWS], logs[PANEL_ROWS];
    for (int64_t row = 0; row < rows.count; row += LANES32) {
        const int64_t count = om_min(rows.count - row, LANES32);
        vf32 total = f32_load_first(totals + row, count, OM_FLOAT32);
        const vi32 saw_keys = total != 0;
        total = VEC_SELECT(saw_keys, total, f32_splat(1));
        vec_store(factors + row, (vu8)(1 / total));
        if (!wants_logs)
            continue;
        const vf32 log = f32_load_first(peaks + row, count, OM_FLOAT32) + f32_log(total);
        vec_store(logs + row, (vu8)(VEC_SELECT(total == total, (vi32)log, (vi32)total) & saw_keys));
    }
    WITH_FLOAT_DTYPE(task->problem->dtype, write_output_as, task, rows, sums, stride, factors);
    cursor at = cursor_at(task, LOGSUMEXP, rows.first);
    for (int64_t row = 0; wants_logs && row < rows.count; row++)
        *(float *)next_row(&at) = logs[row];
}

void write_rows(const attention_task *task, span rows, const float *sums, int64_t stride,
                const float *peaks, const float *totals) {
    if (!task->partial) {
        write_results(task, rows, sums, stride, peaks, totals);
        return;
    }
    const int64_t floats = partial_floats(task->problem->width, LANES32);
    for (int64_t row = 0; row < rows.count; row++) {
        float *to = task->partial + (rows.first + row) * floats;
        memcpy(to, sums + row * stride, (size_t)(floats - 2) * sizeof *to);
        to[floats - 2] = peaks[row];
        to[floats - 1] = totals[row];
    }
}

static void merge_row(const attention_task *task, int64_t row, int64_t pieces) {
    const int64_t floats = partial_floats(task->problem->width, LANES32), width = floats - 2;
    const int64_t stride = task->problem->rows * floats;
    float *sum = task->partial + row * floats;
    float peak = NO_PEAK, total = 0;
    for (int64_t piece = 0; piece < pieces; piece++)
        peak = sum[piece * stride + width] > peak ? sum[piece * stride + width] : peak;
    for (int64_t piece = 0; piece < pieces; piece++) {
        const float *part = sum + piece * stride;
        const vf32 factor = weight_of(f32_splat(part[width]), f32_splat(peak));
        total += factor[0] * part[width + 1];
        for (int64_t k = 0; k < width; k += LANES32) {
            const vf32 before = piece ? (vf32)vec_load(sum + k) : (vf32){0};
            vec_store(sum + k, (vu8)f32_mul_add((vf32)vec_load(part + k), factor, before));
        }
    }
    write_results(task, (span){row, 1}, sum, 0, &peak, &total);
}

static void merge(const attention_task *task, int64_t pieces) {
    const int64_t rows = task->problem->rows, end = panel_start(task->end_panel, rows, LANES32);
    for (int64_t row = panel_start(task->first_panel, rows, LANES32); row < end; row++)
        merge_row(task, row, pieces);
}

const attention_merger OM_PER_ISA(om_attention_merger) = {.run = merge};
