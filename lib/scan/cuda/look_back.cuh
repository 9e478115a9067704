/* How the blocks of one long line pass on their totals within a single kernel.
 *
 * The usual decoupled look-back stops at the first finished prefix that it meets, so its
 * rounding depends on timing. Here the totals form a fixed tree with 32 children per node. On
 * each level a block adds up its earlier siblings, and the last of 32 siblings publishes their
 * parent. A block waits only for blocks of lower index, which the GPU starts first, and no chain
 * of waits is longer than the height of the tree. */
#ifndef OM_SCAN_CUDA_LOOK_BACK_CUH
#define OM_SCAN_CUDA_LOOK_BACK_CUH

#include <string.h>

#include "cuda/support.cuh"

namespace om {

/* Zero until it is published. Each 32 bits of the total share a word with their own flag, so that
 * no fence is needed. */
template <class Sum> struct Slot {
    static constexpr int WORDS = sizeof(Sum) / sizeof(uint32_t);
    volatile uint64_t words[WORDS];
};

constexpr uint64_t PUBLISHED = (uint64_t)1 << 32;

inline int64_t slots_for(int64_t parts) {
    int64_t slots = 0;
    for (; parts > 1; parts = om_ceil_div(parts, LANES))
        slots += parts;
    return slots;
}

template <class Sum> DEVICE void publish(Slot<Sum> *slot, Sum total) {
    uint32_t bits[Slot<Sum>::WORDS];
    memcpy(bits, &total, sizeof bits);
#pragma unroll
    for (int k = 0; k < Slot<Sum>::WORDS; k++)
        slot->words[k] = PUBLISHED | bits[k];
}

template <class Sum> DEVICE Sum wait_for(const Slot<Sum> *slot) {
    uint32_t bits[Slot<Sum>::WORDS];
    for (;; __nanosleep(20)) {
        uint64_t ready = PUBLISHED;
#pragma unroll
        for (int k = 0; k < Slot<Sum>::WORDS; k++) {
            const uint64_t word = slot->words[k];
            ready &= word;
            bits[k] = (uint32_t)word;
        }
        if (ready)
            break;
    }
    Sum total;
    memcpy(&total, bits, sizeof total);
    return total;
}

/* For one whole warp. Publishes this part's total, and returns that of the parts before it. */
template <class Sum> DEVICE Sum look_back(Slot<Sum> *level, int64_t index, int64_t count, Sum own) {
    const int lane = thread_index() % LANES;
    Sum before = {};
    for (bool last = true; count > 1; level += count, count = (count + LANES - 1) / LANES) {
        const int place = (int)(index % LANES);
        if (last && lane == 0)
            publish(level + index, own);
        const Sum siblings =
            warp_total<Sum>(lane < place ? wait_for<Sum>(level + index - place + lane) : Sum{});
        before = siblings + before;
        own = siblings + own;
        last &= place == LANES - 1;
        index /= LANES;
    }
    return before;
}

} // namespace om

#endif
