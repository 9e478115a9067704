#include "report/analysis/ranking.h"

#include <math.h>
#include <stdlib.h>

#include "results/times.h"
#include "sources/case_list.h"

static const estimate NO_FACTOR = {1, 1, 1};

typedef struct entrant {
    json_t *row;
    estimate stalling; /* its whole time over that of a typical call */
    double time_ns;
} entrant;

static estimate typical_ratio(const entrant *of, const entrant *to) {
    size_t count, other_count;
    double *samples = row_samples(of->row, &count), *others = row_samples(to->row, &other_count);
    /* A case that was resumed halfway has rows from different rounds. */
    const bool same_part = json_integer_value(json_object_get(of->row, "part")) ==
                           json_integer_value(json_object_get(to->row, "part"));
    const double of_medians = json_number(of->row, "median_ns") / json_number(to->row, "median_ns");
    const estimate ratio = same_part && count > 0 && count == other_count
                               ? stats_paired_ratio(samples, others, count)
                               : (estimate){of_medians, NAN, NAN};
    free(samples);
    free(others);
    return ratio;
}

/* Paired ratios need not be transitive, so all are taken to one row: the quickest by them. */
static void find_typical_times(entrant *all, size_t count) {
    const entrant *anchor = all;
    for (const entrant *each = all + 1; each < all + count; each++)
        anchor = typical_ratio(each, anchor).value < 1 ? each : anchor;
    for (entrant *each = all; each < all + count; each++)
        each->time_ns = json_number(anchor->row, "median_ns") * typical_ratio(each, anchor).value;
}

/* Among those whose label is in `labels`, if given. Null if there is none. */
static const entrant *quickest(const entrant *all, size_t count, const json_t *labels,
                               bool ranked_only) {
    const entrant *best = NULL;
    for (const entrant *each = all; each < all + count; each++)
        if ((!labels || json_has_name(labels, json_text(each->row, "backend"))) &&
            !(ranked_only && json_flag(each->row, "unranked")) &&
            (!best || each->time_ns < best->time_ns))
            best = each;
    return best;
}

static void put_ratio(json_t *row, const char *key, const entrant *of, const entrant *to) {
    const estimate stalling = of == to ? NO_FACTOR : estimate_over(of->stalling, to->stalling);
    const estimate paired = estimate_times(typical_ratio(of, to), stalling);
    const double ratio = of->time_ns / to->time_ns;
    results_put_number(row, key, ratio);
    results_put_number(row, text_short("%s_low", key).text,
                       ratio < paired.low ? ratio : paired.low);
    results_put_number(row, text_short("%s_high", key).text,
                       ratio > paired.high ? ratio : paired.high);
}

/* Over the steadiest rival's, whose rounds have had the same machine. */
static bool total_stands_out(const entrant *self, const entrant *all, size_t count) {
    const double own = json_number(self->row, "mean_ns") / self->time_ns;
    for (const entrant *rival = all; rival < all + count; rival++)
        if (own >= LARGE_STALLS * json_number(rival->row, "mean_ns") / rival->time_ns)
            return true;
    return false;
}

/* Once one row's stalls count, its rivals' smaller ones do too. */
static void add_stalls(entrant *all, size_t count) {
    bool any = false;
    for (entrant *each = all; each < all + count; each++) {
        const stalls found = row_stalls(each->row, total_stands_out(each, all, count));
        each->stalling = found.rounds >= STALLS_TO_RECUR ? found.factor : NO_FACTOR;
        any |= each->stalling.value >= LARGE_STALLS;
    }
    for (entrant *each = all; each < all + count; each++) {
        each->stalling = any ? each->stalling : NO_FACTOR;
        each->time_ns *= each->stalling.value;
        if (each->stalling.value >= LARGE_STALLS)
            json_object_set_new(each->row, "stalls", json_true());
    }
}

void ranking_compare(json_t *group, const json_t *baselines) {
    entrant *all = zeroed(json_array_size(group), sizeof *all);
    size_t count = 0, index;
    json_t *row;
    json_array_foreach (group, index, row)
        if (row_is_ok(row))
            all[count++] = (entrant){row};
    find_typical_times(all, count);
    add_stalls(all, count);
    const entrant *fastest = quickest(all, count, NULL, true);
    const entrant *yardstick = fastest ? fastest : quickest(all, count, NULL, false);
    const entrant *baseline =
        json_array_size(baselines) ? quickest(all, count, baselines, false) : NULL;
    for (const entrant *each = all; yardstick && each < all + count; each++) {
        const double time = each->time_ns;
        row = each->row;
        results_put_number(row, "time_ns", time);
        json_object_set_new(row, "fastest", json_boolean(each == fastest));
        put_ratio(row, "ratio", each, yardstick);
        results_put_number(row, "gb_per_s", json_number(row, "bytes") / time);
        if (json_object_get(row, "flops"))
            results_put_number(row, "gflop_per_s", json_number(row, "flops") / time);
        results_put_number(row, "limit_share", json_number(row, "limit_ns") / time);
        if (baseline)
            put_ratio(row, "speedup", baseline, each);
    }
    free(all);
}
