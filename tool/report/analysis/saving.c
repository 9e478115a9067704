#include "report/analysis/saving.h"

#include <math.h>

#include "results/times.h"

static const double MOST_UNKNOWN_SHARE = 0.1;

/* saving = baseline × (1 - 1 / speed-up). The paired rounds bound the speed-up far more tightly
 * than they bound either time. */
static estimate by_speedup(const result_row *row, estimate baseline) {
    const double least = 1 - 1 / row->speedup_low, most = 1 - 1 / row->speedup_high;
    return (estimate){baseline.value - row->time_ns * row->count,
                      least * (least > 0 ? baseline.low : baseline.high),
                      most * (most > 0 ? baseline.high : baseline.low)};
}

static estimate by_difference(const result_row *row, estimate baseline) {
    const estimate own = row_time_of_calls(row);
    return (estimate){baseline.value - own.value, baseline.low - own.high, baseline.high - own.low};
}

/* A case without an interval may be off by the whole of its longer time. */
saving saving_of(const result_row *row, estimate baseline) {
    const estimate ns =
        isnan(row->speedup) ? by_difference(row, baseline) : by_speedup(row, baseline);
    if (!isnan(ns.low + ns.high))
        return (saving){{ns.value, fmin(ns.low, ns.value), fmax(ns.high, ns.value)},
                        baseline.value};
    const double error = fmax(baseline.value, baseline.value - ns.value);
    return (saving){{ns.value, ns.value - error, baseline.value}, baseline.value, baseline.value};
}

/* The ends are added, and not their squares: one process ran all the cases, so their errors need
 * not be independent. */
void saving_add(saving *total, saving more) {
    total->ns.value += more.ns.value;
    total->ns.low += more.ns.low;
    total->ns.high += more.ns.high;
    total->compared_ns += more.compared_ns;
    total->unknown_ns += more.unknown_ns;
}

estimate saving_estimate(saving total) {
    return total.unknown_ns > MOST_UNKNOWN_SHARE * total.compared_ns
               ? (estimate){total.ns.value, NAN, NAN}
               : total.ns;
}
