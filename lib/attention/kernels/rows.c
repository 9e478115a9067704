#include "attention/kernels/rows.h"

/* Walks through the rows of a group in one operand. */
typedef struct cursor {
    uintptr_t address;
    int64_t heads_left, group, head_step, query_step;
} cursor;

INLINE cursor cursor_at(const attention_task *task, int operand, int64_t row, int64_t column) {
    const attention_operand *strides = &task->problem->operands[operand];
    const int64_t group = task->problem->group;
    const int64_t query = row < group ? 0 : row / group, head = row - query * group;
    const int64_t offset = query * strides->row + head * strides->head + column * strides->column;
    return (cursor){task->start[operand] + (uintptr_t)offset, group - head, group, strides->head,
                    strides->row - (group - 1) * strides->head};
}

INLINE char *next_row(cursor *at) {
    const uintptr_t address = at->address;
    const bool last_head = --at->heads_left == 0;
    at->address += (uintptr_t)(last_head ? at->query_step : at->head_step);
    at->heads_left = last_head ? at->group : at->heads_left;
    return (char *)address;
}

INLINE void read_rows_as(float *to, int64_t stride, cursor from, int64_t step, int64_t rows,
                         int64_t columns, om_dtype dtype) {
    for (int64_t row = 0; row < rows; row++)
        f32_read_row(to + row * stride, next_row(&from), step, columns, dtype);
}

static void read_rows(float *to, int64_t stride, const cursor *from, int64_t step, int64_t rows,
                      int64_t columns, om_dtype dtype) {
    WITH_FLOAT_DTYPE(dtype, read_rows_as, to, stride, *from, step, rows, columns);
}

void read_queries(float *to, int64_t stride, const attention_task *task, span rows) {
    const attention_problem *problem = task->problem;
    const cursor from = cursor_at(task, QUERY, rows.first, 0);
    const int64_t depth = problem->depth;
    read_rows(to, stride, &from, problem->operands[QUERY].column, rows.count, depth,
              problem->dtype);
    const float scale = problem->scale;
    for (int64_t row = 0; row < rows.count; row++, to += stride)
        for (int64_t k = 0; k < depth; k += LANES32)
            *(vf32 *)(to + k) *= scale;
}

void read_keys(float *to, int64_t stride, const attention_task *task, int operand, span keys) {
    const attention_problem *problem = task->problem;
    const attention_operand *strides = &problem->operands[operand];
    const cursor from = {(uintptr_t)key_address(task, operand, keys.first), 1, 1, 0, strides->row};
    read_rows(to, stride, &from, strides->column, keys.count,
              operand == KEY ? problem->depth : problem->width, problem->dtype);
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
    cursor from = cursor_at(task, MASK, rows.first, keys.first);
    const int64_t step = problem->operands[MASK].column;
    if (problem->mask_dtype != OM_BOOL) {
        read_rows(to, stride, &from, step, rows.count, keys.count, problem->mask_dtype);
        return;
    }
    for (int64_t row = 0; row < rows.count; row++)
        read_bools(to + row * stride, next_row(&from), step, keys.count);
}

INLINE void write_output_as(const attention_task *task, span rows, const float *sums,
                            int64_t stride, const float *totals, om_dtype dtype) {
    const int64_t width = task->problem->width, step = task->problem->operands[OUT].column;
    const int64_t whole = step == float_bytes(dtype) ? width - LANES32 : -1;
    cursor at = cursor_at(task, OUT, rows.first, 0);
    for (int64_t row = 0; row < rows.count; row++, sums += stride) {
        char *to = next_row(&at);
        const float factor = totals[row] == 0 ? 1 : 1 / totals[row];
        int64_t k = 0;
        for (; k <= whole; k += LANES32)
            f32_store(to + k * float_bytes(dtype), (vf32)vec_load(sums + k) * factor, dtype);
        for (; k < width; k += LANES32)
            f32_store_strided(to + k * step, step, (vf32)vec_load(sums + k) * factor, width - k,
                              dtype);
    }
}

static void write_results(const attention_task *task, span rows, const float *sums, int64_t stride,
                          const float *peaks, const float *totals) {
    WITH_FLOAT_DTYPE(task->problem->dtype, write_output_as, task, rows, sums, stride, totals);
    if (!task->problem->operands[LOGSUMEXP].data)
        return;
    cursor at = cursor_at(task, LOGSUMEXP, rows.first, 0);
    for (int64_t row = 0; row < rows.count; row++)
        *(float *)next_row(&at) = totals[row] == 0 ? 0 : peaks[row] + logf(totals[row]);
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
        const vf32 factor = weight_of(f32_splat(part[width] - peak));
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
