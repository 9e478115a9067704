#include "compare/pass.h"

#include <math.h>

#include "base/clock.h"
#include "base/proc.h"
#include "base/waiting.h"
#include "measure/case_run.h"
#include "process/interrupt.h"

/* Samples this short mostly fit between two disturbances by the machine. */
static const double SAMPLE_S = 0.5e-3, LONG_PASS_SAMPLE_S = 1e-3;
static const double LONGEST_PASS_S = 0.1;
/* Starting workers, loading and checking may take this many times as long as the timed calls. */
static const double OVERHEAD_RATIO = 3;
/* The shares of --time for a shortened long pass, and for the base when the sides run alone. */
static const double ABRIDGED_SHARE = 0.25, BASE_ALONE_SHARE = 0.125;
enum { LEAST_PASSES_IN_TIME = 40, LEAST_PASSES_FOR_MODEL = 10, LEAST_ROUNDS = 3, USUAL_ROUNDS = 6 };
/* The most rounds in a long pass. With cold caches, each round costs a sweep of them. */
enum { MOST_ROUNDS = 200, MOST_COLD_ROUNDS = 40 };

/* Each order is followed by one in which the base and the new side have changed places. */
int pass_side_at(const pass *now, int place) {
    const int side = (place + now->when.pass / 2) % SIDES;
    return side == SIDE_CONTROL ? side : side ^ (now->when.pass & 1);
}

/* A case that stays open for long varies between processes, so it needs more of them in its time.
 */
static double sample_s_of(const match *self) {
    enum { MANY_PASSES = 50 };
    if (self->stage != STAGE_SHORT)
        return LONG_PASS_SAMPLE_S;
    return self->usual.count < MANY_PASSES ? SAMPLE_S : SAMPLE_S / 2;
}

/* Times vary more between processes than within one, so many short passes say more than a few long
 * ones. A pass is made only long enough to be worth its overhead, which for a model's large
 * cases is great. */
static double short_pass_s(const pass *now, const match *self) {
    const double worthwhile_s = (now->starting_s + self->overhead_s) / (2 * OVERHEAD_RATIO);
    const double passes = self->with.brief ? LEAST_PASSES_FOR_MODEL : LEAST_PASSES_IN_TIME;
    return fmin(fmax(worthwhile_s, USUAL_ROUNDS * sample_s_of(self)),
                fmin(self->with.time_s / passes, LONGEST_PASS_S));
}

static settings settings_of_pass(const match *self, double time_s) {
    settings with = self->with;
    with.comparing = true;
    with.enduring = self->stage != STAGE_SHORT;
    with.time_s = time_s;
    const double sample_s = sample_s_of(self);
    const double rounds = self->has_rows ? round(time_s / fmax(match_call_s(self), sample_s)) : 0;
    with.rounds =
        (int64_t)fmin(fmax(rounds, LEAST_ROUNDS), with.cold ? MOST_COLD_ROUNDS : MOST_ROUNDS);
    with.trusting =
        self->has_rows && !self->rows[SIDE_BASE].replays && !self->rows[SIDE_NEW].replays;
    return with;
}

/* Runs the sides from `first` up to but without `end`, and stores each one's row. */
static bool run_sides(const pass *now, const match *self, int first, int end, const settings *with,
                      result_row *rows, fault *why) {
    participants playing = {0};
    int sides[SIDES] = {0};
    for (int place = 0; place < SIDES; place++) {
        const int side = pass_side_at(now, place);
        if (side >= first && side < end) {
            sides[playing.count] = side;
            playing.backends[playing.count++] = &now->sides->workers[side];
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
    const double planned_s = fmax(with->time_s, (double)with->rounds * match_call_s(self));
    double taken_s = 0;
    for (int side = 0; side < SIDE_CONTROL; side++)
        taken_s = fmax(taken_s, rows[side].mean_ns * rows[side].calls / 1e9);
    return taken_s > 10 * planned_s ? taken_s : planned_s;
}

static bool play_short(const pass *now, match *self, result_row *rows, fault *why) {
    const settings with = settings_of_pass(self, short_pass_s(now, self));
    const int sides = match_needs_control(self) ? SIDES : SIDE_CONTROL;
    const int64_t start = clock_ns();
    if (!run_sides(now, self, SIDE_BASE, sides, &with, rows, why))
        return false;
    const double timed_s = charge_s(self, &with, rows);
    self->pass_s = (double)(clock_ns() - start) / 1e9;
    self->overhead_s = self->pass_s - sides * timed_s;
    if (!interrupted())
        match_add_short_pass(self, rows, sides, timed_s, now->when);
    return true;
}

/* A worker that has several threads may be waiting for its own, which must not excuse its stalls.
 * So its row gets a `waited` only if that is large enough to put the pass in doubt. */
static bool run_long(const pass *now, const match *self, int first, int end, double time_s,
                     result_row *rows, fault *why) {
    const settings with = settings_of_pass(self, time_s);
    waiting before[SIDES];
    for (int side = first; side < end; side++)
        before[side] = waiting_of(now->sides->workers[side].worker.pid);
    if (!run_sides(now, self, first, end, &with, rows, why))
        return false;
    for (int side = first; side < end; side++) {
        const pid_t pid = now->sides->workers[side].worker.pid;
        const short_text status = text_short("/proc/%d/status", (int)pid);
        const double share =
            waiting_share(before[side], waiting_of(pid), rows[side].mean_ns * rows[side].calls);
        if (!with.on_gpu &&
            (1 - share < LEAST_OWN_SHARE || proc_field(status.text, "Threads:", 0) == 1))
            rows[side].waited = share;
    }
    return true;
}

static bool play_alone(const pass *now, match *self, result_row *rows, fault *why) {
    const double time_s = self->with.time_s;
    const bool ok = run_long(now, self, SIDE_NEW, SIDE_CONTROL, time_s, rows, why) &&
                    run_long(now, self, SIDE_BASE, SIDE_NEW, BASE_ALONE_SHARE * time_s, rows, why);
    if (ok && !interrupted())
        match_add_pass_alone(self, rows);
    return ok;
}

static double long_pass_time_s(const match *self) {
    return self->with.time_s * (self->abridged ? ABRIDGED_SHARE : 1);
}

static bool play_long(const pass *now, match *self, result_row *rows, fault *why) {
    const bool ok = run_long(now, self, SIDE_BASE, SIDE_CONTROL, long_pass_time_s(self), rows, why);
    if (ok && !interrupted())
        match_add_long_pass(self, rows, now->when);
    return ok;
}

bool pass_play(const pass *now, match *self, fault *why) {
    result_row rows[SIDES] = {{0}};
    const bool ok = self->stage == STAGE_SHORT   ? play_short(now, self, rows, why)
                    : self->stage == STAGE_ALONE ? play_alone(now, self, rows, why)
                                                 : play_long(now, self, rows, why);
    for (int side = 0; side < SIDES; side++)
        row_free(&rows[side]);
    return ok;
}

/* Messages between the rounds add a little, and some passes alone are followed by another. */
double pass_long_s(const match *self) {
    const double sides = self->stage != STAGE_LONG && self->may_run_alone ? 1.5 : 2.1;
    return sides * fmax(long_pass_time_s(self), LEAST_ROUNDS * match_call_s(self)) +
           fmax(self->overhead_s, 0);
}
