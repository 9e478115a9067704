/* What a row's samples say about its time: the median's interval, and stalls. */
#ifndef TOOL_TIMES_H
#define TOOL_TIMES_H

#include "base/stats.h"
#include "results/results.h"

/* The row's median_ns, with the 95% interval that its samples give. */
estimate row_median(const result_row *row);

/* The time of all the calls that a model makes of a ranked row's case, with the same interval. */
estimate row_time_of_calls(const result_row *row);

/* A stall is a round that took far longer than both the median round and a neighbouring round, as
 * when an occasional call waits. A machine that slows down affects many consecutive rounds. */
typedef struct stalls {
    int rounds;
    estimate factor; /* (time including the stalls) / (median time), with a 95% interval */
} stalls;

/* A single stalled round may be caused by the machine. */
enum { STALLS_TO_RECUR = 2 };
/* From this factor on, the median is misleading. */
#define LARGE_STALLS 1.1

/* `calls` is the total over all rounds. A stalled round takes twice as long, which is more than
 * sharing a core explains. A caller that has other evidence sets `mild`; then 1.25 times is enough.
 */
stalls stalls_in(const double *samples, size_t count, double calls, bool mild);
/* The same, but limited to what the row's mean confirms, after subtracting the time for which other
 * processes had the CPU. */
stalls row_stalls(const result_row *row, bool mild);

/* The quotient and the product, with the widest interval that the two intervals allow. */
static inline estimate estimate_over(estimate a, estimate b) {
    return (estimate){a.value / b.value, a.low / b.high, a.high / b.low};
}

static inline estimate estimate_times(estimate a, estimate b) {
    return (estimate){a.value * b.value, a.low * b.low, a.high * b.high};
}

#endif
