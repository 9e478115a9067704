/* The quantized operators on any dtypes and layouts. A quad is four neighbouring elements, which
 * one thread handles. */
#ifndef OM_QUANT_CUDA_STRIDED_CUH
#define OM_QUANT_CUDA_STRIDED_CUH

#include "cuda/elements.cuh"
#include "cuda/walk.cuh"
#include "quant/cuda/values.cuh"

namespace om::strided {

constexpr int ROUNDS = 4;
constexpr int SIDE = LANES; /* of a tile */
static_assert(SIDE * SIDE == THREADS * QUAD, "a tile has one quad per thread");

struct Job {
    quant_operator op;
    Comparison holds;
    float scalar;
    struct {
        char *data; /* null for an absent B */
        om_dtype dtype;
        om_quantization coding;
        bool transposed; /* contiguous from row to row, and not along a row */
    } operands[QUANT_OPERANDS];
    quant_axis columns, rows;
    Divisor across, down; /* how many quads or tiles there are each way */
    Walk<QUANT_OPERANDS> outer;
};

template <class Code>
DEVICE void dequantize(const Quad &from, om_quantization coding, float (&values)[QUAD]) {
    Code codes[QUAD];
    from.load<Code>(codes);
#pragma unroll
    for (int k = 0; k < QUAD; k++)
        values[k] = value_of(codes[k], coding);
}

DEVICE void read_values(const Job &job, int operand, const Quad &from, float (&values)[QUAD]) {
    const om_quantization coding = job.operands[operand].coding;
    if (from.dtype == OM_UINT8)
        dequantize<uint8_t>(from, coding, values);
    else if (from.dtype == OM_INT8)
        dequantize<int8_t>(from, coding, values);
    else if (from.dtype == OM_INT32)
        dequantize<int32_t>(from, coding, values);
    else if (from.dtype == OM_FLOAT32)
        from.load<float>(values);
    else
        from.load<Any>(values);
}

template <class Code>
DEVICE void quantize(const Quad &to, om_quantization coding, const float (&values)[QUAD]) {
    Code codes[QUAD];
#pragma unroll
    for (int k = 0; k < QUAD; k++)
        codes[k] = code_of<Code>(values[k], coding);
    to.store<Code>(codes);
}

DEVICE void write_results(const Job &job, const Quad &to, const float (&a)[QUAD],
                          const float (&b)[QUAD]) {
    const om_quantization coding = job.operands[QUANT_OUT].coding;
    if (job.op == QUANT_COMPARE) {
        int answers[QUAD];
#pragma unroll
        for (int k = 0; k < QUAD; k++)
            answers[k] = job.holds.is_outside(a[k], b[k]) != job.holds.opposite;
        to.store<uint8_t>(answers);
    } else if (job.op == QUANT_DEQUANTIZE) {
        to.store<float>(a);
    } else if (to.dtype == OM_UINT8) {
        quantize<uint8_t>(to, coding, a);
    } else if (to.dtype == OM_INT8) {
        quantize<int8_t>(to, coding, a);
    } else {
        quantize<int32_t>(to, coding, a);
    }
}

/* The quad of an operand that starts at this row and column. It runs down the column if
 * `transposed`, and otherwise along the row. */
DEVICE Quad quad_at(const Job &job, int operand, int64_t offset, int64_t row, int64_t column,
                    bool transposed) {
    const bool inside = row < job.rows.length && column < job.columns.length;
    if (inside)
        offset += row * job.rows.stride[operand] + column * job.columns.stride[operand];
    return {job.operands[operand].data + offset,
            transposed ? job.rows.stride[operand] : job.columns.stride[operand],
            !inside ? 0
                    : quad_count(transposed ? job.rows.length - row : job.columns.length - column),
            job.operands[operand].dtype};
}

DEVICE void run_quad(const Job &job, int64_t matrix, int64_t row, int64_t column) {
    const Offsets<QUANT_OPERANDS> start = job.outer.at(matrix);
    float a[QUAD], b[QUAD] = {job.scalar, job.scalar, job.scalar, job.scalar};
    read_values(job, QUANT_A, quad_at(job, QUANT_A, start.of[QUANT_A], row, column, false), a);
    if (job.operands[QUANT_B].data)
        read_values(job, QUANT_B, quad_at(job, QUANT_B, start.of[QUANT_B], row, column, false), b);
    write_results(job, quad_at(job, QUANT_OUT, start.of[QUANT_OUT], row, column, false), a, b);
}

static KERNEL(run_rows, Job) {
#pragma unroll 1
    for (int round = 0; round < ROUNDS; round++) {
        int64_t rest = item_index(round, ROUNDS);
        const int64_t column = job.across.take(rest) * QUAD, row = job.down.take(rest);
        if (rest < job.outer.count)
            run_quad(job, rest, row, column);
    }
}

/* For transposed operands. The values pass through a tile in shared memory, so that each operand
 * is read or written in the direction in which it is contiguous. */
static KERNEL(run_tiles, Job) {
    __shared__ float tiles[2][SIDE][SIDE + 1];
    int64_t rest = block_index();
    const int64_t left = job.across.take(rest) * SIDE, top = job.down.take(rest) * SIDE;
    const Offsets<QUANT_OPERANDS> start = job.outer.at(rest);
    const int line = thread_index() / (SIDE / QUAD), first = thread_index() % (SIDE / QUAD) * QUAD;
    float values[2][QUAD];
#pragma unroll
    for (int input = 0; input < 2; input++) {
        const int operand = QUANT_A + input;
        const bool transposed = job.operands[operand].transposed,
                   present = job.operands[operand].data;
        const int row = transposed ? first : line, column = transposed ? line : first;
        if (present)
            read_values(
                job, operand,
                quad_at(job, operand, start.of[operand], top + row, left + column, transposed),
                values[input]);
#pragma unroll
        for (int k = 0; k < QUAD; k++)
            tiles[input][row + (transposed ? k : 0)][column + (transposed ? 0 : k)] =
                present ? values[input][k] : job.scalar;
    }
    __syncthreads();
    const bool transposed = job.operands[QUANT_OUT].transposed;
    const int row = transposed ? first : line, column = transposed ? line : first;
#pragma unroll
    for (int input = 0; input < 2; input++)
#pragma unroll
        for (int k = 0; k < QUAD; k++)
            values[input][k] =
                tiles[input][row + (transposed ? k : 0)][column + (transposed ? 0 : k)];
    write_results(
        job, quad_at(job, QUANT_OUT, start.of[QUANT_OUT], top + row, left + column, transposed),
        values[0], values[1]);
}

inline Job job_of(const quant_problem &problem) {
    const quant_loop &loop = problem.loop;
    Job job = {
        problem.op, Comparison::of(problem), problem.scalar, {}, loop.axes[0], loop.axes[1], {}, {},
        {}};
    for (int k = 0; k < QUANT_OPERANDS; k++) {
        const bool transposed = loop.size[k] && om_abs(job.rows.stride[k]) == loop.size[k] &&
                                om_abs(job.columns.stride[k]) > loop.size[k];
        job.operands[k] = {loop.size[k] ? loop.data[k] : nullptr, problem.dtypes[k],
                           problem.codings[k], transposed};
    }
    for (const quant_axis *axis = loop.axes + 2; axis < loop.axes + loop.rank; axis++)
        job.outer.add(axis->length, {{axis->stride[0], axis->stride[1], axis->stride[2]}});
    return job;
}

inline om_status run(om_place place, Job job) {
    bool tiled = false;
    for (const auto &operand : job.operands)
        tiled |= operand.transposed && om_min(job.rows.length, job.columns.length) >= SIDE / 4;
    job.across = Divisor(om_ceil_div(job.columns.length, tiled ? SIDE : QUAD));
    job.down = Divisor(om_ceil_div(job.rows.length, tiled ? SIDE : 1));
    const int64_t items = job.across.value * job.down.value * job.outer.count;
    return tiled ? launch(place, run_tiles, items, job)
                 : launch(place, run_rows, om_ceil_div(items, THREADS * ROUNDS), job);
}

} // namespace om::strided

#endif
