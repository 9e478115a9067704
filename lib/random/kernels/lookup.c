/* Inverts a tabulated CDF: an element's class is the number of entries that are no more than its
 * uniform. The uniform's top bits index a guide, which mostly settles it. Its low bits, from a
 * second plane, are made only if an entry lies within 2^-32 of it. */
#include "random/kernels/internal.h"
#include "simd/lane_list.h"

INLINE double fine_uniform(uint32_t high, uint32_t low) {
    const uint64_t bits = 0x3ff0000000000000 | (uint64_t)high << 20 | low >> 12;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value - 1;
}

void KERNEL(fine_uniforms)(const om_philox *philox, int64_t first, int count, double *uniforms) {
    ALIGNED uint32_t high[OM_BATCH], low[OM_BATCH];
    KERNEL(philox_words)(philox, PLANE_MAIN, first, count, high);
    KERNEL(philox_words)(philox, PLANE_MAIN + 1, first, count, low);
    for (int i = 0; i < count; i++)
        uniforms[i] = fine_uniform(high[i], low[i]);
}

void KERNEL(build_guide)(om_table *table) {
    const int cells = 1 << table->bits, length = table->length;
    int32_t *guide = table->guide;
    table->cdf[length] = 2;
    int cell = 0;
    for (int k = 0; cell < cells; k++) {
        const double step = table->cdf[k] * cells;
        const int step_cell = step >= 0 && step < cells ? (int)step : cells;
        const int32_t pure = k < length ? k : table->beyond;
        for (; cell < step_cell; cell++)
            guide[cell] = pure;
        if (cell == step_cell && cell < cells)
            guide[cell++] = ~k;
    }
}

static int32_t search(const om_philox *philox, int64_t element, uint32_t word,
                      const om_table *table, int32_t k) {
    double u = word * 0x1p-32;
    while (table->cdf[k] <= u)
        k++;
    if (table->cdf[k] < u + 0x1p-32) {
        u = fine_uniform(word, om_philox_at(philox, PLANE_MAIN + 1, element / 4).word[element % 4]);
        while (table->cdf[k] <= u)
            k++;
    }
    return k < table->length ? k : table->beyond;
}

void KERNEL(look_up)(const om_philox *philox, int64_t first, int count, const om_table *table,
                     int32_t *classes) {
    ALIGNED uint32_t words[OM_BATCH];
    int32_t slots[OM_BATCH + LANES32];
    KERNEL(philox_words)(philox, PLANE_MAIN, first, count, words);
    const int32_t *guide = table->guide;
    const int shift = 32 - table->bits;
    for (int i = 0; i < count; i += LANES32) {
        UNROLL
        for (int lane = 0; lane < LANES32; lane++)
            classes[i + lane] = guide[words[i + lane] >> shift];
    }
    int listed = 0;
    for (int i = 0; i < count; i += LANES32)
        listed +=
            list_lanes(slots + listed, mask32_bits((vi32)vec_load(classes + i) < 0), LANES32, i);
    for (int k = 0; k < listed; k++) {
        const int i = slots[k];
        classes[i] = search(philox, first + i, words[i], table, ~classes[i]);
    }
}
