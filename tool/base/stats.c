#include "base/stats.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/fault.h"

static int ascending(const void *left, const void *right) {
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double *stats_sorted(const double *values, size_t count) {
    double *sorted = zeroed(count, sizeof *sorted);
    if (count)
        memcpy(sorted, values, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, ascending);
    return sorted;
}

double stats_quantile(const double *sorted, size_t count, double fraction) {
    if (count == 0)
        return NAN;
    const double position = fraction * (double)(count - 1);
    const size_t below = (size_t)position, above = below + 1 < count ? below + 1 : below;
    return sorted[below] + (position - (double)below) * (sorted[above] - sorted[below]);
}

double stats_median(const double *values, size_t count) {
    double *sorted = stats_sorted(values, count);
    const double median = stats_quantile(sorted, count, 0.5);
    free(sorted);
    return median;
}

/* The largest k for which fewer than k heads in `count` tosses has a chance of at most 2.5%. */
static size_t interval_rank(size_t count) {
    double log_chance = (double)count * log(0.5), tail = exp(log_chance);
    size_t rank = 0;
    while (tail <= 0.025) {
        log_chance += log((double)(count - rank) / (double)(rank + 1));
        tail += exp(log_chance);
        rank++;
    }
    return rank;
}

/* The interval leaves out `rank` - 1 values at each end. */
static estimate median_within(const double *values, size_t count, size_t rank) {
    double *sorted = stats_sorted(values, count);
    const estimate median = {stats_quantile(sorted, count, 0.5), rank ? sorted[rank - 1] : NAN,
                             rank ? sorted[count - rank] : NAN};
    free(sorted);
    return median;
}

estimate stats_median_interval(const double *values, size_t count) {
    return median_within(values, count, interval_rank(count));
}

/* Tests whether a coin is unfair, after h `heads` in n = `count` tosses. The evidence is the
 * likelihood averaged over Jeffreys' prior, divided by the likelihood of a fair coin:
 *
 *     E = 2^n * Beta(h + 1/2, n - h + 1/2) / pi
 *
 * For a fair coin E is a martingale, so by Ville's inequality the chance that it ever reaches
 * 1 / risk is at most `risk`. */
static bool is_unfair(size_t heads, size_t count, double risk) {
    const double log_beta = lgamma((double)heads + 0.5) + lgamma((double)(count - heads) + 0.5) -
                            lgamma((double)count + 1);
    return log_beta - log(M_PI) + (double)count * log(2) >= -log(risk);
}

estimate stats_running_median(const double *values, size_t count, double risk) {
    size_t rank = 0;
    while (2 * rank < count && is_unfair(rank, count, risk))
        rank++;
    return median_within(values, count, rank);
}

size_t stats_fewest_for_running(double risk) {
    size_t count = 1;
    while (!is_unfair(0, count, risk))
        count++;
    return count;
}

estimate stats_paired_ratio(const double *numerators, const double *denominators, size_t count) {
    double *logs = zeroed(count, sizeof *logs);
    for (size_t k = 0; k < count; k++)
        logs[k] = log(numerators[k] / denominators[k]);
    const estimate median = stats_median_interval(logs, count);
    free(logs);
    return (estimate){exp(median.value), exp(median.low), exp(median.high)};
}
