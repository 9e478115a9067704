/* What the kernels along and across the axis share: their types, and sums within a thread and a
 * warp. A lane is a thread of a warp, and a team is the threads that work on one line together. */
#ifndef OM_SCAN_CUDA_SUMS_CUH
#define OM_SCAN_CUDA_SUMS_CUH

#include "cuda/elements.cuh"
#include "cuda/walk.cuh"
#include "scan/cuda/compensated.cuh"

extern "C" {
#include "scan/problem.h"
}

namespace om {

constexpr int IN = 0, OUT = 1;

struct Lines {
    char *data[2];
    om_dtype dtypes[2];
    bool exclusive;
    int64_t length, step[2];
    Walk<2> starts;
};

template <class InType, class OutType, class SumType> struct Types {
    using In = InType;
    using Sum = SumType;
    using Term = std::conditional_t<std::is_same_v<Sum, Compensated>, double, Sum>;
    static constexpr bool ANY = std::is_same_v<In, Any>;
    /* A thread holds its elements, and then its results, in this type. */
    using Held = std::conditional_t<ANY, Term, OutType>;

    DEVICE Held load(const Lines &lines, const char *from) {
        if constexpr (ANY)
            return load_any<Held>(from, lines.dtypes[IN]);
        else
            return convert<Held>(*reinterpret_cast<const In *>(from));
    }

    DEVICE void store(const Lines &lines, char *to, Held value) {
        if constexpr (ANY)
            store_any(to, lines.dtypes[OUT], value);
        else
            *reinterpret_cast<Held *>(to) = value;
    }

    /* A running sum, and its latest value as a result. */
    struct Running {
        Sum sum;
        Held result;

        METHOD explicit Running(Sum start) : sum(start), result(convert<Held>((Term)start)) {
        }

        METHOD Held advance(Held element, bool exclusive) {
            const Held before = result;
            *this = Running(sum + convert<Term>(element));
            return exclusive ? before : result;
        }
    };
};

/* A scan within a team whose members lie `spacing` lanes apart. `place` is this thread's
 * distance in lanes from the first member, and `width` the number of lanes that the team spans.
 * Returns the exclusive sum, and replaces `value` by the inclusive one. */
template <int WIDEST = LANES, class Sum>
DEVICE Sum scan_lanes(Sum &value, int place, int width, int spacing = 1) {
#pragma unroll
    for (int distance = 1; distance < WIDEST; distance *= 2) {
        if (distance < spacing || distance >= width)
            continue;
        const Sum earlier = __shfl_up_sync(ALL_LANES, value, distance);
        value = place >= distance ? earlier + value : value;
    }
    const Sum before = __shfl_up_sync(ALL_LANES, value, spacing % LANES);
    return place >= spacing ? before : Sum{};
}

} // namespace om

#endif
