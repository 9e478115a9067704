#include "compare/live.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "measure/cell.h"
#include "measure/interrupt.h"
#include "measure/row.h"
#include "measure/trial.h"

/* The chance of any wrong interval in a whole comparison. */
static const double RISK = 0.05;
/* Short blocks mostly fit between a neighbour's time slices. */
static const double BLOCK_S = 1e-3, LONGEST_PASS_S = 25e-3, SHORTEST_PASS_S = 1.5e-3;
/* Starting workers, loading and checking may take this many times as long as the timed calls. */
static const double OVERHEAD_RATIO = 3;
enum { USUAL_PASSES = 40, SPARE_PASSES = 4, LEAST_ROUNDS = 3 };

typedef struct match {
    const json_t *turn;
    json_t *rows[SIDES];                /* of the latest pass */
    series times[SIDES], ratios[SIDES]; /* a pass each; ratios are to the base */
    series of_means; /* the new side's ratio by total time, which shows calls that stall */
    double spent_s, overhead_s; /* on a side's timed calls; on the rest of the latest pass */
    const json_t *failure;      /* one of the rows */
    bool closed;
} match;

typedef struct contest {
    const run_plan *plan;
    field *sides;
    int first_side; /* whose worker starts, loads and runs first */
    double threshold, risk;
    double starting_s; /* an open case's share of the time that this pass's workers took to start */
    match *matches;
    size_t count;
} contest;

bool live_field(field *sides, const char *base, const char *new, const run_plan *plan, fault *why) {
    backend_spec specs[2] = {{0}};
    bool ok = backend_spec_parse(&specs[0], base, why) && backend_spec_parse(&specs[1], new, why);
    const bool alike = ok && strcmp(specs[0].label, specs[1].label) == 0;
    char *texts[SIDES] = {text_format("%s%s", alike ? "base=" : "", base),
                          text_format("%s%s", alike ? "new=" : "", new),
                          text_format("the control=%s", base)};
    json_t *list = json_array();
    for (int side = 0; side < SIDES; side++) {
        json_array_append_new(list, json_string_nocheck(texts[side]));
        free(texts[side]);
    }
    const int threads = (int)json_integer_value(json_array_get(plan->threads, 0));
    ok = ok && field_parse(sides, list, plan->with.on_gpu, why) &&
         field_start(sides, threads, &plan->with, why);
    void *missing = json_object_iter(sides->missing);
    if (ok && missing)
        ok = REFUSE(why, "%s: %s", json_object_iter_key(missing),
                    json_string_value(json_object_iter_value(missing)));
    json_decref(list);
    backend_spec_free(&specs[0]);
    backend_spec_free(&specs[1]);
    return ok;
}

static estimate ratio_so_far(const contest *all, const match *self, int side) {
    return stats_running_median(self->ratios[side].values, self->ratios[side].count, all->risk);
}

/* Medians hide a stall that comes every so many calls. With `*stalls`, the estimate is of means. */
static outcome outcome_so_far(const contest *all, const match *self, estimate *ratio,
                              bool *stalls) {
    const estimate of_means =
        stats_running_median(self->of_means.values, self->of_means.count, all->risk);
    *ratio = ratio_so_far(all, self, SIDE_NEW);
    const outcome typical = outcome_of(*ratio, all->threshold);
    *stalls = typical != SLOWER &&
              of_means.value > fmax(ratio->value, 1) * (1 + 2 * all->threshold) && of_means.low > 1;
    *ratio = *stalls ? of_means : *ratio;
    return outcome_of(*ratio, all->threshold);
}

static double median_ratio(const json_t *row, const json_t *to) {
    const json_t *samples = json_object_get(row, "samples_ns");
    series ratios = {0};
    for (size_t k = 0; k < json_array_size(samples); k++)
        series_add(&ratios,
                   log(json_number_value(json_array_get(samples, k)) /
                       json_number_value(json_array_get(json_object_get(to, "samples_ns"), k))));
    const double median = exp(stats_median(ratios.values, ratios.count));
    free(ratios.values);
    return median;
}

/* A fault counts for more than a case that a side cannot run. */
static const json_t *worst_row(json_t *const *rows) {
    for (cell_status status = STATUS_WRONG; status < STATUS_COUNT; status++)
        for (int side = 0; side < SIDES; side++)
            if (row_has_status(rows[side], status))
                return rows[side];
    return NULL;
}

static double long_pass_s(const contest *all) {
    return fmin(all->plan->with.time_s / USUAL_PASSES, LONGEST_PASS_S);
}

/* The first passes are long, to meet stalls. A case that they leave open usually varies from one
 * process to the next, and is then better served by many short ones. */
static double pass_s(const contest *all, const match *self) {
    if (self->times[0].count < stats_fewest_for_running(all->risk))
        return long_pass_s(all);
    const double worthwhile_s = (all->starting_s + self->overhead_s) / (SIDES * OVERHEAD_RATIO);
    return fmin(fmax(worthwhile_s, SHORTEST_PASS_S), long_pass_s(all));
}

static void take_rows(const contest *all, match *self, const json_t *rows, bool is_long) {
    for (int side = 0; side < SIDES; side++) {
        json_t *row = json_array_get(rows, (size_t)((side + SIDES - all->first_side) % SIDES));
        json_decref(self->rows[side]);
        self->rows[side] = json_incref(row);
    }
    if ((self->closed = (self->failure = worst_row(self->rows))))
        return;
    for (int side = 0; side < SIDES; side++) {
        series_add(&self->times[side], json_number(self->rows[side], "median_ns"));
        series_add(&self->ratios[side], median_ratio(self->rows[side], self->rows[SIDE_BASE]));
    }
    if (is_long)
        series_add(&self->of_means, json_number(self->rows[SIDE_NEW], "mean_ns") /
                                        json_number(self->rows[SIDE_BASE], "mean_ns"));
    const bool time_is_up =
        self->spent_s >= all->plan->with.time_s * (1 - 1e-9) &&
        self->times[0].count >= stats_fewest_for_running(all->risk) + SPARE_PASSES;
    self->closed =
        time_is_up || outcome_so_far(all, self, &(estimate){0}, &(bool){false}) != INCONCLUSIVE;
}

static bool play(const contest *all, match *self, fault *why) {
    settings with = all->plan->with;
    const double call_s = fmax(json_number(self->rows[SIDE_BASE], "median_ns"),
                               json_number(self->rows[SIDE_NEW], "median_ns")) /
                          1e9;
    with.comparing = true;
    with.time_s = pass_s(all, self);
    with.rounds = self->rows[0] ? (int64_t)fmax(with.time_s / fmax(call_s, BLOCK_S), LEAST_ROUNDS)
                                : LEAST_ROUNDS;
    with.trusting = self->rows[0] && !json_flag(self->rows[SIDE_BASE], "replays") &&
                    !json_flag(self->rows[SIDE_NEW], "replays");
    const int64_t start = clock_ns();
    json_t *rows =
        trial_run_turn(self->turn, all->sides->contenders, all->sides->count, &with, why);
    const double timed_s = fmax(with.time_s, (double)with.rounds * call_s);
    self->spent_s += timed_s;
    self->overhead_s = (double)(clock_ns() - start) / 1e9 - SIDES * timed_s;
    if (rows && !interrupted())
        take_rows(all, self, rows, timed_s >= long_pass_s(all));
    json_decref(rows);
    return rows != NULL;
}

static void rotate_sides(contest *all) {
    contender *sides = all->sides->contenders, first = sides[0];
    memmove(sides, sides + 1, (SIDES - 1) * sizeof first);
    sides[SIDES - 1] = first;
    all->first_side = (all->first_side + 1) % SIDES;
}

static void show_progress(const contest *all, int pass, size_t open) {
    enum { PASSES_PER_LINE = 25 };
    if (!all->plan->quiet && isatty(STDERR_FILENO))
        fprintf(stderr, open ? "\rpass %d: %zu of %zu cases are open\033[K" : "\r\033[K", pass + 1,
                open, all->count);
    else if (!all->plan->quiet && open && pass % PASSES_PER_LINE == 0)
        fprintf(stderr, "pass %d: %zu of %zu cases are open\n", pass + 1, open, all->count);
}

static bool start_workers(contest *all, int threads, size_t open, fault *why) {
    const int64_t start = clock_ns();
    const bool ok = field_start(all->sides, threads, &all->plan->with, why);
    all->starting_s = (double)(clock_ns() - start) / 1e9 / (double)open;
    return ok;
}

static bool play_all(contest *all, fault *why) {
    size_t open = all->count;
    for (int pass = 0; open > 0 && !interrupted(); pass++, rotate_sides(all)) {
        show_progress(all, pass, open);
        int threads = pass ? 0 : all->sides->contenders[0].how.threads;
        for (match *self = all->matches; self < all->matches + all->count && !interrupted();
             self++) {
            if (self->closed)
                continue;
            const int wanted = (int)json_number(self->turn, "threads");
            if ((threads != wanted && !start_workers(all, threads = wanted, open, why)) ||
                !play(all, self, why))
                return false;
            open -= self->closed;
        }
    }
    show_progress(all, 0, 0);
    return true;
}

/* A control that is clearly unlike the base discredits the verdict. One that is merely unclear
 * shows why there is none. */
static void judge(const contest *all, const match *self, json_t *entry) {
    estimate ratio;
    bool stalls;
    const estimate control = ratio_so_far(all, self, SIDE_CONTROL);
    const outcome of_new = outcome_so_far(all, self, &ratio, &stalls),
                  of_control = outcome_of(control, all->threshold);
    const outcome found = of_control == SLOWER || of_control == FASTER ? INCONCLUSIVE : of_new;
    const series *base = &self->times[SIDE_BASE], *new = &self->times[SIDE_NEW];
    comparison_put_verdict(entry, found, ratio, stats_median(base->values, base->count),
                           stats_median(new->values, new->count));
    json_object_set_new(entry, "workers", json_integer((json_int_t)base->count));
    json_object_set_new(entry, "control", json_string(outcome_name(of_control)));
    results_put_number(entry, "control_low", control.low);
    results_put_number(entry, "control_high", control.high);
    if (stalls)
        json_object_set_new(
            entry, "reason",
            json_string("by total time: a typical call changed less, but some stall"));
    if (found != INCONCLUSIVE)
        return;
    const double noise = 100 * (fmax(control.high, 1 / control.low) - 1);
    json_object_set_new(
        entry, "reason",
        !self->closed ? json_string("interrupted")
        : of_control == SAME
            ? json_string("the change is near the threshold: raise --time, or move --threshold")
            : json_sprintf("too noisy, as the base differs from itself by up to %.1f%%: use a "
                           "quieter machine, raise --time, or set --threshold above that",
                           noise));
}

static bool store(const match *self, results_writer *results, fault *why) {
    json_t *rows = json_array();
    for (int side = SIDE_BASE; side <= SIDE_NEW; side++) {
        if (!self->failure)
            row_replace_samples(self->rows[side], &self->times[side]);
        json_array_append(rows, self->rows[side]);
    }
    const bool ok = results_append(results, rows, why);
    json_decref(rows);
    return ok;
}

static void add_notes(json_t *comparison) {
    int noisy = 0;
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(comparison, "cases"), index, entry)
        noisy += text_same_name(json_text(entry, "verdict"), outcome_name(INCONCLUSIVE)) &&
                 !text_same_name(json_text(entry, "control"), outcome_name(SAME));
    if (noisy && !interrupted())
        comparison_note(comparison,
                        "The machine was too noisy for %d of the cases: there the base could not "
                        "be shown to equal itself.",
                        noisy);
    comparison_note(
        comparison,
        "Change is in time per call. With 95%% confidence, all the intervals hold at once.");
}

json_t *compare_live(const run_plan *plan, field *sides, double threshold, results_writer *results,
                     fault *why) {
    const size_t count = json_array_size(plan->turns);
    contest all = {.plan = plan,
                   .sides = sides,
                   .threshold = threshold,
                   .risk = RISK / (double)count,
                   .matches = zeroed(count, sizeof(match)),
                   .count = count};
    json_t *comparison = comparison_new(sides->contenders[SIDE_BASE].spec.label,
                                        sides->contenders[SIDE_NEW].spec.label, threshold, "live");
    for (size_t k = 0; k < count; k++)
        all.matches[k].turn = json_array_get(plan->turns, k);
    bool ok = play_all(&all, why);
    while (all.first_side != SIDE_BASE)
        rotate_sides(&all);
    for (match *self = all.matches; self < all.matches + count; self++) {
        if (self->failure)
            comparison_put_failure(comparison_add_case(comparison, self->turn), self->failure,
                                   self->rows[SIDE_BASE]);
        else if (self->rows[0])
            judge(&all, self, comparison_add_case(comparison, self->turn));
        ok = ok && (!results || !self->rows[0] || store(self, results, why));
        for (int side = 0; side < SIDES; side++) {
            json_decref(self->rows[side]);
            free(self->times[side].values);
            free(self->ratios[side].values);
        }
    }
    for (size_t k = 0; k < count; k++)
        free(all.matches[k].of_means.values);
    free(all.matches);
    add_notes(comparison);
    if (ok)
        return comparison;
    json_decref(comparison);
    return NULL;
}
