#include "measure/budget.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/cost.h"

/* The share of a model's time that is measured, if the budget allows. */
static const double COVERAGE = 0.99;
/* Without --budget, the seconds per load for reaching that coverage, and for going beyond it. */
static const double DEFAULT_BUDGET_S = 90, DEFAULT_SPARE_S = 3;
/* The same two as shares of --budget. The rest is for longer timing, and for errors of estimate. */
static const double BUDGET_FOR_COVERAGE = 0.8, BUDGET_FOR_SPARE = 0.4, BUDGET_USED = 0.9;
/* Only --budget can leave out a case that has this share of the model's time. */
static const double ESSENTIAL_SHARE = 0.01;
/* A case gets all of --time from this share of the model's time on, and never under that part. */
static const double FULL_TIME_SHARE = 0.05, LEAST_TIME_SHARE = 0.015;

/* However briefly a case is timed, each load takes a fixed time, some calls, and some passes over
 * the tensors for drawing, copying and checking them. */
static const double LOAD_S = 0.025, CALLS_PER_LOAD = 16, PASSES_PER_LOAD = 60;
/* Warming and checking add to the timed calls, and so does the limit. */
static const double WALL_PER_TIMED = 1.5, WALL_FOR_LIMIT = 0.5;
/* The cost of a call in a framework, for a case whose time in the model is not known. */
static const double CALL_S = 2e-6;

typedef struct planned {
    json_t *turn;
    size_t position, group; /* in the schedule; the first position with its thread count */
    bool is_model, is_kept;
    double weight_s; /* all its calls' time in the model */
    double load_s;
    double time_share; /* before it is scaled to the budget and clamped */
} planned;

typedef struct planner {
    planned *all;
    size_t count;
    const settings *with;
    workload work;
} planner;

static double entry_number(const json_t *turn, const char *key) {
    return json_number_value(json_object_get(json_object_get(turn, "entry"), key));
}

static planned estimate(json_t *turn, size_t position, size_t group) {
    const double count = entry_number(turn, "count"),
                 model_s = entry_number(turn, "trace_ns") / 1e9;
    const double typical_s = CALL_S + json_number(turn, "cost") / COST_PER_SECOND;
    const double call_s = fmax(typical_s, model_s / fmax(count, 1));
    const double passes_s = PASSES_PER_LOAD * json_number(turn, "held") / COST_PER_SECOND;
    return (planned){turn,
                     position,
                     group,
                     .is_model = json_object_get(json_object_get(turn, "entry"), "count"),
                     .weight_s = model_s > 0 ? model_s : count * typical_s,
                     .load_s = LOAD_S + CALLS_PER_LOAD * call_s + passes_s};
}

static int compare_sizes(size_t a, size_t b) {
    return (a > b) - (a < b);
}

/* Cases of no model come first, in their own order. A case's turns end up next to each other. */
static int largest_first(const void *left, const void *right) {
    const planned *a = left, *b = right;
    if (a->is_model != b->is_model)
        return a->is_model - b->is_model;
    const int by_weight = (a->weight_s < b->weight_s) - (a->weight_s > b->weight_s);
    const int by_id =
        a->is_model ? strcmp(json_text(a->turn, "case"), json_text(b->turn, "case")) : 0;
    return by_weight ? by_weight : by_id ? by_id : compare_sizes(a->position, b->position);
}

/* Another thread count needs new workers, so its turns stay together. */
static int in_running_order(const void *left, const void *right) {
    const planned *a = left, *b = right;
    return a->group != b->group ? compare_sizes(a->group, b->group) : largest_first(a, b);
}

static bool repeats_case(const planner *plan, const planned *self) {
    return self > plan->all &&
           strcmp(json_text(self[-1].turn, "case"), json_text(self->turn, "case")) == 0;
}

static bool has_fixed_time(const settings *with) {
    return with->time_given || with->runs;
}

static double timing_s(const planner *plan, const planned *self, double time_share) {
    const settings *with = plan->with;
    const double call_s = CALL_S + json_number(self->turn, "cost") / COST_PER_SECOND;
    const double timed_s = with->runs ? (double)with->runs * call_s : with->time_s * time_share;
    return timed_s * (WALL_PER_TIMED * plan->work.sides + WALL_FOR_LIMIT);
}

static double least_s(const planner *plan, const planned *self) {
    return plan->work.loads * self->load_s +
           timing_s(plan, self, has_fixed_time(plan->with) ? 1 : LEAST_TIME_SHARE);
}

/* Without --budget, the same cases are chosen for any backends and any --time. */
static void choose_cases(const planner *plan) {
    const double budget_s = plan->with->budget_s * plan->work.shards;
    const double for_coverage_s = budget_s > 0 ? BUDGET_FOR_COVERAGE * budget_s : DEFAULT_BUDGET_S;
    const double for_spare_s = budget_s > 0 ? BUDGET_FOR_SPARE * budget_s : DEFAULT_SPARE_S;
    double total_s = 0, covered_s = 0, spent_s = 0;
    for (const planned *self = plan->all; self < plan->all + plan->count; self++)
        total_s += self->weight_s;
    for (planned *self = plan->all; self < plan->all + plan->count; self++) {
        const double share = total_s > 0 ? self->weight_s / total_s : 0;
        const double needs_s = budget_s > 0     ? least_s(plan, self)
                               : self->is_model ? self->load_s
                                                : 0;
        const double room_s = covered_s < COVERAGE * total_s ? for_coverage_s : for_spare_s;
        const bool is_essential = covered_s == 0 || (budget_s == 0 && share >= ESSENTIAL_SHARE);
        self->is_kept = !self->is_model || plan->with->all_cases ||
                        (repeats_case(plan, self) ? self[-1].is_kept
                                                  : is_essential || spent_s + needs_s <= room_s);
        self->time_share = self->is_model ? share / FULL_TIME_SHARE : 1;
        covered_s += self->is_kept ? self->weight_s : 0;
        spent_s += self->is_kept ? needs_s : 0;
    }
}

/* The factor on every time share that uses up what the chosen cases leave of --budget. */
static double scale_to_budget(const planner *plan) {
    double left_s = BUDGET_USED * plan->with->budget_s * plan->work.shards, wanted_s = 0;
    for (const planned *self = plan->all; self < plan->all + plan->count; self++) {
        left_s -= self->is_kept ? least_s(plan, self) : 0;
        wanted_s += self->is_kept ? timing_s(plan, self, self->time_share) : 0;
    }
    return plan->with->budget_s > 0 && wanted_s > 0 ? fmax(left_s, 0) / wanted_s : 1;
}

/* What a typical core moves in the time that the model's other calls take between two of these. */
static double gap_bytes(const planner *plan, const planned *self) {
    const double count = entry_number(self->turn, "count");
    const double others_s = fmax(plan->work.model_s - self->weight_s, 0);
    return count > 0 ? fmin(others_s / count * COST_PER_SECOND, 0x1p60) : 0;
}

static void add_to(json_t *object, const char *key, double amount) {
    const double sum = json_number_value(json_object_get(object, key)) + amount;
    json_object_set_new(object, key, json_integer((json_int_t)fmin(sum, 0x1p62)));
}

/* The operators are in the order of their largest cases. */
static json_t *describe_left_out(const planner *plan) {
    json_t *left_out = json_object(), *by_name = json_object();
    for (const planned *self = plan->all; self < plan->all + plan->count; self++) {
        if (self->is_kept || repeats_case(plan, self))
            continue;
        const char *name = json_text(self->turn, "operator");
        const double count = entry_number(self->turn, "count");
        const double ns = entry_number(self->turn, "trace_ns");
        add_to(left_out, "cases", 1);
        add_to(left_out, "calls", count);
        add_to(left_out, "trace_ns", ns);
        if (!json_object_get(by_name, name)) {
            json_object_set_new(by_name, name, json_pack("{ss}", "name", name));
            json_array_append(json_member_or_new(left_out, "operators", json_array),
                              json_object_get(by_name, name));
        }
        add_to(json_object_get(by_name, name), "cases", 1);
        add_to(json_object_get(by_name, name), "count", count);
        add_to(json_object_get(by_name, name), "ns", ns);
    }
    json_decref(by_name);
    if (json_object_size(left_out) > 0)
        return left_out;
    json_decref(left_out);
    return NULL;
}

json_t *budget_apply(json_t *turns, const settings *with, workload work) {
    json_t *schedule = json_copy(turns);
    const size_t count = json_array_size(schedule);
    const planner plan = {zeroed(count, sizeof *plan.all), count, with, work};
    for (size_t k = 0, group = 0; k < count; k++) {
        json_t *turn = json_array_get(schedule, k);
        if (json_number(turn, "threads") != json_number(json_array_get(schedule, group), "threads"))
            group = k;
        plan.all[k] = estimate(turn, k, group);
    }
    qsort(plan.all, count, sizeof *plan.all, largest_first);
    choose_cases(&plan);
    json_t *left_out = describe_left_out(&plan);
    const double scale = scale_to_budget(&plan);

    qsort(plan.all, count, sizeof *plan.all, in_running_order);
    json_array_clear(turns);
    for (const planned *self = plan.all; self < plan.all + count; self++) {
        const double share =
            has_fixed_time(with) ? 1 : fmin(fmax(scale * self->time_share, LEAST_TIME_SHARE), 1);
        const double seconds = work.loads * self->load_s + timing_s(&plan, self, share);
        json_object_set_new(self->turn, "time_share", json_real(share));
        json_object_set_new(self->turn, "seconds", json_real(seconds));
        json_object_set_new(self->turn, "gap_bytes", json_real(gap_bytes(&plan, self)));
        if (self->is_kept)
            json_array_append(turns, self->turn);
    }
    free(plan.all);
    json_decref(schedule);
    return left_out;
}
