/* Cumulative sums on the GPU. Sums have 64 bits, and float sums also carry their rounding errors
 * (compensated.cuh). The layout alone fixes the grouping of the additions, so every run gives
 * the same bits.
 *
 * A quad is four neighbouring elements, which one thread loads together. A lane is a thread of a
 * warp. A team is the threads, or the warps, that share one line. There are three kernels:
 *
 *     scan_short_lines    along the axis, up to 128 elements: a team of threads per line
 *     scan_long_lines     along the axis: a team of warps per line, or a block per part of one
 *     scan_across_lines   across the axis: a quad is four channels, and a thread takes several rows
 */
#include "cuda/elements.cuh"
#include "cuda/walk.cuh"
#include "scan/cuda/compensated.cuh"
#include "scan/cuda/look_back.cuh"

extern "C" {
#include "core/dtype.h"
#include "scan/problem.h"
}

namespace om {
namespace {

constexpr int IN = 0, OUT = 1;
constexpr int ROUNDS = 4;                    /* quads that a thread has in flight along a line */
constexpr int SHORT_LINE = LANES * QUAD;     /* one round of one warp */
constexpr int STRETCH = ROUNDS * SHORT_LINE; /* the elements that one warp takes of a longer line */

struct Job {
    char *in, *out;
    om_dtype in_dtype, out_dtype;
    bool exclusive;
    scan_dim axis;
    Walk<2> lines; /* the dims other than the axis and `channels` */
    int team;      /* its size; across the axis, the threads side by side in a row */
    Divisor parts; /* per line; each part is one block's */

    void *slots;
    int64_t slots_per_line;

    scan_dim channels;
    Divisor quads; /* per row of channels */
    int64_t part_length;
    void *totals; /* per part and channel */
};

template <class InType, class OutType, class SumType> struct Types {
    using In = InType;
    using Out = OutType;
    using Sum = SumType;
    static constexpr bool COMPENSATED = std::is_same_v<Sum, Compensated>;
    using Term = std::conditional_t<COMPENSATED, double, Sum>;
    /* ROWS is the quads that a thread has in flight across the axis, and BLOCKS the blocks of
     * scan_long_lines per multiprocessor. Compensated sums take twice the registers, and would
     * spill with more. */
    static constexpr int ROWS = COMPENSATED ? 4 : 6, BLOCKS = COMPENSATED ? 3 : 4;
};

/* A scan within a team whose members lie `spacing` lanes apart. `place` is this thread's
 * distance in lanes from the first member, and `width` the number of lanes that the team spans.
 * Returns the exclusive sum, and replaces `value` by the inclusive one. */
template <class Sum> DEVICE Sum scan_lanes(Sum &value, int place, int width, int spacing = 1) {
    for (int distance = spacing; distance < width; distance *= 2) {
        const Sum earlier = __shfl_up_sync(ALL_LANES, value, distance);
        value = place >= distance ? earlier + value : value;
    }
    const Sum before = __shfl_up_sync(ALL_LANES, value, spacing % LANES);
    return place >= spacing ? before : Sum{};
}

/* Adds `value` to `running`, and replaces it by its result. */
template <class Sum, class Term> DEVICE void advance(const Job &job, Sum &running, Term &value) {
    const Sum before = running;
    running += value;
    value = (Term)(job.exclusive ? before : running);
}

/* One thread's elements of a line, from element `first` on. */
struct Run {
    Offsets<2> start;
    int64_t first, length; /* the length is 0 for a line that does not exist */

    METHOD Run(const Job &job, int64_t line, int64_t from)
        : start(job.lines.at(least_of(line, job.lines.count - 1))), first(from),
          length(line < job.lines.count ? job.axis.length : 0) {
    }

    METHOD Quad quad(const Job &job, int side, int ahead) const {
        const int count = quad_count(length - first - ahead);
        const int64_t step = side == IN ? job.axis.in : job.axis.out;
        return {(side == IN ? job.in : job.out) + start.of[side] +
                    (count ? (first + ahead) * step : 0),
                step, count, side == IN ? job.in_dtype : job.out_dtype};
    }
};

template <class T> using Loaded = Fetched<typename T::In, typename T::Term>;

template <class T> DEVICE typename T::Sum total_of(const Job &job, const Loaded<T> &loaded) {
    typename T::Term values[QUAD];
    unpack(loaded, job.axis.in, values);
    return typename T::Sum{values[0]} + values[1] + values[2] + values[3];
}

template <class T>
DEVICE void store_run(const Job &job, const Quad &to, const Loaded<T> &loaded,
                      typename T::Sum running) {
    typename T::Term values[QUAD];
    unpack(loaded, job.axis.in, values);
#pragma unroll
    for (int k = 0; k < QUAD; k++)
        advance(job, running, values[k]);
    to.store<typename T::Out>(values);
}

template <class T> CROWDED_KERNEL(scan_short_lines, Job, 4) {
    const int place = thread_index() & (job.team - 1), shift = __ffs(job.team) - 1;
    Loaded<T> loaded[ROUNDS];
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        const Run run(job, item_index(round, ROUNDS) >> shift, place * QUAD);
        loaded[round] = run.quad(job, IN, 0).fetch<typename T::In, typename T::Term>();
    }
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        const Run run(job, item_index(round, ROUNDS) >> shift, place * QUAD);
        typename T::Sum total = total_of<T>(job, loaded[round]);
        store_run<T>(job, run.quad(job, OUT, 0), loaded[round], scan_lanes(total, place, job.team));
    }
}

/* A team of warps takes a line, or a block takes one part of it. */
template <class T> CROWDED_KERNEL(scan_long_lines, Job, T::BLOCKS) {
    using Sum = typename T::Sum;
    __shared__ Sum warp_totals[WARPS], earlier_parts;
    const int lane = thread_index() % LANES, warp = thread_index() / LANES;
    const int member = warp & (job.team - 1);
    int64_t line = (block_index() * WARPS + warp) >> (__ffs(job.team) - 1);
    const int64_t part = job.parts.take(line);
    const Run run(job, line, (part * WARPS + member) * STRETCH + lane * QUAD);
    Loaded<T> loaded[ROUNDS];
#pragma unroll
    for (int round = 0; round < ROUNDS; round++)
        loaded[round] =
            run.quad(job, IN, round * SHORT_LINE).fetch<typename T::In, typename T::Term>();
    Sum before[ROUNDS], so_far = {};
#pragma unroll
    for (int round = 0; round < ROUNDS; round++) {
        Sum total = total_of<T>(job, loaded[round]);
        before[round] = so_far + scan_lanes(total, lane, LANES);
        so_far += __shfl_sync(ALL_LANES, total, LANES - 1);
    }
    if (lane == 0)
        warp_totals[warp] = so_far;
    __syncthreads();

    Sum offset = {};
    if (job.parts.value > 1) {
        if (warp == 0) {
            const Sum own = warp_total<Sum>(lane < WARPS ? warp_totals[lane] : Sum{});
            Slot<Sum> *slots = static_cast<Slot<Sum> *>(job.slots) + line * job.slots_per_line;
            const Sum earlier = look_back(slots, part, job.parts.value, own);
            if (lane == 0)
                earlier_parts = earlier;
        }
        __syncthreads();
        offset = earlier_parts;
    }
    for (int other = warp - member; other < warp; other++)
        offset += warp_totals[other];
#pragma unroll
    for (int round = 0; round < ROUNDS; round++)
        store_run<T>(job, run.quad(job, OUT, round * SHORT_LINE), loaded[round],
                     offset + before[round]);
}

/* Given each thread's sums over its own rows, sets `above` to the sum of all earlier rows, and
 * adds the whole block's total to `carry`. */
template <class Sum>
DEVICE void scan_down(int team_width, Sum (&sums)[QUAD], Sum (&above)[QUAD], Sum (&carry)[QUAD]) {
    __shared__ Sum band_totals[QUAD][THREADS];
    const int band = greatest_of(team_width, LANES), column = thread_index() & (team_width - 1);
    const int place = thread_index() & (band - 1), own_band = thread_index() - place;
    __syncthreads();
#pragma unroll
    for (int k = 0; k < QUAD; k++) {
        above[k] = scan_lanes(sums[k], place, LANES, team_width);
        if (place >= band - team_width)
            band_totals[k][own_band + column] = sums[k];
    }
    __syncthreads();
    for (int other = 0; other < THREADS; other += band) {
#pragma unroll
        for (int k = 0; k < QUAD; k++) {
            above[k] = other == own_band ? carry[k] + above[k] : above[k];
            carry[k] += band_totals[k][other + column];
        }
    }
}

/* The threads form a grid: `team` of them side by side, each on four channels, and the others on
 * later rows. Without an output, the kernel only stores the total of each part. */
template <class T> CROWDED_KERNEL(scan_across_lines, Job, 2) {
    using Sum = typename T::Sum;
    constexpr int ROWS = T::ROWS;
    const int deep = THREADS / job.team, depth = thread_index() / job.team;
    const int64_t all_quads = job.lines.count * job.quads.value;
    int64_t strip = block_index();
    const int64_t part = job.parts.take(strip);
    const int64_t quad = strip * job.team + thread_index() % job.team;
    int64_t outer = least_of(quad, all_quads - 1);
    const int64_t channel = job.quads.take(outer) * QUAD;
    const int width = quad < all_quads ? quad_count(job.channels.length - channel) : 0;
    const Offsets<2> start = job.lines.at(outer);
    const int64_t in = start.of[IN] + channel * job.channels.in,
                  out = start.of[OUT] + channel * job.channels.out;
    Sum *totals = static_cast<Sum *>(job.totals), carry[QUAD] = {}, above[QUAD];

    if (job.out && part > 0) {
        Sum sums[QUAD] = {};
        for (int64_t earlier = depth; earlier < part && width > 0; earlier += deep)
#pragma unroll
            for (int k = 0; k < QUAD; k++)
                sums[k] += totals[(earlier * all_quads + quad) * QUAD + k];
        scan_down(job.team, sums, above, carry);
    }
    const int64_t end = least_of((part + 1) * job.part_length, job.axis.length);
    for (int64_t top = part * job.part_length; top < end; top += deep * ROWS) {
        const int64_t first = top + depth * ROWS;
        Loaded<T> loaded[ROWS];
        typename T::Term values[QUAD];
        Sum sums[QUAD] = {};
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const Quad from = {job.in + in + least_of(first + row, end - 1) * job.axis.in,
                               job.channels.in, first + row < end ? width : 0, job.in_dtype};
            loaded[row] = from.fetch<typename T::In, typename T::Term>();
        }
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            unpack(loaded[row], job.channels.in, values);
#pragma unroll
            for (int k = 0; k < QUAD; k++)
                sums[k] += values[k];
        }
        scan_down(job.team, sums, above, carry);
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            if (!job.out || first + row >= end)
                continue;
            unpack(loaded[row], job.channels.in, values);
#pragma unroll
            for (int k = 0; k < QUAD; k++)
                advance(job, above[k], values[k]);
            const Quad to = {job.out + out + (first + row) * job.axis.out, job.channels.out, width,
                             job.out_dtype};
            to.store<typename T::Out>(values);
        }
    }
#pragma unroll
    for (int k = 0; k < QUAD; k++)
        if (!job.out && depth == 0 && width > 0)
            totals[(part * all_quads + quad) * QUAD + k] = carry[k];
}

template <class T> om_status run_along(om_place place, Job &job) {
    if (job.axis.length <= SHORT_LINE) {
        job.team = power_of_two_from(om_ceil_div(job.axis.length, QUAD), LANES);
        return launch(place, scan_short_lines<T>,
                      om_ceil_div(job.lines.count * job.team, THREADS * ROUNDS), job);
    }
    job.team = power_of_two_from(om_ceil_div(job.axis.length, STRETCH), WARPS);
    job.parts = Divisor(om_ceil_div(job.axis.length, WARPS * STRETCH));
    job.slots_per_line = slots_for(job.parts.value);
    Scratch scratch(place);
    if (const int64_t count = job.lines.count * job.slots_per_line) {
        Slot<typename T::Sum> *slots;
        OM_TRY(scratch.take(count, &slots));
        OM_TRY(clear(place, slots, (size_t)count * sizeof *slots));
        job.slots = slots;
    }
    return launch(place, scan_long_lines<T>,
                  om_ceil_div(job.lines.count * job.parts.value * job.team, WARPS), job);
}

template <class T> om_status run_across(om_place place, Job &job) {
    /* These are constants and not the device's own figures, on which no result may depend. */
    constexpr int MIN_TEAM_WIDTH = 8, ENOUGH_BLOCKS = 256, BLOCKS_IF_CUT = 1024, ROWS = T::ROWS;
    job.quads = Divisor(om_ceil_div(job.channels.length, QUAD));
    const int64_t quads = job.lines.count * job.quads.value;
    job.team = power_of_two_from(quads, MIN_TEAM_WIDTH);
    while (
        job.team < THREADS && job.team < quads &&
        (THREADS / job.team / 2 * ROWS >= job.axis.length || quads / job.team >= 2 * BLOCKS_IF_CUT))
        job.team *= 2;
    const int64_t strips = om_ceil_div(quads, job.team), step = THREADS / job.team * ROWS;
    const int64_t wanted = strips < ENOUGH_BLOCKS ? BLOCKS_IF_CUT / strips : 1;
    job.part_length = om_round_up(om_max(om_ceil_div(job.axis.length, wanted), 2 * step), step);
    job.parts = Divisor(om_ceil_div(job.axis.length, job.part_length));
    Scratch scratch(place);
    if (job.parts.value > 1) {
        typename T::Sum *totals;
        OM_TRY(scratch.take(job.parts.value * quads * QUAD, &totals));
        job.totals = totals;
        Job summing = job;
        summing.out = nullptr;
        OM_TRY(launch(place, scan_across_lines<T>, strips * job.parts.value, summing));
    }
    return launch(place, scan_across_lines<T>, strips * job.parts.value, job);
}

template <class In, class Out, class Sum> om_status run(om_place place, Job &job) {
    return job.channels.length ? run_across<Types<In, Out, Sum>>(place, job)
                               : run_along<Types<In, Out, Sum>>(place, job);
}

} // namespace

om_status scan(om_place place, const scan_problem *problem, void *out, const void *in) {
    const om_dtype from = problem->in_dtype, to = problem->out_dtype;
    Job job = {};
    job.in = const_cast<char *>(static_cast<const char *>(in)) + problem->in_start;
    job.out = static_cast<char *>(out) + problem->out_start;
    job.in_dtype = from;
    job.out_dtype = to;
    job.exclusive = problem->exclusive;
    job.axis = problem->axis;
    const bool across =
        problem->rank > 0 && (job.axis.length == 1 || problem->dims[0].out < om_abs(job.axis.out));
    if (across)
        job.channels = problem->dims[0];
    for (int k = across; k < problem->rank; k++)
        job.lines.add(problem->dims[k].length, {{problem->dims[k].in, problem->dims[k].out}});

    if (from == to && to == OM_FLOAT32)
        return run<float, float, Compensated>(place, job);
    if (from == to && to == OM_FLOAT64)
        return run<double, double, Compensated>(place, job);
    /* Float16 numbers are multiples of 2^-24, so a double holds their sums exactly up to 2^29. */
    if (from == to && to == OM_FLOAT16)
        return run<__half, __half, double>(place, job);
    if (from == OM_INT32 && to == OM_INT64)
        return run<int32_t, int64_t, unsigned long long>(place, job);
    return om_dtype_is_float(to) ? run<Any, Any, Compensated>(place, job)
                                 : run<Any, Any, unsigned long long>(place, job);
}

} // namespace om

OM_CUDA_EXPORT(om_cuda_scan, om::scan);
