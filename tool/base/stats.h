/* Order statistics. None assumes a distribution: timings have heavy tails. */
#ifndef TOOL_STATS_H
#define TOOL_STATS_H

#include <stddef.h>

/* The fewest samples whose minimum and maximum bound the median with 95% confidence. */
enum { STATS_MIN_FOR_INTERVAL = 6 };

/* A sorted copy, for the caller to free. */
double *stats_sorted(const double *values, size_t count);

/* Linearly interpolated; NaN if there are no values. */
double stats_quantile(const double *sorted, size_t count, double fraction);
double stats_median(const double *values, size_t count);

typedef struct estimate {
    double value, low, high; /* the ends are NaN where there are too few samples */
} estimate;

/* The median, with the sign test's 95% interval. */
estimate stats_median_interval(const double *values, size_t count);

/* The median, with a confidence sequence: an interval that stays valid when it is checked after
 * every new value. For independent values, the chance that it ever misses the true median is at
 * most `risk`. */
estimate stats_running_median(const double *values, size_t count, double risk);
/* The fewest values for which that interval exists. */
size_t stats_fewest_for_running(double risk);

/* The value that Student's t exceeds in magnitude with a chance of `risk`. */
double stats_student_bound(size_t degrees, double risk);

/* exp(median of log(numerator / denominator)) over the pairs, with the sign test's 95% interval. */
estimate stats_paired_ratio(const double *numerators, const double *denominators, size_t count);

#endif
