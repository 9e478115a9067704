#include "results/times.h"

#include <math.h>

static const double STALL_RATIO = 2, MILD_STALL_RATIO = 1.25;
/* An interrupt may take nearly this long. */
static const double SHORTEST_STALL_NS = 50e3;
/* A p99 this far above p50 shows that single calls stalled: a slow machine slows all calls. */
static const double LONG_TAIL_RATIO = 5;

estimate row_median(const result_row *row) {
    estimate median = stats_median_interval(row->samples_ns.values, row->samples_ns.count);
    median.value = row->median_ns;
    return median;
}

estimate row_time_of_calls(const result_row *row) {
    const double scale = row->time_ns / row->median_ns * row->count;
    const estimate median = row_median(row);
    return (estimate){row->time_ns * row->count, median.low * scale, median.high * scale};
}

/* Stalls that occur at random form a compound Poisson sum, whose relative standard error is
 * sqrt(sum of squares) / sum. The interval is normal in the logarithm of the added time. */
static estimate factor_of(double added, double relative_error) {
    const double width = exp(1.96 * relative_error);
    return (estimate){1 + added, 1 + added / width, 1 + added * width};
}

stalls stalls_in(const double *samples, size_t count, double calls, bool mild) {
    const double median = stats_median(samples, count);
    double sum = 0, squares = 0;
    int rounds = 0;
    for (size_t k = 0; k < count; k++) {
        const double neighbour =
            fmin(k > 0 ? samples[k - 1] : INFINITY, k + 1 < count ? samples[k + 1] : INFINITY);
        const double added = samples[k] - median;
        if (samples[k] <= (mild ? MILD_STALL_RATIO : STALL_RATIO) * fmax(median, neighbour) ||
            added * calls / (double)count < SHORTEST_STALL_NS)
            continue;
        rounds++;
        sum += added;
        squares += added * added;
    }
    return (stalls){rounds, rounds ? factor_of(sum / (double)count / median, sqrt(squares) / sum)
                                   : factor_of(0, 0)};
}

stalls row_stalls(const result_row *row, bool mild) {
    mild |= row->p99_ns > LONG_TAIL_RATIO * row->p50_ns;
    const stalls seen = stalls_in(row->samples_ns.values, row->samples_ns.count, row->calls, mild);
    const double own_ns = row->mean_ns * (1 - fmax(row->waited, 0));
    const double confirmed = own_ns / row->median_ns - 1;
    if (seen.rounds == 0 || !(confirmed > 0))
        return (stalls){0, factor_of(0, 0)};
    /* Rounds have different numbers of calls, so the mean is more exact where the two are close. */
    const double added = seen.factor.value - 1, scale = fmin(confirmed / added, 1.25);
    return (stalls){
        seen.rounds,
        {1 + scale * added, 1 + scale * (seen.factor.low - 1), 1 + scale * (seen.factor.high - 1)}};
}
