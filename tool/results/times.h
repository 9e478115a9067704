/* What a row's rounds say about its time. */
#ifndef TOOL_TIMES_H
#define TOOL_TIMES_H

#include "base/stats.h"
#include "results/results.h"

/* For the caller to free. */
double *row_samples(const json_t *row, size_t *count);

/* "median_ns", with the 95% interval that the samples give. */
estimate row_median(const json_t *row);

/* Rounds that took far longer than the median one and than a neighbour, as when a call waits now
 * and then. A machine that slows down does so for many rounds in a row. */
typedef struct stalls {
    int rounds;
    estimate factor; /* the time with them over the median, with a 95% interval */
} stalls;

/* One stalled round may be the machine's doing. */
enum { STALLS_TO_RECUR = 2 };
/* The factor from which a median misleads. */
#define LARGE_STALLS 1.1

/* `calls` is that of all the rounds together. A round must take twice as long, which is beyond what
 * sharing a core does. With `mild`, for those who have other evidence, a quarter more will do. */
stalls stalls_in(const double *samples, size_t count, double calls, bool mild);
/* No more than the row's mean bears out, less the time that other processes had its CPU. */
stalls row_stalls(const json_t *row, bool mild);

/* The widest that the two intervals allow. */
static inline estimate estimate_over(estimate a, estimate b) {
    return (estimate){a.value / b.value, a.low / b.high, a.high / b.low};
}

static inline estimate estimate_times(estimate a, estimate b) {
    return (estimate){a.value * b.value, a.low * b.low, a.high * b.high};
}

#endif
