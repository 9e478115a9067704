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

estimate stats_paired_ratio(const double *numerators, const double *denominators, size_t count) {
    double *logs = zeroed(count, sizeof *logs);
    for (size_t k = 0; k < count; k++)
        logs[k] = log(numerators[k] / denominators[k]);
    qsort(logs, count, sizeof *logs, ascending);
    const size_t rank = interval_rank(count);
    const estimate ratio = {exp(stats_quantile(logs, count, 0.5)), rank ? exp(logs[rank - 1]) : NAN,
                            rank ? exp(logs[count - rank]) : NAN};
    free(logs);
    return ratio;
}
