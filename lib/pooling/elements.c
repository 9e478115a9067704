/* The method that takes one element at a time. It compares bits, and so converts nothing. */
#include "pooling/elements.h"

/* The bits of infinity. Those of a 16-bit number go into the upper half of a word. */
static uint32_t infinity_of(om_dtype dtype) {
    return dtype == OM_FLOAT16 ? 0x7c000000 : 0x7f800000;
}

static inline uint32_t load_bits(const char *from, bool wide) {
    return wide ? *(const uint32_t *)from : (uint32_t) * (const uint16_t *)from << 16;
}

/* An integer that is ordered as the number is. It is the same for both zeros. */
static inline int32_t rank_of(uint32_t bits) {
    const int32_t magnitude = (int32_t)(bits & INT32_MAX);
    return bits >> 31 ? -magnitude : magnitude;
}

void om_pool_elements(const pool_problem *problem, const pool_plane *plane, int64_t row,
                      int64_t column, int64_t count) {
    const pool_axis *down = &problem->down, *across = &problem->across;
    const pool_window rows = window_of(down, row);
    const uint32_t infinity = infinity_of(problem->dtype);
    const bool wide = problem->dtype == OM_FLOAT32;
    for (const int64_t end = column + count; column < end; column++) {
        const pool_window columns = window_of(across, column);
        uint32_t best = infinity | 1u << 31;
        int32_t best_rank = rank_of(best);
        int64_t index = rows.first * across->inputs + columns.first;
        for (int64_t i = 0, y = rows.first; i < rows.taps; i++, y += down->dilation) {
            for (int64_t j = 0, x = columns.first; j < columns.taps; j++, x += across->dilation) {
                const uint32_t bits = load_bits(element_at(problem, plane, X, y, x), wide);
                const bool is_nan = (bits & INT32_MAX) > infinity;
                if (is_nan || rank_of(bits) > best_rank) {
                    best = bits;
                    best_rank = is_nan ? INT32_MAX : rank_of(bits);
                    index = y * across->inputs + x;
                }
            }
        }
        char *to = element_at(problem, plane, OUT, row, column);
        if (wide)
            *(uint32_t *)to = best;
        else
            *(uint16_t *)to = (uint16_t)(best >> 16);
        if (problem->has_indices)
            *(int64_t *)element_at(problem, plane, INDICES, row, column) = index;
    }
}
