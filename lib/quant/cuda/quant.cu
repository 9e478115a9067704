/* The quantized operators on dense, aligned tensors. A thread takes as many elements at a time as
 * fill 16 bytes of the widest operand. Other calls go to strided.cuh. */
#include <algorithm>
#include <utility>

#include "cuda/tile.cuh"
#include "quant/cuda/strided.cuh"

namespace om {
namespace {

constexpr int WIDEST = 16;

/* The type of an operand is float, int32_t, bool, uint8_t for both kinds of bytes, or this. */
struct Absent {};

/* An int8 code with its top bit flipped is the uint8 code whose zero point is 128 higher. */
struct Operand {
    char *data;
    om_quantization coding;
    uint32_t flips;
    float biased_zero_point; /* of bytes: 2^23 + the zero point */
};

struct Operation {
    Operand operands[QUANT_OPERANDS];
    Comparison holds;
    float scalar;
};

template <class T, int COUNT> using Words = Pack<uint32_t, COUNT * sizeof(T) / 4>;

/* The bits 0x4b0000cc are the float 2^23 + c, so a byte needs no slow conversion instruction. */
template <class T, int COUNT>
DEVICE float value_at(const Operation &op, int which, const Words<T, COUNT> &words, int k) {
    const Operand &operand = op.operands[which];
    if constexpr (std::is_same_v<T, Absent>) {
        return op.scalar;
    } else if constexpr (std::is_same_v<T, float>) {
        return __uint_as_float(words.at[k]);
    } else if constexpr (std::is_same_v<T, int32_t>) {
        return value_of((int32_t)words.at[k], operand.coding);
    } else {
        const uint32_t bits =
            __byte_perm(words.at[k / 4] ^ operand.flips,
                        (uint32_t)__float_as_int(operand.biased_zero_point), 0x7650 + k % 4);
        return (__uint_as_float(bits) - operand.biased_zero_point) * operand.coding.scale;
    }
}

template <class Out, class A, class B, int COUNT>
DEVICE Words<Out, COUNT> results_of(const Operation &op, const Words<A, COUNT> &a,
                                    const Words<B, COUNT> &b) {
    constexpr int PER_WORD = 4 / sizeof(Out);
    const Operand &out = op.operands[QUANT_OUT];
    Words<Out, COUNT> results = {};
#pragma unroll
    for (int k = 0; k < COUNT; k++) {
        const float value = value_at<A, COUNT>(op, QUANT_A, a, k);
        const int shift = k % PER_WORD * 8;
        uint32_t &word = results.at[k / PER_WORD];
        if constexpr (std::is_same_v<Out, bool>)
            word = op.holds.is_outside(value, value_at<B, COUNT>(op, QUANT_B, b, k))
                       ? word | 1 << shift
                       : word;
        else if constexpr (std::is_same_v<Out, float>)
            word = (uint32_t)__float_as_int(value);
        else
            word |= (uint32_t)code_of<Out>(value, out.coding) << shift;
    }
#pragma unroll
    for (int k = 0; k < COUNT / PER_WORD && PER_WORD > 1; k++)
        results.at[k] ^= out.flips;
    return results;
}

struct FlatJob {
    Operation op;
    int64_t packs;
    strided::Job rest;
};

OUT_OF_LINE void run_last_elements(const strided::Job &job, int64_t first) {
    strided::run_quad(job, 0, 0, first + thread_index() * QUAD);
}

template <class Out, class A> constexpr int PACKED = WIDEST / std::max(sizeof(Out), sizeof(A));

/* A thread has four loads in flight. */
template <class B> constexpr int FLAT_ROUNDS = std::is_same_v<B, Absent> ? 4 : 2;

template <class Out, class A, class B> CROWDED_KERNEL(run_flat, FlatJob, 4) {
    constexpr int COUNT = PACKED<Out, A>, ROUNDS = FLAT_ROUNDS<B>;
    const Operand *operands = job.op.operands;
    const int64_t first = item_index(0, ROUNDS);
    if (first < COUNT / QUAD && job.packs * COUNT < job.rest.columns.length)
        run_last_elements(job.rest, job.packs * COUNT);
    const int left = (int)least_of<int64_t>(job.packs - first, ROUNDS * THREADS);
    const auto *from_a =
        pinned(reinterpret_cast<Words<A, COUNT> *>(operands[QUANT_A].data) + first);
    auto *to = pinned(reinterpret_cast<Words<Out, COUNT> *>(operands[QUANT_OUT].data) + first);
    Words<A, COUNT> a[ROUNDS] = {};
    Words<B, COUNT> b[ROUNDS] = {};
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        if (round * THREADS >= left)
            continue;
        a[round] = from_a[round * THREADS];
        if constexpr (!std::is_same_v<B, Absent>)
            b[round] = reinterpret_cast<Words<B, COUNT> *>(
                operands[QUANT_B].data)[first + round * THREADS];
    }
#pragma unroll
    for (int round = 0; round < ROUNDS; round++)
        if (round * THREADS < left)
            to[round * THREADS] = results_of<Out, A, B, COUNT>(job.op, a[round], b[round]);
}

struct TileJob {
    Operation op;
    Tiling<QUANT_OPERANDS> tiling;
};

/* A is transposed, and the output is not. */
template <class A, class B, bool B_TRANSPOSED> CROWDED_KERNEL(compare_tiles, TileJob, 4) {
    constexpr int COUNT = PACKED<bool, A>;
    using Tile = TransposedTile<std::make_unsigned_t<A>, COUNT>;
    __shared__ Tile tiles[1 + B_TRANSPOSED];
    const Corner<QUANT_OPERANDS> corner = job.tiling.corner(Tile::SIDE);
    const auto start = [&](int which) {
        return job.op.operands[which].data + corner.start.of[which];
    };
    const int *row_step = job.tiling.rows.step;
    Words<B, COUNT> b[Tile::ROUNDS] = {};
    if constexpr (!std::is_same_v<B, Absent> && !B_TRANSPOSED) {
        typename Tile::template LinesOf<> in(start(QUANT_B), row_step[QUANT_B], corner.rows,
                                             corner.columns);
#pragma unroll
        for (int round = 0; round < Tile::ROUNDS; round++)
            b[round] = in.load_next();
    }
#pragma unroll
    for (int k = 0; k <= B_TRANSPOSED; k++)
        tiles[k].fill(start(QUANT_A + k), job.tiling.columns.step[QUANT_A + k], corner.columns,
                      corner.rows);
    __syncthreads();
    typename Tile::template LinesOf<Words<bool, COUNT>> out(start(QUANT_OUT), row_step[QUANT_OUT],
                                                            corner.rows, corner.columns);
#pragma unroll
    for (int round = 0; round < Tile::ROUNDS; round++) {
        if constexpr (B_TRANSPOSED)
            b[round] = tiles[1].take(round);
        out.store_next(results_of<bool, A, B, COUNT>(job.op, tiles[0].take(round), b[round]));
    }
}

Operation operation_of(const quant_problem &problem) {
    Operation op = {{}, Comparison::of(problem), problem.scalar};
    for (int k = 0; k < QUANT_OPERANDS; k++) {
        const bool is_signed_byte = problem.dtypes[k] == OM_INT8;
        om_quantization coding = problem.codings[k];
        coding.zero_point += is_signed_byte ? 128 : 0;
        op.operands[k] = {problem.loop.data[k], coding, is_signed_byte ? 0x80808080 : 0,
                          0x1p23f + (float)coding.zero_point};
    }
    if (problem.op == QUANT_COMPARE && op.holds.opposite)
        op.operands[QUANT_OUT].flips = 0x01010101;
    return op;
}

/* Whether the operand runs along this axis, and its packs of `count` elements are aligned. */
bool has_packs(const quant_loop &loop, int operand, int along, int count) {
    const int64_t size = loop.size[operand];
    uint64_t bits = (uintptr_t)loop.data[operand];
    for (int axis = 0; axis < loop.rank; axis++)
        if (axis != along && loop.axes[axis].length > 1)
            bits |= (uint64_t)loop.axes[axis].stride[operand];
    return size == 0 ||
           (loop.axes[along].stride[operand] == size && bits % (uint64_t)(size * count) == 0);
}

template <class A, class B>
om_status compare_transposed(om_place place, const quant_problem &problem,
                             const strided::Job &general) {
    constexpr int COUNT = PACKED<bool, A>;
    const quant_loop &loop = problem.loop;
    const int along = has_packs(loop, QUANT_OUT, 0, COUNT) ? 0 : 1, down = 1 - along;
    TileJob job = {operation_of(problem), {}};
    int order[] = {QUANT_OUT, QUANT_A, QUANT_B};
    if (!std::is_same_v<B, Absent> && !has_packs(loop, QUANT_A, down, COUNT)) {
        std::swap(order[QUANT_A], order[QUANT_B]);
        std::swap(job.op.operands[QUANT_A], job.op.operands[QUANT_B]);
        job.op.holds = job.op.holds.mirrored();
    }
    const auto axis_at = [&](int axis) {
        const int64_t *stride = loop.axes[axis].stride;
        return om_axis{loop.axes[axis].length, {stride[0], stride[order[1]], stride[order[2]]}};
    };
    const bool b_is_plain = has_packs(loop, order[QUANT_B], along, COUNT);
    if (!has_packs(loop, QUANT_OUT, along, COUNT) ||
        !has_packs(loop, order[QUANT_A], down, COUNT) ||
        !(b_is_plain || has_packs(loop, order[QUANT_B], down, COUNT)) ||
        (loop.axes[0].length | loop.axes[1].length) % COUNT != 0 ||
        !job.tiling.cover(TransposedTile<A, COUNT>::SIDE, axis_at(along), axis_at(down)))
        return strided::run(place, general);
    for (int axis = 2; axis < loop.rank; axis++) {
        const om_axis outer = axis_at(axis);
        job.tiling.outer.add(outer.length, {{outer.stride[0], outer.stride[1], outer.stride[2]}});
    }
    constexpr bool HAS_B = !std::is_same_v<B, Absent>;
    return launch(place, b_is_plain ? compare_tiles<A, B, false> : compare_tiles<A, B, HAS_B>,
                  job.tiling.blocks(), job);
}

template <class Out, class A, class B = Absent>
om_status run(om_place place, const quant_problem &problem, const strided::Job &general) {
    constexpr int COUNT = PACKED<Out, A>;
    const quant_loop &loop = problem.loop;
    bool flat = loop.axes[0].length == loop.elements && loop.elements >= COUNT;
    for (int k = 0; k < QUANT_OPERANDS; k++)
        flat &= has_packs(loop, k, 0, COUNT);
    if (flat) {
        const FlatJob job = {operation_of(problem), loop.elements / COUNT, general};
        return launch(place, run_flat<Out, A, B>, om_ceil_div(job.packs, THREADS * FLAT_ROUNDS<B>),
                      job);
    }
    if constexpr (std::is_same_v<Out, bool>)
        return compare_transposed<A, B>(place, problem, general);
    else
        return strided::run(place, general);
}

template <class Code> om_status run_on_codes(om_place place, const quant_problem &problem) {
    const strided::Job general = strided::job_of(problem);
    const int64_t b_size = problem.loop.size[QUANT_B];
    if (problem.op == QUANT_DEQUANTIZE)
        return run<float, Code>(place, problem, general);
    if (problem.op == QUANT_QUANTIZE && problem.dtypes[QUANT_A] == OM_FLOAT32)
        return run<Code, float>(place, problem, general);
    if (problem.op == QUANT_COMPARE && b_size == 0)
        return run<bool, Code>(place, problem, general);
    if (problem.op == QUANT_COMPARE && b_size == sizeof(Code))
        return run<bool, Code, Code>(place, problem, general);
    return strided::run(place, general);
}

} // namespace

om_status quant(om_place place, const quant_problem *problem) {
    const int codes = problem->op == QUANT_QUANTIZE ? QUANT_OUT : QUANT_A;
    return problem->loop.size[codes] == 1 ? run_on_codes<uint8_t>(place, *problem)
                                          : run_on_codes<int32_t>(place, *problem);
}

} // namespace om

OM_CUDA_EXPORT(om_cuda_quant, om::quant);
