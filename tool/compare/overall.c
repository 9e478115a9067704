#include "compare/overall.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* One case's part in a ratio. */
typedef struct member {
    double weight; /* for a model, the base's time in all its calls */
    estimate ratio;
    const observations *passes;
    size_t next; /* the first of those that has not been used */
} member;

typedef struct group {
    member *members;
    size_t count;
    bool is_model;
    double weight;
} group;

/* A weighted mean of ratios is the sum of these terms, finished by `finish_mean`. */
static double term_of_mean(const group *all, const member *one, double ratio) {
    return one->weight / all->weight * (all->is_model ? ratio : log(ratio));
}

static double finish_mean(const group *all, double sum) {
    return all->is_model ? sum : exp(sum);
}

static bool is_major(const group *all, const member *one) {
    return one->passes && overall_is_major(one->weight, all->weight / (double)all->count);
}

static void add_terms(estimate *sum, const group *all, const member *one, estimate ratio) {
    sum->value += term_of_mean(all, one, ratio.value);
    sum->low += term_of_mean(all, one, ratio.low);
    sum->high += term_of_mean(all, one, ratio.high);
}

/* If every case's interval holds, so does this one, whatever their errors have in common. Unless
 * `major` is null, it takes the place of the intervals of the major cases. */
static estimate mean_of_intervals(const group *all, const estimate *major) {
    estimate sum = {0};
    for (const member *one = all->members; one < all->members + all->count; one++)
        add_terms(&sum, all, one, major && is_major(all, one) ? *major : one->ratio);
    return (estimate){finish_mean(all, sum.value), finish_mean(all, sum.low),
                      finish_mean(all, sum.high)};
}

/* NaN if the member took no part in that pass. */
static double ratio_in_pass(member *one, int pass) {
    const observations *own = one->passes;
    while (one->next < own->count && own->when[one->next].pass < pass)
        one->next++;
    return one->next < own->count && own->when[one->next].pass == pass ? own->values[one->next]
                                                                       : NAN;
}

/* A pass that had all the major cases observes their mean, in which much of their noise cancels. */
static estimate mean_of_passes(const group *all, double risk) {
    group major = {zeroed(all->count, sizeof(member)), .is_model = all->is_model};
    for (const member *one = all->members; one < all->members + all->count; one++) {
        if (is_major(all, one)) {
            major.members[major.count++] = *one;
            major.weight += one->weight;
        }
    }
    const observations *first = major.members[0].passes;
    observations means = {0};
    for (size_t k = 0; first && k < first->count; k++) {
        double sum = 0;
        for (member *one = major.members; one < major.members + major.count; one++)
            sum += term_of_mean(&major, one, ratio_in_pass(one, first->when[k].pass));
        if (!isnan(sum))
            observations_add(&means, finish_mean(all, sum), first->when[k]);
    }
    free(major.members);
    const estimate found = observations_median(&means, risk);
    observations_free(&means);
    return found;
}

static estimate ratio_of(const group *all, double risk) {
    const estimate major = mean_of_passes(all, risk);
    const estimate wide = mean_of_intervals(all, NULL), narrow = mean_of_intervals(all, &major);
    if (isnan(wide.low) || isnan(wide.high) || isnan(narrow.low))
        return wide;
    return (estimate){wide.value, fmax(wide.low, fmin(narrow.low, wide.value)),
                      fmin(wide.high, fmax(narrow.high, wide.value))};
}

/* The cases that have a ratio, of all operators if `op` is null. */
static group gather(const json_t *comparison, const observations *const *passes, const char *op) {
    group all = {.is_model = comparison_some_case_has(comparison, "count")};
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(comparison, "cases"), index, entry) {
        const double weight =
            all.is_model ? json_number(entry, "count") * json_number(entry, "base_ns") : 1;
        if (!(weight > 0 && json_number(entry, "ratio") > 0) ||
            (op && strcmp(op, json_text(entry, "operator")) != 0))
            continue;
        *APPEND(all.members, all.count) =
            (member){weight, comparison_ratio(entry), passes ? passes[index] : NULL};
        all.weight += weight;
    }
    return all;
}

/* Null if no such case has a ratio. */
static json_t *sum_up(const json_t *comparison, const observations *const *passes, double risk,
                      const char *op) {
    const group all = gather(comparison, passes, op);
    if (all.count == 0)
        return NULL;
    const estimate ratio = ratio_of(&all, risk);
    const outcome found = outcome_of(ratio, json_number(comparison, "threshold"));
    const bool is_partial = json_flag(comparison, "unfinished") && found != SLOWER;
    json_t *entry = json_pack("{ss* sI}", "operator", op, "cases", (json_int_t)all.count);
    comparison_put_verdict(entry, is_partial ? INCONCLUSIVE : found, ratio, all.weight,
                           all.weight * ratio.value);
    if (!all.is_model) {
        json_object_del(entry, "base_ns");
        json_object_del(entry, "new_ns");
    }
    free(all.members);
    return entry;
}

void comparison_add_overall(json_t *comparison, const observations *const *passes, double risk) {
    json_object_set_new(comparison, "overall", sum_up(comparison, passes, risk, NULL));
    json_t *seen = json_object();
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(comparison, "cases"), index, entry) {
        const char *op = json_text(entry, "operator");
        if (!json_object_get(entry, "count") || json_object_get(seen, op))
            continue;
        json_object_set_new(seen, op, json_true());
        json_array_append_new(json_member_or_new(comparison, "operators", json_array),
                              sum_up(comparison, passes, risk, op));
    }
    json_decref(seen);
}
