/* Inverts a tabulated CDF with a guide table. An element's class is the number of entries that
 * are at most its uniform u. The guide cuts [0, 1) into equal cells, which u's top bits index:
 *
 *     classes   |     0      |  1 |          2          |
 *     cells     |    |    |    |    |    |    |    |    |
 *     guide       0    0   ~0   ~1    2    2    2    2
 *
 * A cell within one class gives the answer at once. For the others, a linear search starts at
 * the class that is stored inverted. u's low 20 bits come from a second plane, and are made only
 * if an entry of the CDF lies within 2^-32 of u. */
#include "core/arith.h"
#include "random/kernels/internal.h"
#include "simd/lane_list.h"
#include "simd/math.h"

INLINE double fine_uniform(uint32_t high, uint32_t low) {
    const uint64_t bits = 0x3ff0000000000000 | (uint64_t)high << 20 | low >> 12;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value - 1;
}

void KERNEL(fine_uniforms)(const om_philox *philox, int64_t first, int count, double *uniforms) {
    OM_ASSERT(count <= OM_BATCH);
    ALIGNED uint32_t high[OM_BATCH], low[OM_BATCH];
    KERNEL(philox_words)(philox, PLANE_MAIN, first, count, high);
    KERNEL(philox_words)(philox, PLANE_MAIN + 1, first, count, low);
    for (int i = 0; i < count; i++)
        uniforms[i] = fine_uniform(high[i], low[i]);
}

void KERNEL(build_guide)(om_table *table) {
    OM_ASSERT(table->length > 0 && table->bits > 0 && table->bits < 31);
    const int cells = 1 << table->bits, length = table->length, beyond = table->beyond;
    int32_t *guide = table->guide;
    table->cdf[length] = 2;
    /* Each class writes a whole vector of cells, even if it has fewer, which saves a branch. A
     * later class overwrites the excess. The entry 2 above ends every search. */
    for (int k = 0, cell = 0; cell < cells; k++) {
        const vf64 step = f64_splat(table->cdf[k] * cells);
        const int step_cell = (int)f64_greater(f64_lesser(step, f64_splat(cells)), (vf64){0})[0];
        const vu8 pure = (vu8)VEC_SPLAT(vi32, k < length ? k : beyond);
        vec_store(guide + cell, pure);
        for (int next = cell + LANES32; next < step_cell; next += LANES32)
            vec_store(guide + next, pure);
        guide[om_max(step_cell, cell)] = ~k;
        cell = (int)om_max(step_cell + 1, cell);
    }
}

static int32_t search(const om_philox *philox, int64_t element, uint32_t word,
                      const om_table *table, int32_t k) {
    double u = word * 0x1p-32;
    k += table->cdf[k] <= u; /* most such cells hold one step; a branch would mispredict */
    while (table->cdf[k] <= u)
        k++;
    if (table->cdf[k] < u + 0x1p-32) {
        u = fine_uniform(word, om_philox_word(philox, PLANE_MAIN + 1, element));
        while (table->cdf[k] <= u)
            k++;
    }
    return k < table->length ? k : table->beyond;
}

void KERNEL(look_up)(const om_philox *philox, int64_t first, int count, const om_table *table,
                     int32_t *classes) {
    OM_ASSERT(count <= OM_BATCH && table->bits > 0);
    ALIGNED uint32_t words[OM_BATCH];
    int32_t indices[OM_BATCH + LANES32];
    KERNEL(philox_words)(philox, PLANE_MAIN, first, count, words);
    const int32_t *guide = table->guide;
    const int shift = 32 - table->bits;
    for (int i = 0; i < count; i += LANES32)
        vec_store(classes + i, (vu8)((vu32)vec_load(words + i) >> shift));
    uint8_t marks[MARK_BYTES(OM_BATCH)];
    for (int i = 0; i < count; i += LANES32) {
        const vi32 found = i32_gather(guide, classes + i);
        vec_store(classes + i, (vu8)found);
        mark_lanes(marks, i, mask32_bits(found < 0), LANES32);
    }
    const int listed = list_marked(marks, count, indices);
    for (int k = 0; k < listed; k++) {
        const int i = indices[k];
        classes[i] = search(philox, first + i, words[i], table, ~classes[i]);
    }
}
