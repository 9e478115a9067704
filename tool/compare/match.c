#include "compare/match.h"

#include <math.h>
#include <stdlib.h>

/* An undecided case gets at least this many more passes than its interval needs to have ends. */
enum { SPARE_PASSES = 4 };
/* Once the control has an interval, it takes part in one of so many passes. */
enum { PASSES_PER_CONTROL = 8 };

static double quantile_of(const double *values, size_t count, double fraction) {
    double *sorted = stats_sorted(values, count);
    const double found = stats_quantile(sorted, count, fraction);
    free(sorted);
    return found;
}

static double median_of(const observations *of) {
    return stats_median(of->values, of->count);
}

double match_call_s(const match *self) {
    return fmax(self->rows[SIDE_BASE].median_ns, self->rows[SIDE_NEW].median_ns) / 1e9;
}

static bool take_rows(match *self, const result_row *rows, int count) {
    for (int side = 0; side < count; side++) {
        row_free(&self->rows[side]);
        self->rows[side] = row_copy(&rows[side]);
        self->failed |= !row_ok(&rows[side]);
    }
    self->has_rows = true;
    self->stage = self->failed ? STAGE_CLOSED : self->stage;
    return !self->failed;
}

/* Short passes */

/* A busy machine only adds time, so the fastest samples are the steadiest. But they would mislead
 * if one side's calls varied more than the other's, and the median rounds then differ from them. */
const observations *match_typical_ratios(const match *self) {
    const double difference = log(median_of(&self->usual) / median_of(&self->fastest));
    return fabs(difference) > log1p(self->threshold) / 2 ? &self->usual : &self->fastest;
}

static double fastest_sample(const result_row *row) {
    return quantile_of(row->samples_ns.values, row->samples_ns.count, 0);
}

void match_add_short_pass(match *self, const result_row *rows, int sides, double charge_s,
                          occasion when) {
    if (!take_rows(self, rows, sides))
        return;
    self->spent_s += charge_s;
    self->generation_s =
        charge_s + (observations_in(&self->usual, when.generation) ? self->generation_s : 0);
    for (int side = 0; side < SIDE_CONTROL; side++)
        series_add(&self->times[side], rows[side].median_ns);
    const time_list *base = &rows[SIDE_BASE].samples_ns, *new = &rows[SIDE_NEW].samples_ns;
    const double fastest_base_ns = fastest_sample(&rows[SIDE_BASE]);
    observations_add(&self->fastest, fastest_sample(&rows[SIDE_NEW]) / fastest_base_ns, when);
    observations_add(&self->usual, stats_paired_ratio(new->values, base->values, new->count).value,
                     when);
    if (sides == SIDES)
        observations_add(&self->control, fastest_sample(&rows[SIDE_CONTROL]) / fastest_base_ns,
                         when);
    self->typical = observations_median(match_typical_ratios(self), self->risk);
}

/* A model's cases are too costly to load a third time. */
bool match_needs_control(const match *self) {
    return !self->with.brief && (self->control.count < stats_fewest_for_running(self->risk) ||
                                 self->usual.count % PASSES_PER_CONTROL == 0);
}

static bool time_is_up(const match *self) {
    return self->spent_s >= self->with.time_s * (1 - 1e-9);
}

static void end_short_passes_if_due(match *self, match_pace pace) {
    if (!self->has_rows || isnan(self->typical.low) || pace == PACE_CONTINUE)
        return;
    const outcome found = outcome_of(self->typical, self->threshold);
    const bool has_spare = self->usual.count >= stats_fewest_for_running(self->risk) + SPARE_PASSES;
    if (found == SLOWER)
        self->stage = STAGE_CLOSED;
    else if (found != INCONCLUSIVE || pace == PACE_URGENT ||
             (has_spare && (pace == PACE_LATE || time_is_up(self))))
        self->stage = self->may_run_alone ? STAGE_ALONE : STAGE_LONG;
}

/* More passes cannot help a case that only the bias of generations keeps open. And no generation
 * may take so much of --time that it outweighs the others. */
bool match_awaits_generation(const match *self, int generation) {
    if (self->stage != STAGE_SHORT)
        return observations_in(&self->totals, generation) >= LEAST_PASSES_PER_GENERATION;
    if (observations_in(&self->usual, generation) < LEAST_PASSES_PER_GENERATION)
        return false;
    const observations *ratios = match_typical_ratios(self);
    const double generations = (double)observations_fewest_generations(self->risk);
    const bool has_had_share = self->generation_s >= self->with.time_s / (2 * generations) &&
                               (double)observations_in(ratios, generation) * generations >=
                                   (double)stats_fewest_for_running(self->risk) + SPARE_PASSES;
    return has_had_share ||
           outcome_of(stats_running_median(ratios->values, ratios->count, self->risk),
                      self->threshold) != INCONCLUSIVE;
}

/* An interval narrows with the square root of the passes, until it clears the threshold. */
double match_short_passes_left(const match *self) {
    const double done = (double)self->usual.count;
    const double least = (double)stats_fewest_for_running(self->risk) + SPARE_PASSES;
    if (self->stage != STAGE_SHORT)
        return 0;
    if (!self->has_rows || isnan(self->typical.low))
        return fmax(least - done, LEAST_PASSES_PER_GENERATION);
    const double half_width = log(self->typical.high / self->typical.low) / 2;
    const double distance = fabs(fabs(log(self->typical.value)) - log1p(self->threshold));
    const double allowed = fmax(done * self->with.time_s / self->spent_s, least);
    return fmax(fmin(done * pow(half_width / distance, 2), allowed) - done, 1);
}

/* Long passes */

static bool would_change_verdict(const match *self, double hidden) {
    const double whole = self->typical.value * hidden;
    const outcome found = outcome_of(self->typical, self->threshold);
    const outcome with_it = outcome_of((estimate){whole, whole, whole}, self->threshold);
    if (found == INCONCLUSIVE)
        return with_it != SAME && fabs(log(hidden)) > log1p(self->threshold);
    return with_it != found && fabs(log(hidden)) > log1p(self->threshold) / 2;
}

bool match_totals_disagree(const match *self) {
    return self->hidden.count > 0 &&
           would_change_verdict(self, stats_median(self->hidden.values, self->hidden.count));
}

/* The mean call as a multiple of the typical one, without the time that went to other processes. */
static double cost_of_stalls(const result_row *row) {
    return fmax(row->mean_ns * (1 - fmax(row->waited, 0)) / row->p50_ns, 1);
}

/* This pass can only clear a case. The base ran too briefly for its stalls to excuse much, or to
 * count as a gain unless they are large. */
void match_add_pass_alone(match *self, const result_row *rows) {
    const double most_waited = 0.25, most_excused = 1 + self->threshold;
    if (!take_rows(self, rows, SIDE_CONTROL))
        return;
    const result_row *new = &rows[SIDE_NEW];
    const double before = cost_of_stalls(&rows[SIDE_BASE]), after = cost_of_stalls(new);
    const series *young = &self->times[SIDE_NEW];
    const bool has_aged =
        new->p50_ns > (1 + self->threshold) * quantile_of(young->values, young->count, 0.9);
    const bool is_suspect =
        has_aged || new->waited > most_waited ||
        would_change_verdict(self, fmax(after / fmin(before, most_excused), 1)) ||
        before / after > 1 + 4 * self->threshold;
    self->long_passes++;
    self->long_calls = new->calls;
    self->stage = is_suspect ? STAGE_LONG : STAGE_CLOSED;
}

/* The ratio of typical calls in the latest long pass, which shows the bias of this pair of
 * processes. It is clamped to the range of the short passes' ratios: anything beyond that is not
 * bias, but a change in the calls as the worker gets older. */
static double typical_in_long_pass(const match *self) {
    const observations *known = &self->usual;
    const double ratio = self->rows[SIDE_NEW].p50_ns / self->rows[SIDE_BASE].p50_ns;
    return fmin(fmax(ratio, quantile_of(known->values, known->count, 0)),
                quantile_of(known->values, known->count, 1));
}

/* Whether the next long pass may be shortened. Large and frequent stalls can be confirmed in a part
 * of the time. But if a shortened pass does not show about the same effect as the first, full one,
 * all the shortened passes are discarded and only full ones follow. */
static bool keep_abridging(match *self) {
    const double first = log(self->totals.values[0]);
    const double latest = log(self->totals.values[self->totals.count - 1]);
    if (self->totals.count == 1)
        return fabs(first) > 4 * log1p(self->threshold) || fabs(first) > log(1.5);
    const bool alike = latest / first > 0.5 && latest / first < 2;
    if (self->abridged && !alike)
        self->means[SIDE_BASE].count = self->means[SIDE_NEW].count = self->totals.count =
            self->hidden.count = 1;
    return self->abridged && alike;
}

/* The number of calls follows from the typical call's time. If that is mostly waiting for the core,
 * they are too few to rule out stalls. */
static bool was_starved(const match *self, const result_row *row) {
    const double own_share = 1 - row->waited;
    return own_share < LEAST_OWN_SHARE &&
           own_share * row->mean_ns * row->calls < LEAST_OWN_SHARE * self->with.time_s * 1e9;
}

void match_add_long_pass(match *self, const result_row *rows, occasion when) {
    if (!take_rows(self, rows, SIDE_CONTROL))
        return;
    for (int side = 0; side < SIDE_CONTROL; side++)
        series_add(&self->means[side], rows[side].mean_ns);
    const double total = rows[SIDE_NEW].mean_ns / rows[SIDE_BASE].mean_ns;
    observations_add(&self->totals, total, when);
    series_add(&self->hidden, total / typical_in_long_pass(self));
    self->long_passes++;
    self->long_calls = fmax(self->long_calls, rows[SIDE_NEW].calls);
    self->starved = was_starved(self, &rows[SIDE_NEW]);
    self->abridged = keep_abridging(self);
    if (!match_totals_disagree(self) ||
        outcome_of(observations_median(&self->totals, self->risk), self->threshold) !=
            INCONCLUSIVE ||
        self->totals.count >= 2 * stats_fewest_for_running(self->risk))
        self->stage = STAGE_CLOSED;
}

/* Whether the long passes so far contradict each other too often to decide soon. */
static bool long_passes_waver(const match *self) {
    size_t dissenting = 0;
    for (size_t k = 0; k < self->hidden.count; k++)
        dissenting += !would_change_verdict(self, self->hidden.values[k]);
    return dissenting > 0 && 4 * dissenting >= self->hidden.count;
}

void match_advance(match *self, match_pace pace) {
    if (self->stage == STAGE_SHORT)
        end_short_passes_if_due(self, pace);
    else if (pace >= PACE_LATE && long_passes_waver(self))
        self->stage = STAGE_CLOSED;
}

void match_free(match *self) {
    for (int side = 0; side < SIDES; side++)
        row_free(&self->rows[side]);
    for (int side = 0; side < SIDE_CONTROL; side++) {
        free(self->times[side].values);
        free(self->means[side].values);
    }
    observations_free(&self->fastest);
    observations_free(&self->usual);
    observations_free(&self->control);
    observations_free(&self->totals);
    free(self->hidden.values);
}
