/* How the blocks of one long line pass on their totals within a single kernel.
 *
 * The usual look-back stops at the first finished prefix that it meets, so its rounding depends on
 * timing. Here the totals form a fixed tree with 32 branches a node. A block adds its earlier
 * siblings on each level, and the last of 32 publishes their parent. A block waits only for lower
 * ones, which the GPU starts first, and no chain of waits is longer than the tree is high. */
#ifndef OM_SCAN_LOOK_BACK_CUH
#define OM_SCAN_LOOK_BACK_CUH

#include <string.h>

#include "cuda/support.cuh"

namespace om {

/* Zero until it is published. Each half of the total shares a word with its flag, so that no fence
 * is needed. */
struct Slot {
    volatile uint64_t low, high;
};

constexpr uint64_t PUBLISHED = (uint64_t)1 << 32;

inline int64_t slots_for(int64_t parts) {
    int64_t slots = 0;
    for (; parts > 1; parts = om_ceil_div(parts, LANES))
        slots += parts;
    return slots;
}

template <class Sum> DEVICE void publish(Slot *slot, Sum total) {
    uint64_t bits;
    memcpy(&bits, &total, sizeof bits);
    slot->low = PUBLISHED | (uint32_t)bits;
    slot->high = PUBLISHED | bits >> 32;
}

template <class Sum> DEVICE Sum wait_for(const Slot *slot) {
    uint64_t low = slot->low, high = slot->high;
    while (!(low & high & PUBLISHED)) {
        __nanosleep(20);
        low = slot->low;
        high = slot->high;
    }
    const uint64_t bits = high << 32 | (uint32_t)low;
    Sum total;
    memcpy(&total, &bits, sizeof total);
    return total;
}

/* For one whole warp. Publishes this part's total, and returns that of the parts before it. */
template <class Sum> DEVICE Sum look_back(Slot *level, int64_t index, int64_t count, Sum own) {
    const int lane = thread_index() % LANES;
    Sum before = 0;
    for (bool last = true; count > 1; level += count, count = (count + LANES - 1) / LANES) {
        const int place = (int)(index % LANES);
        if (last && lane == 0)
            publish(level + index, own);
        const Sum siblings =
            warp_total<Sum>(lane < place ? wait_for<Sum>(level + index - place + lane) : 0);
        before = siblings + before;
        own = siblings + own;
        last &= place == LANES - 1;
        index /= LANES;
    }
    return before;
}

} // namespace om

#endif
