/* How the blocks of one long line pass on their totals within a single kernel.
 *
 * The usual decoupled look-back stops at the first finished prefix that it meets, so its
 * rounding depends on timing. Here the totals form a fixed tree with 32 children per node. A
 * block adds up its earlier siblings on all levels at once, with one warp per level, and the last
 * of 32 siblings publishes their parent. A block waits only for blocks of lower index, which the
 * GPU starts first, and no chain of waits is longer than the height of the tree. */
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

/* These are for one whole warp. `level` starts at the leaves, of which this block has `index` of
 * `count`, and each level's slots follow those of the level below. */

template <class Sum> DEVICE Sum earlier_siblings(const Slot<Sum> *level, int index) {
    const int lane = thread_index() % LANES, place = index % LANES;
    return warp_total<Sum>(lane < place ? wait_for<Sum>(level + index - place + lane) : Sum{});
}

/* Publishes this part's total, and that of every node whose last leaf it is. */
template <class Sum> DEVICE void publish_upwards(Slot<Sum> *level, int index, int count, Sum own) {
    for (; count > 1; level += count, count = (count - 1) / LANES + 1, index /= LANES) {
        if (thread_index() % LANES == 0)
            publish(level + index, own);
        if (index % LANES != LANES - 1)
            return;
        own = earlier_siblings(level, index) + own;
    }
}

/* The total of the earlier siblings of this part's ancestor at some height. */
template <class Sum>
OUT_OF_LINE Sum earlier_on_level(const Slot<Sum> *level, int index, int count, int height) {
    for (; height > 0; height--, index /= LANES) {
        level += count;
        count = (count - 1) / LANES + 1;
    }
    return earlier_siblings(level, index);
}

} // namespace om

#endif
