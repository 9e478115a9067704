/* Poisson and negative binomial draws.
 *
 * Small counts invert the CDF. With m for the mean and d for the dispersion (params.h), one
 * recurrence gives the probabilities of both distributions:
 *
 *     p(0) = (1 + d)^(-m / d),    or exp(-m) if d = 0
 *     p(k) = p(k - 1) * (limit + excess / k),    limit = d / (1 + d),  excess = m / (1 + d) - limit
 *
 * Elements that share their parameters tabulate it once. Others run it side by side, one element
 * per SIMD lane. Both do the same arithmetic, and so give the same draws.
 *
 * A large count with d > 0 first draws its Poisson rate from a gamma. Large Poisson counts are
 * drawn by large_counts.h. */
#include <math.h>

#include "random/kernels/large_counts.h"
#include "random/kernels/params.h"
#include "simd/lane_list.h"

enum {
    CHAINS = 4,               /* independent vectors, which hide the latency of the recurrence */
    GROUP = CHAINS * LANES64, /* elements that run the recurrence together */
    STEPS = 4,                /* terms between tests for the end */
};

typedef struct recurrence {
    vf64 p, limit, excess;
} recurrence;

INLINE recurrence start_recurrence(count_distribution dist) {
    if (!mask64_bits(dist.dispersion != 0))
        return (recurrence){f64_exp(-dist.mean), {0}, dist.mean};
    const vf64 ratio = 1 + dist.dispersion, inverse = 1 / ratio, limit = dist.dispersion * inverse;
    const vf64 log1p_share = VEC_SELECT(ratio > 1, f64_log(ratio) / (ratio - 1), f64_splat(1));
    return (recurrence){f64_exp(-dist.mean * log1p_share), limit, dist.mean * inverse - limit};
}

/* The lanes whose CDF is short enough to invert. */
INLINE vi64 invertible(count_distribution dist) {
    const vi64 small = dist.mean < (double)MIN_LARGE_MEAN;
    if (!mask64_bits(dist.dispersion != 0))
        return small;
    const vf64 mixed_mean = VEC_SELECT(dist.dispersion != 0, dist.mean, f64_splat(INFINITY));
    return (small | (mixed_mean <= (double)MAX_MIXED_MEAN)) &
           (count_bound(dist) < (double)OM_COUNT_TABLE);
}

/* Rounding may leave the CDF about 1e-14 short of 1. A uniform beyond it gives floor(mean). */
static void tabulate(count_distribution dist, int64_t draws, om_table *table) {
    const recurrence start = start_recurrence(dist);
    const double mean = dist.mean[0], limit = start.limit[0], excess = start.excess[0];
    const int bound = (int)count_bound(dist)[0];
    double p = start.p[0], cdf = p;
    int k = 0;
    do {
        table->cdf[k++] = cdf;
        p *= fma(excess, 1.0 / k, limit);
        cdf += p;
    } while (k <= bound && (k <= mean || cdf > table->cdf[k - 1]));
    table->length = k;
    table->beyond = (int32_t)mean;
    table->bits = om_guide_bits(k, draws);
    KERNEL(build_guide)(table);
}

/* Replaces GROUP uniforms by their counts. */
static void invert_group(const double *means, const double *dispersions, double *values) {
    recurrence state[CHAINS];
    vf64 cdf[CHAINS], u[CHAINS];
    vi64 passed[CHAINS]; /* minus the number of CDF entries that are at most u */
    UNROLL
    for (int c = 0; c < CHAINS; c++) {
        state[c] = start_recurrence((count_distribution){load_f64(means + c * LANES64),
                                                         load_f64(dispersions + c * LANES64)});
        cdf[c] = state[c].p;
        u[c] = load_f64(values + c * LANES64);
        passed[c] = cdf[c] <= u[c];
    }
    int k = 1;
    for (vi64 running = ~(vi64){0}; mask64_bits(running) && k < OM_COUNT_TABLE;) {
        UNROLL
        for (int step = 0; step < STEPS; step++, k++) {
            const vf64 inverse = f64_splat(1.0 / k);
            UNROLL
            for (int c = 0; c < CHAINS; c++) {
                state[c].p *= f64_fma(state[c].excess, inverse, state[c].limit);
                cdf[c] += state[c].p;
                passed[c] += cdf[c] <= u[c];
            }
        }
        running = (vi64){0};
        UNROLL
        for (int c = 0; c < CHAINS; c++) {
            /* Finished lanes are zeroed, or their terms would become subnormal, which is slow. */
            state[c].p = (vf64)((vi64)state[c].p & (cdf[c] <= u[c]));
            running |= cdf[c] <= u[c];
        }
    }
    UNROLL
    for (int c = 0; c < CHAINS; c++) {
        const count_distribution dist = {load_f64(means + c * LANES64),
                                         load_f64(dispersions + c * LANES64)};
        vf64 count = f64_from_unsigned((vu64)-passed[c]);
        if (mask64_bits(count > TAIL_EXPONENT)) /* no count_bound is less */
            count = VEC_SELECT(count > count_bound(dist), f64_round_down(dist.mean), count);
        store_f64(values + c * LANES64, count);
    }
}

static void invert_listed(const double *mean, const double *dispersion, const double *uniforms,
                          const int32_t *indices, int count, double *out) {
    for (int first = 0; first < count; first += GROUP, indices += GROUP) {
        ALIGNED double means[GROUP] = {0}, dispersions[GROUP] = {0}, group[GROUP] = {0};
        const int size = count - first < GROUP ? count - first : GROUP;
        for (int k = 0; k < size; k++)
            means[k] = mean[indices[k]], dispersions[k] = dispersion[indices[k]],
            group[k] = uniforms[indices[k]];
        invert_group(means, dispersions, group);
        for (int k = 0; k < size; k++)
            out[indices[k]] = group[k];
    }
}

/* Replaces each large negative binomial by a Poisson whose rate is a gamma draw. That rate may
 * be small enough to invert. */
static void draw_rates(const om_batch *batch, om_count_params *counts, double *rates) {
    const int count = batch->count;
    for (int i = 0; i < (batch->shared ? 1 : count); i += LANES64) {
        const vf64 dispersion = load_f64(counts->dispersion + i),
                   shape = load_f64(counts->mean + i) / dispersion;
        store_f64(rates + i, VEC_SELECT(dispersion > 0, shape, f64_splat(2)));
    }
    KERNEL(gamma_f64)(batch, rates, counts->dispersion, rates); /* the shapes become draws */
    for (int i = 0; i < count; i += LANES64) {
        const vf64 dispersion = load_f64(counts->dispersion + i);
        const vi64 large = (vi64)vec_load(counts->large + i), mixed = large & (dispersion > 0);
        const vf64 mean = VEC_SELECT(mixed, load_f64(rates + i), load_f64(counts->mean + i));
        store_f64(counts->mean + i, mean);
        store_f64(counts->dispersion + i, (vf64)((vi64)dispersion & ~mixed));
        vec_store(counts->large + i, (vu8)(large & (mean >= (double)MIN_LARGE_MEAN)));
    }
}

/* Not inlined, so that its arrays are not on the stack while the gamma draws need theirs. */
__attribute__((noinline)) static void draw_mixed_sizes(const om_batch *batch,
                                                       const om_count_params *counts, double *out) {
    int32_t indices[OM_BATCH + LANES32];
    const int count = batch->count;
    uint8_t marks[MARK_BYTES(OM_BATCH)];
    for (int i = 0; i < count; i += LANES64)
        mark_lanes(marks, i, mask64_bits(~(vi64)vec_load(counts->large + i)), LANES64);
    const int listed = list_marked(marks, count, indices);
    if (listed < count)
        KERNEL(large_counts)(batch, counts->mean, out);
    if (listed > 0) {
        ALIGNED double uniforms[OM_BATCH];
        KERNEL(fine_uniforms)(&batch->philox, batch->first, count, uniforms);
        invert_listed(counts->mean, counts->dispersion, uniforms, indices, listed, out);
    }
}

static void draw_each(const om_batch *batch, double *out) {
    om_count_params *counts = batch->counts;
    count_distribution dist = count_distribution_at(batch->sampler, batch->params, 0);
    vi64 large = ~invertible(dist), any_large = {0}, any_mixed = {0};
    const int count = batch->count, padded = (count + GROUP - 1) & -GROUP;
    for (int i = 0; i < padded; i += LANES64) {
        if (!batch->shared && i < count) {
            dist = count_distribution_at(batch->sampler, batch->params, i);
            large = ~invertible(dist);
        }
        store_f64(counts->mean + i, dist.mean);
        store_f64(counts->dispersion + i, dist.dispersion);
        vec_store(counts->large + i, (vu8)large);
        any_large |= large;
        any_mixed |= large & (dist.dispersion > 0);
    }
    if (mask64_bits(any_mixed))
        draw_rates(batch, counts, out);
    if (mask64_bits(any_large)) {
        draw_mixed_sizes(batch, counts, out);
        return;
    }
    KERNEL(fine_uniforms)(&batch->philox, batch->first, padded, out);
    for (int i = 0; i < padded; i += GROUP)
        invert_group(counts->mean + i, counts->dispersion + i, out + i);
}

om_draws KERNEL(counts)(const om_batch *batch) {
    assert_batch(batch);
    om_table *table = batch->table;
    if (batch->row_draws > 0) {
        const count_distribution dist = count_distribution_at(batch->sampler, batch->params, 0);
        table->length = 0;
        if (batch->row_draws > GROUP && mask64_bits(invertible(dist)))
            tabulate(dist, batch->row_draws, table);
    }
    if (batch->shared && table->length > 0) {
        if (table->cdf[0] >= 1)
            return draw_zeros(batch);
        int32_t *out = batch_values(batch, OM_INT32);
        KERNEL(look_up)(&batch->philox, batch->first, batch->count, table, out);
        return (om_draws){out, OM_INT32};
    }
    const count_distribution dist = count_distribution_at(batch->sampler, batch->params, 0);
    if (batch->shared && dist.dispersion[0] == 0 && dist.mean[0] >= MIN_LARGE_MEAN)
        return KERNEL(shared_large_counts)(batch, dist.mean[0]);
    double *out = batch_values(batch, OM_FLOAT64);
    draw_each(batch, out);
    return (om_draws){out, OM_FLOAT64};
}
