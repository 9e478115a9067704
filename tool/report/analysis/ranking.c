#include "report/analysis/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "results/times.h"
#include "sources/case_list.h"

static const estimate NO_FACTOR = {1, 1, 1};

typedef struct competitor {
    result_row *row;
    estimate stall_factor; /* (time including stalls) / (time of a typical call) */
} competitor;

static estimate typical_ratio(const result_row *of, const result_row *to) {
    const size_t count = of->samples_ns.count;
    /* If a run was resumed in the middle of a case, its rows come from different rounds. */
    return of->part == to->part && count > 0 && count == to->samples_ns.count
               ? stats_paired_ratio(of->samples_ns.values, to->samples_ns.values, count)
               : (estimate){of->median_ns / to->median_ns, NAN, NAN};
}

/* Paired ratios need not be transitive, so all are taken against one row: the fastest by them. */
static void find_typical_times(competitor *all, size_t count) {
    const result_row *anchor = all->row;
    for (const competitor *each = all + 1; each < all + count; each++)
        anchor = typical_ratio(each->row, anchor).value < 1 ? each->row : anchor;
    for (competitor *each = all; each < all + count; each++)
        each->row->time_ns = anchor->median_ns * typical_ratio(each->row, anchor).value;
}

/* Among the rows whose label is in `labels`, unless that is null. Null if there is none. */
static const competitor *fastest_of(const competitor *all, size_t count, const json_t *labels,
                                    bool ranked_only) {
    const competitor *best = NULL;
    for (const competitor *each = all; each < all + count; each++)
        if ((!labels || json_has_name(labels, each->row->backend)) &&
            !(ranked_only && each->row->unranked) &&
            (!best || each->row->time_ns < best->row->time_ns))
            best = each;
    return best;
}

/* The interval comes from the two rows' own rounds, and is widened to include the ratio. */
static estimate time_ratio(const competitor *of, const competitor *to) {
    const estimate stalling =
        of == to ? NO_FACTOR : estimate_over(of->stall_factor, to->stall_factor);
    const estimate paired = estimate_times(typical_ratio(of->row, to->row), stalling);
    const double ratio = of->row->time_ns / to->row->time_ns;
    return (estimate){ratio, ratio < paired.low ? ratio : paired.low,
                      ratio > paired.high ? ratio : paired.high};
}

/* Whether the row's mean exceeds its typical time by clearly more than some rival's does. The rival
 * ran on the machine at the same moments, so the machine is then not the cause. */
static bool mean_stands_out(const result_row *row, const competitor *all, size_t count) {
    for (const competitor *rival = all; rival < all + count; rival++)
        if (row->mean_ns / row->time_ns >= LARGE_STALLS * rival->row->mean_ns / rival->row->time_ns)
            return true;
    return false;
}

/* To be fair, if one row's stalls are large enough to count, its rivals' smaller ones count too. */
static void add_stalls(competitor *all, size_t count) {
    bool any = false;
    for (competitor *each = all; each < all + count; each++) {
        const stalls found = row_stalls(each->row, mean_stands_out(each->row, all, count));
        each->stall_factor = found.rounds >= STALLS_TO_RECUR ? found.factor : NO_FACTOR;
        any |= each->stall_factor.value >= LARGE_STALLS;
    }
    for (competitor *each = all; each < all + count; each++) {
        each->stall_factor = any ? each->stall_factor : NO_FACTOR;
        each->row->time_ns *= each->stall_factor.value;
        each->row->stalls = each->stall_factor.value >= LARGE_STALLS;
    }
}

void ranking_compare(row_list *group, const json_t *baselines) {
    competitor *all = zeroed(group->count, sizeof *all);
    size_t count = 0;
    FOR_EACH_ROW (row, group)
        if (row_ok(row))
            all[count++] = (competitor){row};
    find_typical_times(all, count);
    add_stalls(all, count);
    const competitor *winner = fastest_of(all, count, NULL, true);
    const competitor *reference = winner ? winner : fastest_of(all, count, NULL, false);
    const competitor *baseline =
        json_array_size(baselines) ? fastest_of(all, count, baselines, false) : NULL;
    for (const competitor *each = all; reference && each < all + count; each++) {
        result_row *row = each->row;
        const estimate ratio = time_ratio(each, reference);
        const estimate speedup = baseline ? time_ratio(baseline, each) : (estimate){NAN, NAN, NAN};
        row->fastest = each == winner;
        row->ratio = ratio.value;
        row->ratio_low = ratio.low;
        row->ratio_high = ratio.high;
        row->speedup = speedup.value;
        row->speedup_low = speedup.low;
        row->speedup_high = speedup.high;
        row->gb_per_s = row->bytes / row->time_ns;
        row->gflop_per_s = row->flops / row->time_ns;
        row->limit_share = row->limit_ns / row->time_ns;
    }
    free(all);
}
