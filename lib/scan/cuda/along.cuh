/* Cumulative sums along an axis whose elements are close together, in one pass.
 *
 * Each thread adds up a run of neighbouring elements, so a warp needs only one scan over its lanes
 * for 32 runs. To keep its accesses coalesced, the warp moves the runs through shared memory:
 *
 *     in global memory    lane 0 1 2 3 | 4 5 6 7 | ...     16 bytes per lane and round
 *     in shared memory    run of lane 0 | run of lane 1 | ...
 *
 * A team of up to a block's threads takes a line. A longer line has one block per part, and the
 * blocks pass on their totals (look_back.cuh). */
#ifndef OM_SCAN_CUDA_ALONG_CUH
#define OM_SCAN_CUDA_ALONG_CUH

#include "scan/cuda/look_back.cuh"
#include "scan/cuda/sums.cuh"

namespace om {

struct AlongJob {
    Lines lines;
    int team;
    Divisor parts; /* per line */
    void *slots;
    int64_t slots_per_line;
    int levels; /* of their tree */
};

/* Packs need both tensors to be contiguous and aligned, and to run in the same direction. */
enum class Access { ELEMENTS, PACKS, REVERSED_PACKS };

/* A run has at least 64 bytes, unless it is a whole line of at most this many elements. */
constexpr int SHORT_LINE = 8;

template <class T, int ITEMS, Access ACCESS> struct Runs {
    static constexpr bool ALIGNED = ACCESS != Access::ELEMENTS,
                          REVERSED = ACCESS == Access::REVERSED_PACKS;
    using Held = typename T::Held;
    static constexpr int WIDE = 16 / sizeof(Held) < ITEMS ? 16 / sizeof(Held) : ITEMS;
    static constexpr int PIECES = ITEMS / WIDE;
    /* Global memory is accessed in so many elements, and a warp's runs take so many rounds. */
    static constexpr int PACKED = ALIGNED ? WIDE : 1, ROUNDS = ITEMS / PACKED;
    using Packed = Pack<Held, PACKED>;

    /* An odd number of pieces per run keeps the lanes in different banks. */
    Pack<Held, WIDE> pieces[THREADS][PIECES | 1];

    /* Each thread passes the address and the length of its own run. A run is padded with zeros. */
    METHOD void load(const Lines &lines, char *first, int count) {
        const int64_t offset = offset_in_run(lines.step[IN]);
        Packed loaded[ROUNDS] = {};
#pragma unroll
        for (int round = 0; round < ROUNDS; round++) {
            const char *from = pinned(run_of_owner(first, round) + offset);
            if (!exists(count, round))
                continue;
            if constexpr (ALIGNED)
                loaded[round] =
                    converted(*reinterpret_cast<const Pack<typename T::In, PACKED> *>(from));
            else
                loaded[round].at[0] = T::load(lines, from);
        }
#pragma unroll
        for (int round = 0; round < ROUNDS; round++)
            shared(round) = in_order(loaded[round]);
        __syncwarp();
    }

    METHOD void store(const Lines &lines, char *first, int count) {
        const int64_t offset = offset_in_run(lines.step[OUT]);
        __syncwarp();
#pragma unroll
        for (int round = 0; round < ROUNDS; round++) {
            char *to = pinned(run_of_owner(first, round) + offset);
            if (!exists(count, round))
                continue;
            if constexpr (ALIGNED)
                *reinterpret_cast<Packed *>(to) = in_order(shared(round));
            else
                T::store(lines, to, shared(round).at[0]);
        }
    }

  private:
    /* In each round, a lane moves the elements from this place on, in the run of this lane. */
    DEVICE unsigned place() {
        return threadIdx.x % ROUNDS * PACKED;
    }

    DEVICE unsigned owner(int round) {
        return threadIdx.x % LANES / ROUNDS + round * (LANES / ROUNDS);
    }

    DEVICE bool exists(int count, int round) {
        return (int)place() < __shfl_sync(ALL_LANES, count, (int)owner(round));
    }

    DEVICE char *run_of_owner(char *first, int round) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): only numbers can be shuffled
        return (char *)__shfl_sync(ALL_LANES, (uintptr_t)first, (int)owner(round));
    }

    /* Of the lowest of those elements. */
    DEVICE int64_t offset_in_run(int64_t step) {
        return (place() + (REVERSED ? PACKED - 1 : 0)) * step;
    }

    METHOD Packed &shared(int round) {
        Pack<Held, WIDE> *run = pieces[threadIdx.x / LANES * LANES + owner(round)];
        return reinterpret_cast<Packed *>(run)[place() / PACKED];
    }

    template <class From> DEVICE Packed converted(Pack<From, PACKED> pack) {
        Packed result;
#pragma unroll
        for (int k = 0; k < PACKED; k++)
            result.at[k] = convert<Held>(pack.at[k]);
        return result;
    }

    DEVICE Packed in_order(Packed pack) {
        Packed result;
#pragma unroll
        for (int k = 0; k < PACKED; k++)
            result.at[k] = pack.at[REVERSED ? PACKED - 1 - k : k];
        return result;
    }
};

/* For one warp. Replaces each warp's total by that of the earlier warps of its team. */
template <class Sum>
OUT_OF_LINE void scan_warp_totals(const AlongJob &job, Sum *of_warps, Slot<Sum> *slots, int part) {
    const int lane = thread_index() % LANES, team = job.team / LANES;
    Sum total = of_warps[lane % WARPS];
    const Sum before = scan_lanes<WARPS>(total, lane & (team - 1), team);
    if (lane < WARPS)
        of_warps[lane] = before;
    publish_upwards(slots, part, (int)job.parts.value, __shfl_sync(ALL_LANES, total, WARPS - 1));
}

/* For a team of several warps. Given its own warp's total in the last lane, returns the sum of
 * everything before this warp. */
template <class Sum> DEVICE Sum scan_warps(const AlongJob &job, int64_t line, int part, Sum total) {
    __shared__ Sum of_warps[WARPS], of_levels[WARPS];
    const int lane = thread_index() % LANES, warp = thread_index() / LANES;
    Slot<Sum> *slots = static_cast<Slot<Sum> *>(job.slots) + line * job.slots_per_line;
    if (lane == LANES - 1)
        of_warps[warp] = total;
    __syncthreads();
    if (warp == WARPS - 1) {
        scan_warp_totals(job, of_warps, slots, part);
    } else if (warp < job.levels) {
        total = earlier_on_level(slots, part, (int)job.parts.value, warp);
        if (lane == 0)
            of_levels[warp] = total;
    }
    __syncthreads();
    Sum before = of_warps[warp];
#pragma unroll 1
    for (int level = 0; level < job.levels; level++)
        before += of_levels[level];
    return before;
}

template <class T, int ITEMS, Access ACCESS> CROWDED_KERNEL(scan_along, AlongJob, 4) {
    using Sum = typename T::Sum;
    using Block = Runs<T, ITEMS, ACCESS>;
    __shared__ Block runs;
    const Lines &lines = job.lines;
    const int team = ITEMS > SHORT_LINE ? job.team : 1, member = thread_index() & (team - 1);
    int group = (int)block_index();
    const int part = ITEMS > SHORT_LINE ? job.parts.take(group) : 0;
    const int64_t line = ((int64_t)group * THREADS + thread_index()) >> (__ffs(team) - 1);
    const int64_t first = ((int64_t)part * THREADS + member) * ITEMS;
    const bool exists = line < lines.starts.count && first < lines.length;
    const int count = exists ? (int)least_of<int64_t>(lines.length - first, ITEMS) : 0;
    const Offsets<2> start = lines.starts.at(exists ? line : 0);
    const auto run_in = [&](int side) {
        return lines.data[side] + start.of[side] + (exists ? first : 0) * lines.step[side];
    };
    runs.load(lines, run_in(IN), count);

    auto *own = runs.pieces[thread_index()];
    Sum before = {};
    if (team > 1) {
        Sum total = {};
#pragma unroll
        for (int piece = 0; piece < Block::PIECES; piece++) {
            const auto elements = own[piece];
#pragma unroll
            for (int k = 0; k < Block::WIDE; k++)
                total += convert<typename T::Term>(elements.at[k]);
        }
        before = scan_lanes(total, member % LANES, team);
        if (team > LANES)
            before = scan_warps(job, line, part, total) + before;
    }
    typename T::Running running(before);
#pragma unroll
    for (int piece = 0; piece < Block::PIECES; piece++) {
        auto elements = own[piece];
#pragma unroll
        for (int k = 0; k < Block::WIDE; k++)
            elements.at[k] = running.advance(elements.at[k], lines.exclusive);
        own[piece] = elements;
    }
    runs.store(lines, run_in(OUT), count);
}

/* Whether one side's lines are contiguous, and consist of whole, aligned packs. */
inline bool has_packs(const Lines &lines, int side, int64_t size, int packed) {
    uint64_t bits = (uintptr_t)lines.data[side] + (lines.step[side] < 0 ? (uint64_t)size : 0);
    for (int axis = 0; axis < lines.starts.rank; axis++)
        bits |= (uint64_t)lines.starts.axes[axis].step.of[side];
    return om_abs(lines.step[side]) == size && lines.length % packed == 0 &&
           bits % (uint64_t)(packed * size) == 0;
}

template <class T, int ITEMS> om_status run_along(om_place place, const Lines &lines) {
    const int team = power_of_two_from(om_ceil_div(lines.length, ITEMS), THREADS);
    AlongJob job = {lines,   team, Divisor(om_ceil_div(lines.length, THREADS * ITEMS)),
                    nullptr, 0,    0};
    for (int64_t count = job.parts.value; count > 1; count = om_ceil_div(count, LANES)) {
        job.slots_per_line += count;
        job.levels++;
    }
    Scratch scratch(place);
    if (const int64_t count = lines.starts.count * job.slots_per_line) {
        Slot<typename T::Sum> *slots;
        OM_TRY(scratch.take(count, &slots));
        OM_TRY(clear(place, slots, (size_t)count * sizeof *slots));
        job.slots = slots;
    }
    auto kernel = scan_along<T, ITEMS, Access::ELEMENTS>;
    if constexpr (!T::ANY) {
        constexpr int PACKED = Runs<T, ITEMS, Access::PACKS>::PACKED;
        const bool aligned = has_packs(lines, IN, sizeof(typename T::In), PACKED) &&
                             has_packs(lines, OUT, sizeof(typename T::Held), PACKED);
        if (aligned && lines.step[IN] > 0 && lines.step[OUT] > 0)
            kernel = scan_along<T, ITEMS, Access::PACKS>;
        if constexpr (ITEMS > SHORT_LINE)
            if (aligned && lines.step[IN] < 0 && lines.step[OUT] < 0)
                kernel = scan_along<T, ITEMS, Access::REVERSED_PACKS>;
    }
    return launch(place, kernel, om_ceil_div(lines.starts.count * job.parts.value * team, THREADS),
                  job);
}

template <class T> om_status run_along(om_place place, const Lines &lines) {
    return lines.length <= SHORT_LINE / 2 ? run_along<T, SHORT_LINE / 2>(place, lines)
           : lines.length <= SHORT_LINE   ? run_along<T, SHORT_LINE>(place, lines)
                                          : run_along < T,
           sizeof(typename T::Held) == 2 ? 32 : 16 > (place, lines);
}

} // namespace om

#endif
