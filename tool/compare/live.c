#include "compare/live.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "measure/case_run.h"
#include "process/interrupt.h"

/* The chance that any interval of a whole comparison misses the true ratio. */
static const double RISK = 0.05;
/* Samples this short mostly fit between the time slices of another process. */
static const double SAMPLE_S = 1e-3, LONGEST_PASS_S = 25e-3, SHORTEST_PASS_S = 1.5e-3;
/* Starting workers, loading and checking may take this many times as long as the timed calls. */
static const double OVERHEAD_RATIO = 3;
/* The share of --time that a shortened long pass takes. */
static const double ABRIDGED_SHARE = 0.25;
enum { LEAST_PASSES_IN_TIME = 40, LEAST_ROUNDS = 3 };
/* The most rounds in a long pass. With cold caches, each round costs a sweep of them. */
enum { MOST_ROUNDS = 200, MOST_COLD_ROUNDS = 40 };

typedef struct session {
    const run_plan *plan;
    worker_set *sides;
    int first_side;    /* the side whose worker starts, loads and runs first in this pass */
    double starting_s; /* the time that this pass's workers took to start, per open case */
    match *matches;
    size_t count;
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

/* Times vary more between processes than within one, so many short passes say more than a few long
 * ones. A pass is made only long enough to be worth its overhead. */
static double short_pass_s(const session *all, const match *self) {
    const double worthwhile_s = (all->starting_s + self->overhead_s) / (SIDES * OVERHEAD_RATIO);
    return fmin(fmax(worthwhile_s, SHORTEST_PASS_S),
                fmin(all->plan->with.time_s / LEAST_PASSES_IN_TIME, LONGEST_PASS_S));
}

static double slowest_call_s(const match *self) {
    return fmax(self->rows[SIDE_BASE].median_ns, self->rows[SIDE_NEW].median_ns) / 1e9;
}

static settings settings_of_pass(const session *all, const match *self) {
    settings with = all->plan->with;
    with.comparing = true;
    with.enduring = self->stage == STAGE_LONG;
    with.time_s = with.enduring ? with.time_s * (self->abridged ? ABRIDGED_SHARE : 1)
                                : short_pass_s(all, self);
    const double rounds = self->has_rows ? with.time_s / fmax(slowest_call_s(self), SAMPLE_S) : 0;
    with.rounds =
        (int64_t)fmin(fmax(rounds, LEAST_ROUNDS), with.cold ? MOST_COLD_ROUNDS : MOST_ROUNDS);
    with.trusting =
        self->has_rows && !self->rows[SIDE_BASE].replays && !self->rows[SIDE_NEW].replays;
    return with;
}

/* Runs the first `count` sides, in this pass's order, and stores each one's row. */
static bool run_sides(const session *all, const match *self, int count, const settings *with,
                      result_row *rows, fault *why) {
    participants playing = {0};
    int sides[SIDES] = {0};
    for (int place = 0; place < SIDES; place++) {
        const int side = (place + all->first_side) % SIDES;
        if (side < count) {
            sides[playing.count] = side;
            playing.backends[playing.count++] = &all->sides->workers[place];
        }
    }
    row_list played = case_run_turn(self->turn, &playing, with, why);
    for (size_t k = 0; k < played.count; k++)
        rows[sides[k]] = row_copy(&played.rows[k]);
    const bool ok = played.count > 0;
    row_list_free(&played);
    return ok;
}

/* The part of --time that a pass has used: the planned time or, if the calls stalled for far
 * longer, the actual time. */
static double charge_s(const match *self, const settings *with, const result_row *rows) {
    const double planned_s = fmax(with->time_s, (double)with->rounds * slowest_call_s(self));
    double taken_s = 0;
    for (int side = 0; side < SIDE_CONTROL; side++)
        taken_s = fmax(taken_s, rows[side].mean_ns * rows[side].calls / 1e9);
    return taken_s > 10 * planned_s ? taken_s : planned_s;
}

static bool play(const session *all, match *self, fault *why) {
    const settings with = settings_of_pass(all, self);
    const int64_t start = clock_ns();
    result_row rows[SIDES] = {{0}};
    const bool ok = run_sides(all, self, with.enduring ? SIDE_CONTROL : SIDES, &with, rows, why);
    if (ok && !interrupted() && with.enduring) {
        match_add_long_pass(self, rows);
    } else if (ok && !interrupted()) {
        const double timed_s = charge_s(self, &with, rows);
        self->spent_s += timed_s;
        self->overhead_s = (double)(clock_ns() - start) / 1e9 - SIDES * timed_s;
        match_add_short_pass(self, rows, self->spent_s >= all->plan->with.time_s * (1 - 1e-9));
    }
    for (int side = 0; side < SIDES; side++)
        row_free(&rows[side]);
    return ok;
}

static void rotate_sides(session *all) {
    worker_process *sides = all->sides->workers, first = sides[0];
    memmove(sides, sides + 1, (SIDES - 1) * sizeof first);
    sides[SIDES - 1] = first;
    all->first_side = (all->first_side + 1) % SIDES;
}

static void show_progress(const session *all, int pass, size_t open) {
    enum { PASSES_PER_LINE = 25 };
    if (!all->plan->quiet && isatty(STDERR_FILENO))
        fprintf(stderr, open ? "\rpass %d: %zu of %zu cases are open\033[K" : "\r\033[K", pass + 1,
                open, all->count);
    else if (!all->plan->quiet && open && pass % PASSES_PER_LINE == 0)
        fprintf(stderr, "pass %d: %zu of %zu cases are open\n", pass + 1, open, all->count);
}

static bool start_workers(session *all, int threads, size_t open, fault *why) {
    const int64_t start = clock_ns();
    const bool ok = worker_set_start(all->sides, threads, &all->plan->with, why);
    all->starting_s = (double)(clock_ns() - start) / 1e9 / (double)open;
    return ok;
}

static bool play_all(session *all, fault *why) {
    size_t open = all->count;
    for (int pass = 0; open > 0 && !interrupted(); pass++, rotate_sides(all)) {
        show_progress(all, pass, open);
        int threads = pass ? 0 : worker_set_threads(all->sides);
        for (match *self = all->matches; self < all->matches + all->count && !interrupted();
             self++) {
            if (self->stage == STAGE_CLOSED)
                continue;
            const int wanted = (int)json_number(self->turn, "threads");
            if ((threads != wanted && !start_workers(all, threads = wanted, open, why)) ||
                !play(all, self, why))
                return false;
            open -= self->stage == STAGE_CLOSED;
        }
    }
    show_progress(all, 0, 0);
    return true;
}

static void add_notes(json_t *comparison, double time_s) {
    int noisy = 0;
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(comparison, "cases"), index, entry)
        noisy += text_same_name(json_text(entry, "verdict"), outcome_name(INCONCLUSIVE)) &&
                 json_object_get(entry, "control") &&
                 !text_same_name(json_text(entry, "control"), outcome_name(SAME));
    if (noisy && !interrupted())
        comparison_note(comparison,
                        "The machine was too noisy for %d of the cases: there the base could not "
                        "be shown to equal itself.",
                        noisy);
    comparison_note(
        comparison,
        "Change is in time per call. With 95%% confidence, all the intervals hold at once.");
    if (comparison_count(comparison, outcome_name(SAME)) ||
        comparison_count(comparison, outcome_name(FASTER)))
        comparison_note(comparison,
                        "Stalls were looked for in %g s of calls in a row; --time sets that.",
                        time_s);
}

json_t *compare_live(const run_plan *plan, worker_set *sides, double threshold,
                     results_writer *results, fault *why) {
    const size_t count = json_array_size(plan->turns);
    session all = {
        .plan = plan, .sides = sides, .matches = zeroed(count, sizeof(match)), .count = count};
    json_t *comparison = comparison_new(sides->workers[SIDE_BASE].spec.label,
                                        sides->workers[SIDE_NEW].spec.label, threshold, "live");
    for (size_t k = 0; k < count; k++)
        all.matches[k] = (match){json_array_get(plan->turns, k), threshold, RISK / (double)count};
    bool ok = play_all(&all, why);
    while (all.first_side != SIDE_BASE)
        rotate_sides(&all);
    for (match *self = all.matches; self < all.matches + count; self++) {
        match_judge(self, comparison);
        row_list rows = match_rows(self);
        ok = ok && (!results || results_append_rows(results, &rows, why));
        row_list_free(&rows);
        match_free(self);
    }
    free(all.matches);
    add_notes(comparison, plan->with.time_s);
    if (ok)
        return comparison;
    json_decref(comparison);
    return NULL;
}
