#include "compare/live.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "compare/match_verdict.h"
#include "compare/overall.h"
#include "compare/pass.h"
#include "measure/progress.h"
#include "process/fork_server.h"
#include "process/interrupt.h"

/* The chance that any interval of a whole comparison misses the true ratio. */
static const double RISK = 0.05;
/* Without --budget, undecided cases are given up after a fixed time plus a multiple of each case's
 * --time. A model's cases are slow to load and get little of --time, so it has a time of its own.
 */
static const double FIXED_ALLOWANCE_S = 8, ALLOWANCE_PER_TIME = 2.2, MODEL_ALLOWANCE_S = 150;
/* With more of its cases undecided than this, a comparison says little, so that time is doubled. */
static const double MOST_UNDECIDED_SHARE = 0.2;
/* Below this much --time in all, running the sides alone would save too little to be worth it. */
static const double LEAST_TIME_TO_RUN_ALONE_S = 5;

typedef struct session {
    const run_plan *plan;
    match *matches;
    size_t count;
    double threshold, risk;
    double allowance_s; /* the wall time to aim for */
    bool is_model;
    bool is_continuing; /* the model is undecided, so the passes may take all the time allowed */
    pass now;
    int generation_passes;
    double generation_s; /* the wall time of those, without the first long pass of each case */
    double servers_s;    /* the time that a generation takes to start; 0 if no worker is a fork */
    double starting_s;   /* the time that the other passes take to start */
    progress shown;
} session;

bool live_sides(worker_set *sides, const char *base, const char *new, const run_plan *plan,
                fault *why) {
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
    ok = ok && worker_set_parse(sides, list, plan->with.on_gpu, why) &&
         worker_set_start(sides, threads, &plan->with, why);
    void *missing = json_object_iter(sides->missing);
    if (ok && missing)
        ok = REFUSE(why, "%s: %s", json_object_iter_key(missing),
                    json_string_value(json_object_iter_value(missing)));
    json_decref(list);
    backend_spec_free(&specs[0]);
    backend_spec_free(&specs[1]);
    return ok;
}

static double seconds_since(int64_t start_ns) {
    return (double)(clock_ns() - start_ns) / 1e9;
}

static double seconds_allowed(const session *all) {
    size_t undecided = 0;
    for (match *self = all->matches; self < all->matches + all->count; self++)
        undecided += self->stage == STAGE_SHORT;
    const bool is_extended = !(all->plan->with.budget_s > 0) && !all->is_model &&
                             (double)undecided > MOST_UNDECIDED_SHARE * (double)all->count;
    return (is_extended ? 2 : 1) * all->allowance_s - seconds_since(all->plan->started_ns);
}

static size_t count_open(const session *all) {
    size_t open = 0;
    for (match *self = all->matches; self < all->matches + all->count; self++)
        open += self->stage != STAGE_CLOSED;
    return open;
}

/* The verdicts as they stand. */
static json_t *judge(const session *all, const char *cut_short) {
    const worker_process *sides = all->now.sides->workers;
    json_t *comparison = comparison_new(sides[SIDE_BASE].spec.label, sides[SIDE_NEW].spec.label,
                                        all->threshold, "live");
    comparison_put_versions(comparison, json_text(sides[SIDE_BASE].greeting, "version"),
                            json_text(sides[SIDE_NEW].greeting, "version"));
    const observations **passes = zeroed(all->count, sizeof(const observations *));
    for (match *self = all->matches; self < all->matches + all->count; self++) {
        match_judge(self, comparison, cut_short);
        if (!match_totals_disagree(self))
            passes[self - all->matches] = match_typical_ratios(self);
    }
    json_object_set_new(comparison, "unfinished", json_boolean(*cut_short && count_open(all)));
    comparison_add_overall(comparison, passes, all->risk);
    free(passes);
    return comparison;
}

/* The time for the long passes that are still to come. A case that looks slower will need none. */
static double seconds_for_long_passes(const session *all) {
    double sum = 0;
    for (match *self = all->matches; self < all->matches + all->count; self++)
        if (self->stage != STAGE_CLOSED && !(self->typical.value > 1 + self->threshold))
            sum += pass_long_s(self);
    return sum;
}

static double seconds_per_short_pass(const session *all) {
    double sum = all->starting_s;
    for (match *self = all->matches; self < all->matches + all->count; self++)
        sum += self->stage == STAGE_SHORT ? self->pass_s : 0;
    return sum;
}

static match_pace choose_pace(const session *all) {
    if (seconds_allowed(all) <
        seconds_for_long_passes(all) + seconds_per_short_pass(all) + all->servers_s)
        return all->plan->with.budget_s > 0 ? PACE_URGENT : PACE_LATE;
    if (!all->is_model)
        return PACE_OWN;
    json_t *so_far = judge(all, "");
    const bool is_undecided = text_same_name(
        json_text(json_object_get(so_far, "overall"), "verdict"), outcome_name(INCONCLUSIVE));
    json_decref(so_far);
    return is_undecided ? PACE_CONTINUE : PACE_OWN;
}

/* The base's time in all of a model's calls of the case. */
static double weight_of(const match *self) {
    const series *times = &self->times[SIDE_BASE];
    return fmax(self->rows[SIDE_BASE].count * stats_median(times->values, times->count), 0);
}

static void advance_matches(session *all) {
    const match_pace pace = choose_pace(all);
    double mean_weight = 0;
    for (match *self = all->matches; self < all->matches + all->count; self++)
        mean_weight += weight_of(self) / (double)all->count;
    for (match *self = all->matches; self < all->matches + all->count; self++) {
        const bool is_minor = !overall_is_major(weight_of(self), mean_weight);
        match_advance(self, pace == PACE_CONTINUE && is_minor ? PACE_OWN : pace);
    }
    all->is_continuing = pace == PACE_CONTINUE;
}

static double seconds_left(const session *all) {
    const double fewest = (double)stats_fewest_for_running(all->risk);
    double wanted_s = 0, needed_s = 0, most_passes = 0;
    for (match *self = all->matches; self < all->matches + all->count; self++) {
        const double passes = match_short_passes_left(self);
        wanted_s += self->has_rows ? passes * self->pass_s : json_number(self->turn, "seconds");
        needed_s += fmin(passes, fmax(fewest - (double)self->usual.count, 0)) * self->pass_s;
        most_passes = fmax(most_passes, passes);
    }
    const double generations = (double)observations_fewest_generations(all->risk);
    const double least_starts_s =
        fmax(generations - all->now.when.generation - 1, 0) * all->servers_s;
    const double starts_s = fmin(most_passes * all->servers_s, fmax(wanted_s, least_starts_s));
    const double long_s = seconds_for_long_passes(all);
    wanted_s += most_passes * all->starting_s + starts_s + long_s;
    needed_s = all->plan->with.budget_s > 0 ? 0 : needed_s + least_starts_s + long_s;
    return fmax(fmin(all->is_continuing ? INFINITY : wanted_s, seconds_allowed(all)), needed_s);
}

static void show_progress(session *all) {
    if (!all->shown.silent)
        progress_line(&all->shown, seconds_left(all),
                      text_short("pass %d", all->now.when.pass + 1).text,
                      text_short("%zu of %zu cases are open", count_open(all), all->count).text);
}

static bool plays_now(const session *all, const match *self) {
    return self->stage != STAGE_CLOSED && !match_awaits_generation(self, all->now.when.generation);
}

/* New servers may take as much time as the passes do. */
static bool generation_is_over(const session *all) {
    bool is_wanted = false;
    for (match *self = all->matches; self < all->matches + all->count; self++)
        is_wanted |= plays_now(all, self);
    return !is_wanted ||
           (all->generation_s >= all->servers_s &&
            (all->generation_passes == 1 || all->generation_passes >= LEAST_PASSES_PER_GENERATION));
}

/* Whether to stop rather than begin something that takes so long. */
static bool must_stop(const session *all, double next_s) {
    return interrupted() || (all->plan->with.budget_s > 0 && seconds_allowed(all) < next_s);
}

/* A worker that does not start is tried again by its cell, which then reports the failure. */
static void start_workers(session *all, int threads) {
    bool needs_control = false;
    for (match *self = all->matches; self < all->matches + all->count; self++)
        needs_control |= self->stage == STAGE_SHORT && match_needs_control(self);
    const int64_t start = clock_ns();
    const double servers_before_s = fork_servers_cost_s();
    worker_set_place(all->now.sides, threads, &all->plan->with);
    for (int place = 0; place < SIDES; place++) {
        const int side = pass_side_at(&all->now, place);
        worker_process *who = &all->now.sides->workers[side];
        who->how.layout = (uint64_t)start; /* what a layout does to both sides then cancels */
        if (side != SIDE_CONTROL || needs_control)
            worker_start(who, all->plan->with.timeout_s, &(fault){0});
    }
    all->starting_s = seconds_since(start) - (fork_servers_cost_s() - servers_before_s);
    all->now.starting_s = all->starting_s / (double)count_open(all);
    all->generation_s += all->starting_s;
}

/* Returns false on failure. The first pass has the workers that live_sides has started. */
static bool play_pass(session *all, bool *has_played, fault *why) {
    const worker_process *sides = all->now.sides->workers;
    int threads = all->now.when.pass ? 0 : worker_set_threads(all->now.sides);
    for (match *self = all->matches; self < all->matches + all->count; self++) {
        const bool is_short = self->stage == STAGE_SHORT;
        if (!plays_now(all, self) || must_stop(all, is_short ? self->pass_s : pass_long_s(self)))
            continue;
        show_progress(all);
        if (threads != (int)json_number(self->turn, "threads"))
            start_workers(all, threads = (int)json_number(self->turn, "threads"));
        const bool has_forks = sides[SIDE_BASE].worker.is_fork || sides[SIDE_NEW].worker.is_fork;
        all->servers_s = has_forks ? fork_servers_cost_s() : 0;
        const bool is_repeated = is_short || self->totals.count > 0;
        const int64_t start = clock_ns();
        if (!pass_play(&all->now, self, why))
            return false;
        all->generation_s += is_repeated ? seconds_since(start) : 0;
        *has_played = true;
    }
    return true;
}

static bool play_all(session *all, fault *why) {
    for (;; all->now.when.pass++) {
        bool has_played = false;
        if (!play_pass(all, &has_played, why))
            return false;
        all->generation_passes++;
        advance_matches(all);
        if (!has_played || count_open(all) == 0)
            return true;
        /* Near the end of --budget, the present servers must do. */
        if (!generation_is_over(all) || must_stop(all, all->servers_s))
            continue;
        if (all->servers_s > 0)
            fork_servers_restart();
        all->now.when.generation++;
        all->generation_passes = 0;
        all->generation_s = 0;
    }
}

/* Each case may use either of two intervals. The whole has one, and so has each of a model's
 * operators. */
static double risk_per_interval(const json_t *turns) {
    json_t *operators = json_object();
    size_t index;
    const json_t *turn;
    json_array_foreach (turns, index, turn)
        if (json_object_get(json_object_get(turn, "entry"), "count"))
            json_object_set_new(operators, json_text(turn, "operator"), json_true());
    const size_t cases = json_array_size(turns), groups = json_object_size(operators);
    json_decref(operators);
    return RISK / (double)(2 * cases + (cases > 1 ? 1 + groups : 0));
}

static session open_session(const run_plan *plan, worker_set *sides, double threshold) {
    const size_t count = json_array_size(plan->turns);
    session all = {plan,
                   zeroed(count, sizeof(match)),
                   count,
                   threshold,
                   risk_per_interval(plan->turns),
                   .now.sides = sides,
                   .shown.silent = plan->quiet};
    double time_s = 0;
    for (match *self = all.matches; self < all.matches + all.count; self++) {
        const json_t *turn = json_array_get(plan->turns, (size_t)(self - all.matches));
        *self = (match){turn, turn_settings(plan, turn), threshold, all.risk};
        time_s += self->with.time_s;
        all.is_model |= self->with.brief;
    }
    for (match *self = all.matches; self < all.matches + all.count; self++)
        self->may_run_alone = time_s >= LEAST_TIME_TO_RUN_ALONE_S;
    const double fixed_s = all.is_model ? MODEL_ALLOWANCE_S : FIXED_ALLOWANCE_S;
    all.allowance_s = plan->with.budget_s > 0
                          ? plan->with.budget_s
                          : fixed_s * fmax(plan->with.time_s, 1) + ALLOWANCE_PER_TIME * time_s;
    return all;
}

/* A gate must not pass because it had no time to look. */
static void note_left_out(json_t *comparison, const session *all) {
    const json_t *left_out = all->plan->left_out;
    if (!left_out)
        return;
    json_object_set(comparison, "left_out", (json_t *)left_out);
    const short_text cases = text_of_count(json_number(left_out, "cases"), "case");
    double model_ns = 0;
    for (size_t k = 0; k < json_array_size(all->plan->traces); k++)
        model_ns += json_number(json_array_get(all->plan->traces, k), "total_ns");
    const double share = json_number(left_out, "trace_ns") / model_ns;
    if (!all->is_model)
        comparison_add_gap(comparison, "--budget had no room for %s", cases.text);
    else
        comparison_note(
            comparison, "Left out as too small: %s%s. --all-cases compares them all.", cases.text,
            isfinite(share) ? text_short(", with %.1f%% of the model's time", 100 * share).text
                            : "");
}

static void add_notes(json_t *comparison, const session *all) {
    int noisy = 0;
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(comparison, "cases"), index, entry)
        noisy += text_same_name(json_text(entry, "verdict"), outcome_name(INCONCLUSIVE)) &&
                 json_object_get(entry, "control") &&
                 !text_same_name(json_text(entry, "control"), outcome_name(SAME));
    if (noisy && count_open(all) == 0)
        comparison_note(comparison,
                        "The machine was too noisy for %d of the cases: there the base could not "
                        "be shown to equal itself.",
                        noisy);
    if (count_open(all))
        comparison_add_gap(comparison, "%s with %s still open",
                           interrupted() ? "it was interrupted" : "--budget ran out",
                           text_of_count((double)count_open(all), "case").text);
    note_left_out(comparison, all);
    comparison_note(
        comparison,
        "Change is in time per call. With 95%% confidence, all the intervals hold at once.");
    if (comparison_count(comparison, outcome_name(SAME)) ||
        comparison_count(comparison, outcome_name(FASTER)))
        comparison_note(comparison,
                        "Stalls were looked for in %s%g s of calls in a row; --time sets that.",
                        all->plan->by_share ? "up to " : "", all->plan->with.time_s);
}

json_t *compare_live(const run_plan *plan, worker_set *sides, double threshold, row_list *rows,
                     fault *why) {
    session all = open_session(plan, sides, threshold);
    const bool ok = play_all(&all, why);
    progress_clear(&all.shown);
    json_t *comparison =
        ok ? judge(&all, interrupted() ? "interrupted" : "--budget ran out") : NULL;
    if (ok)
        add_notes(comparison, &all);
    for (match *self = all.matches; self < all.matches + all.count; self++) {
        if (rows)
            match_add_rows(self, rows);
        match_free(self);
    }
    free(all.matches);
    return comparison;
}
