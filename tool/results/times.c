#include "results/times.h"

#include <math.h>
#include <stdlib.h>

static const double STALL_RATIO = 2, MILD_STALL_RATIO = 1.25;
/* An interrupt may take nearly this long. */
static const double SHORTEST_STALL_NS = 50e3;
/* Of p99 over p50: single calls stalled, where a slow machine would have slowed them all. */
static const double TELLING_TAIL = 5;

double *row_samples(const json_t *row, size_t *count) {
    const json_t *list = json_object_get(row, "samples_ns");
    *count = json_array_size(list);
    double *samples = zeroed(*count, sizeof *samples);
    for (size_t k = 0; k < *count; k++)
        samples[k] = json_number_value(json_array_get(list, k));
    return samples;
}

estimate row_median(const json_t *row) {
    size_t count;
    double *samples = row_samples(row, &count);
    estimate median = stats_median_interval(samples, count);
    median.value = json_number(row, "median_ns");
    free(samples);
    return median;
}

/* Stalls that come at random make a compound Poisson sum, whose relative standard error is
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

stalls row_stalls(const json_t *row, bool mild) {
    mild |= json_number(row, "p99_ns") > TELLING_TAIL * json_number(row, "p50_ns");
    size_t count;
    double *samples = row_samples(row, &count);
    const stalls seen = stalls_in(samples, count, json_number(row, "calls"), mild);
    free(samples);
    const double own_ns = json_number(row, "mean_ns") * (1 - fmax(json_number(row, "waited"), 0));
    const double borne_out = own_ns / json_number(row, "median_ns") - 1;
    if (seen.rounds == 0 || !(borne_out > 0))
        return (stalls){0, factor_of(0, 0)};
    /* Rounds differ in their calls, so the mean is the better measure where the two are close. */
    const double added = seen.factor.value - 1, scale = fmin(borne_out / added, 1.25);
    return (stalls){
        seen.rounds,
        {1 + scale * added, 1 + scale * (seen.factor.low - 1), 1 + scale * (seen.factor.high - 1)}};
}
