/* Poisson and negative binomial draws.
 *
 * Small counts invert the CDF, which both families build by one recurrence:
 *     p(0) = (1 + spread)^(-mean / spread),   p(k) = p(k - 1) (limit + excess / k).
 * Elements that share their parameters tabulate it; others run it in vector lanes. Both do the same
 * arithmetic, so both give the same draws. Large counts draw a gamma rate if they have a spread,
 * and then go by large_counts.h. */
#include <math.h>

#include "random/kernels/large_counts.h"
#include "random/kernels/params.h"
#include "simd/lane_list.h"

enum {
    CHAINS = 4,
    GROUP = CHAINS * LANES64, /* elements that step together */
    STEPS = 4,                /* between tests for the end */
};

typedef struct recurrence {
    vf64 p, limit, excess;
} recurrence;

INLINE recurrence start_recurrence(count_law law) {
    if (!mask64_bits(law.spread != 0))
        return (recurrence){f64_exp(-law.mean), {0}, law.mean};
    const vf64 ratio = 1 + law.spread, inverse = 1 / ratio, limit = law.spread * inverse;
    const vf64 log1p_share = VEC_SELECT(ratio > 1, f64_log(ratio) / (ratio - 1), f64_splat(1));
    return (recurrence){f64_exp(-law.mean * log1p_share), limit, law.mean * inverse - limit};
}

INLINE vi64 invertible(count_law law) {
    const vi64 small = law.mean < (double)LEAST_LARGE_MEAN;
    if (!mask64_bits(law.spread != 0))
        return small;
    const vf64 mixed_mean = VEC_SELECT(law.spread != 0, law.mean, f64_splat(INFINITY));
    return (small | (mixed_mean <= (double)MOST_MIXED_MEAN)) &
           (count_reach(law) < (double)OM_COUNT_TABLE);
}

/* Rounding may leave the CDF some 1e-14 short of 1. That remainder goes to the mean. */
static void tabulate(count_law law, int64_t draws, om_table *table) {
    const recurrence start = start_recurrence(law);
    const double mean = law.mean[0], limit = start.limit[0], excess = start.excess[0];
    const int reach = (int)count_reach(law)[0];
    double p = start.p[0], cdf = p;
    int k = 0;
    do {
        table->cdf[k++] = cdf;
        p *= fma(excess, 1.0 / k, limit);
        cdf += p;
    } while (k <= reach && (k <= mean || cdf > table->cdf[k - 1]));
    table->length = k;
    table->beyond = (int32_t)mean;
    table->bits = om_guide_bits(k, draws);
    KERNEL(build_guide)(table);
}

/* Replaces GROUP uniforms by their counts. */
static void invert_group(const double *means, const double *spreads, double *values) {
    recurrence state[CHAINS];
    vf64 cdf[CHAINS], u[CHAINS];
    vi64 passed[CHAINS]; /* minus the entries of the CDF that are no more than u */
    UNROLL
    for (int c = 0; c < CHAINS; c++) {
        state[c] = start_recurrence(
            (count_law){load_f64(means + c * LANES64), load_f64(spreads + c * LANES64)});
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
            /* Finished lanes are zeroed before they can reach the slow subnormals. */
            state[c].p = (vf64)((vi64)state[c].p & (cdf[c] <= u[c]));
            running |= cdf[c] <= u[c];
        }
    }
    UNROLL
    for (int c = 0; c < CHAINS; c++) {
        const count_law law = {load_f64(means + c * LANES64), load_f64(spreads + c * LANES64)};
        vf64 count = f64_from_unsigned((vu64)-passed[c]);
        if (mask64_bits(count > 40)) /* no reach is less */
            count = VEC_SELECT(count > count_reach(law), f64_round_down(law.mean), count);
        store_f64(values + c * LANES64, count);
    }
}

static void invert_listed(const double *mean, const double *spread, const double *uniforms,
                          const int32_t *slots, int count, double *out) {
    for (int first = 0; first < count; first += GROUP, slots += GROUP) {
        ALIGNED double means[GROUP] = {0}, spreads[GROUP] = {0}, group[GROUP] = {0};
        const int size = count - first < GROUP ? count - first : GROUP;
        for (int k = 0; k < size; k++)
            means[k] = mean[slots[k]], spreads[k] = spread[slots[k]], group[k] = uniforms[slots[k]];
        invert_group(means, spreads, group);
        for (int k = 0; k < size; k++)
            out[slots[k]] = group[k];
    }
}

/* Gives each large element with a spread a Poisson rate, which may be small again. */
static void draw_rates(const om_batch *batch, om_count_laws *laws, double *rates) {
    const int count = batch->count;
    for (int i = 0; i < (batch->shared ? 1 : count); i += LANES64) {
        const vf64 spread = load_f64(laws->spread + i), shape = load_f64(laws->mean + i) / spread;
        store_f64(rates + i, VEC_SELECT(spread > 0, shape, f64_splat(2)));
    }
    KERNEL(gamma_f64)(batch, rates, laws->spread, rates); /* the shapes become draws */
    for (int i = 0; i < count; i += LANES64) {
        const vf64 spread = load_f64(laws->spread + i);
        const vi64 large = (vi64)vec_load(laws->large + i), mixed = large & (spread > 0);
        const vf64 mean = VEC_SELECT(mixed, load_f64(rates + i), load_f64(laws->mean + i));
        store_f64(laws->mean + i, mean);
        store_f64(laws->spread + i, (vf64)((vi64)spread & ~mixed));
        vec_store(laws->large + i, (vu8)(large & (mean >= (double)LEAST_LARGE_MEAN)));
    }
}

/* Out of line, so that its arrays are not on the stack beneath those of the gamma draws. */
__attribute__((noinline)) static void draw_mixed_sizes(const om_batch *batch,
                                                       const om_count_laws *laws, double *out) {
    int32_t slots[OM_BATCH + LANES32];
    const int count = batch->count;
    uint8_t marks[MARK_BYTES(OM_BATCH)];
    for (int i = 0; i < count; i += LANES64)
        mark_lanes(marks, i, mask64_bits(~(vi64)vec_load(laws->large + i)), LANES64);
    const int listed = list_marked(marks, count, slots);
    if (listed < count)
        KERNEL(large_counts)(batch, laws->mean, out);
    if (listed > 0) {
        ALIGNED double uniforms[OM_BATCH];
        KERNEL(fine_uniforms)(&batch->philox, batch->first, count, uniforms);
        invert_listed(laws->mean, laws->spread, uniforms, slots, listed, out);
    }
}

static void draw_each(const om_batch *batch, double *out) {
    om_count_laws *laws = batch->laws;
    count_law law = count_law_at(batch->sampler, batch->params, 0);
    vi64 large = ~invertible(law), any_large = {0}, any_mixed = {0};
    const int count = batch->count, padded = (count + GROUP - 1) & -GROUP;
    for (int i = 0; i < padded; i += LANES64) {
        if (!batch->shared && i < count) {
            law = count_law_at(batch->sampler, batch->params, i);
            large = ~invertible(law);
        }
        store_f64(laws->mean + i, law.mean);
        store_f64(laws->spread + i, law.spread);
        vec_store(laws->large + i, (vu8)large);
        any_large |= large;
        any_mixed |= large & (law.spread > 0);
    }
    if (mask64_bits(any_mixed))
        draw_rates(batch, laws, out);
    if (mask64_bits(any_large)) {
        draw_mixed_sizes(batch, laws, out);
        return;
    }
    KERNEL(fine_uniforms)(&batch->philox, batch->first, padded, out);
    for (int i = 0; i < padded; i += GROUP)
        invert_group(laws->mean + i, laws->spread + i, out + i);
}

om_draws KERNEL(counts)(const om_batch *batch) {
    om_table *table = batch->table;
    if (batch->row_draws > 0) {
        const count_law law = count_law_at(batch->sampler, batch->params, 0);
        table->length = 0;
        if (batch->row_draws > GROUP && mask64_bits(invertible(law)))
            tabulate(law, batch->row_draws, table);
    }
    if (batch->shared && table->length > 0) {
        if (table->cdf[0] >= 1)
            return draw_zeros(batch);
        int32_t *out = batch_values(batch, OM_INT32);
        KERNEL(look_up)(&batch->philox, batch->first, batch->count, table, out);
        return (om_draws){out, OM_INT32};
    }
    const count_law law = count_law_at(batch->sampler, batch->params, 0);
    if (batch->shared && law.spread[0] == 0 && law.mean[0] >= LEAST_LARGE_MEAN)
        return KERNEL(shared_large_counts)(batch, law.mean[0]);
    double *out = batch_values(batch, OM_FLOAT64);
    draw_each(batch, out);
    return (om_draws){out, OM_FLOAT64};
}
