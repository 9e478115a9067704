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

/* The chance that |t| < sqrt(degrees) * tan(angle). With s = sin(angle) and c = cos(angle), it is
 *
 *     s (1 + 1/2 c^2 + 1/2 3/4 c^4 + ...)                   for even degrees
 *     2/pi (angle + s (c + 2/3 c^3 + 2/3 4/5 c^5 + ...))    for odd degrees
 *
 * where the powers of c go up to degrees - 2. */
static double student_within(size_t degrees, double angle) {
    const double cosine = cos(angle);
    double sum = 0, term = degrees % 2 ? cosine : 1;
    for (size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return degrees % 2 ? M_2_PI * (angle + sin(angle) * sum) : sin(angle) * sum;
}

double stats_student_bound(size_t degrees, double risk) {
    double low = 0, high = M_PI_2;
    for (int step = 0; step < 40; step++) {
        const double middle = (low + high) / 2;
        *(student_within(degrees, middle) < 1 - risk ? &low : &high) = middle;
    }
    return sqrt((double)degrees) * tan(high);
}

estimate stats_paired_ratio(const double *numerators, const double *denominators, size_t count) {
    double *logs = zeroed(count, sizeof *logs);
    for (size_t k = 0; k < count; k++)
        logs[k] = log(numerators[k] / denominators[k]);
    const estimate median = stats_median_interval(logs, count);
    free(logs);
    return (estimate){exp(median.value), exp(median.low), exp(median.high)};
}
