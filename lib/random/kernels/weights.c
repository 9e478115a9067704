/* The CDF of a row of weights. Each group of weights is totalled in SUMS interleaved partial
 * sums, so that the order of the additions is the same at every vector width. Within a group,
 * the running sums are added in order. */
#include <math.h>

#include "random/kernels/params.h"

enum { SUMS = 8, SUM_VECTORS = SUMS / LANES64, MAX_WAYS = 4, MAX_SEARCHES = 8 };

INLINE void add_weights(const double *weights, int count, vf64 *sums, vf64 *least) {
    UNROLL
    for (int v = 0; v < SUM_VECTORS; v++) {
        const vf64 part = load_up_to(weights + v * LANES64, count - v * LANES64);
        sums[v] += part;
        least[v] = f64_lesser(least[v], part);
    }
}

/* Sets the lanes of `negative` that meet a negative weight. */
INLINE double sum_group(const double *weights, int count, vi64 *negative) {
    vf64 sums[SUM_VECTORS] = {{0}}, least[SUM_VECTORS] = {{0}};
    int i = 0;
    for (; i + SUMS <= count; i += SUMS)
        add_weights(weights + i, SUMS, sums, least);
    if (i < count)
        add_weights(weights + i, count - i, sums, least);
    UNROLL
    for (int v = 0; v < SUM_VECTORS; v++)
        *negative |= least[v] < 0;
#define SUM(k) sums[(k) / LANES64][(k) % LANES64]
    return ((SUM(0) + SUM(4)) + (SUM(2) + SUM(6))) + ((SUM(1) + SUM(5)) + (SUM(3) + SUM(7)));
}

double KERNEL(sum_groups)(const double *weights, int count, int group, double sum, double *ends) {
    OM_ASSERT(group > 0 && OM_BATCH % group == 0);
    vi64 negative = {0};
    for (int i = 0; i < count; i += group)
        *ends++ = sum += sum_group(weights + i, count - i < group ? count - i : group, &negative);
    return mask64_bits(negative) ? NAN : sum;
}

void KERNEL(sum_rows)(const double *weights, int rows, int length, double *totals) {
    for (int row = 0; row < rows; row++, weights += length) {
        vi64 negative = {0};
        const double sum = sum_group(weights, length, &negative);
        totals[row] = mask64_bits(negative) ? NAN : sum;
    }
}

/* Each addition waits for the one before, so `ways` groups of `count` weights are interleaved. */
INLINE void running_sums(const double *weights, int count, int ways, double *cdf) {
    double sums[MAX_WAYS] = {0};
    for (int i = 0; i < count; i++) {
        UNROLL
        for (int way = 0; way < ways; way++)
            cdf[way * count + i] = sums[way] += weights[way * count + i];
    }
}

static void sum_within_groups(const double *weights, int count, int group, double *sums) {
    int i = 0;
    for (; i + MAX_WAYS * group <= count; i += MAX_WAYS * group)
        running_sums(weights + i, group, MAX_WAYS, sums + i);
    for (; i + 2 * group <= count; i += 2 * group)
        running_sums(weights + i, group, 2, sums + i);
    for (; i < count; i += group)
        running_sums(weights + i, count - i < group ? count - i : group, 1, sums + i);
}

/* Makes a group's CDF from its running sums. Its total was added in another order, and may have
 * rounded differently. The last class with a positive weight absorbs the difference, so that a
 * class of weight 0 is never drawn. */
INLINE void scale_group(const double *sums, int count, double start, double end, double total,
                        double *cdf) {
    const double sum = sums[count - 1];
    for (int i = 0; i < count; i += LANES64) {
        const vf64 within = load_f64(sums + i), capped = f64_lesser(start + within, f64_splat(end));
        store_f64(cdf + i, VEC_SELECT(within < sum, capped, f64_splat(end)) / total);
    }
}

void KERNEL(groups_cdf)(const double *weights, int count, int group, const double *ends,
                        double total, double *cdf) {
    OM_ASSERT(count > 0 && group % LANES64 == 0 && total > 0);
    sum_within_groups(weights, count, group, cdf);
    for (int i = 0; i < count; i += group, ends++)
        scale_group(cdf + i, count - i < group ? count - i : group, ends[-1], ends[0], total,
                    cdf + i);
}

void KERNEL(rows_cdf)(const double *weights, int rows, int length, double *cdf) {
    OM_ASSERT(length > 0 && rows * length <= OM_BATCH);
    ALIGNED double sums[OM_BATCH + LANES64], totals[OM_BATCH];
    store_f64(sums + rows * length, (vf64){0});
    sum_within_groups(weights, rows * length, length, sums);
    KERNEL(sum_rows)(weights, rows, length, totals);
    for (int row = 0; row < rows; row++)
        scale_group(sums + row * length, length, 0, totals[row], totals[row], cdf + row * length);
}

/* Floats that are not negative have the same order as their bits. */
INLINE int64_t bits_at(const double *value) {
    int64_t bits;
    memcpy(&bits, value, sizeof bits);
    return bits;
}

/* Each step waits for a load, so `ways` searches are interleaved. */
INLINE void bisect_some(const double *cdfs, const int32_t *starts, int64_t length,
                        const double *uniforms, int ways, int64_t *classes) {
    const double *at[MAX_SEARCHES];
    UNROLL
    for (int way = 0; way < ways; way++)
        at[way] = cdfs + starts[way];
    for (int64_t left = length; left > 1; left -= left >> 1) {
        UNROLL
        for (int way = 0; way < ways; way++) {
            const double *middle = at[way] + (left >> 1);
            at[way] = bits_at(middle - 1) <= bits_at(uniforms + way) ? middle : at[way];
        }
    }
    UNROLL
    for (int way = 0; way < ways; way++)
        classes[way] = at[way] - cdfs - starts[way];
}

void KERNEL(bisect)(const double *cdfs, const int32_t *starts, int length, const double *uniforms,
                    int count, int64_t *classes) {
    OM_ASSERT(length > 0);
    int i = 0;
    for (; i + MAX_SEARCHES <= count; i += MAX_SEARCHES)
        bisect_some(cdfs, starts + i, length, uniforms + i, MAX_SEARCHES, classes + i);
    for (; i < count; i++)
        bisect_some(cdfs, starts + i, length, uniforms + i, 1, classes + i);
}

void KERNEL(take_logs)(double *values, int count) {
    for (int i = 0; i < count; i += LANES64) {
        const vf64 x = load_up_to(values + i, count - i);
        /* f64_log takes only normal numbers, so subnormal ones are scaled by 2^54 first. */
        const vi64 subnormal = x < DBL_MIN;
        const vf64 log = f64_log(VEC_SELECT(subnormal, x * 0x1p54, x)) -
                         (vf64)((vi64)f64_splat(54 * 0.6931471805599453) & subnormal);
        const int lanes = count - i < LANES64 ? count - i : LANES64;
        vec_store_first(values + i, (vu8)log, (size_t)lanes * sizeof *values);
    }
}
