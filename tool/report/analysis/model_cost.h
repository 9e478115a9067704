/* Where a model's time goes, and what could be won. A model is the cases of one run and setting
 * that have counts, and a case weighs as much as the model calls it. */
#ifndef TOOL_REPORT_MODEL_COST_H
#define TOOL_REPORT_MODEL_COST_H

#include "report/analysis/saving.h"

enum { LARGEST_CASES = 20, CASES_TO_GAIN = 3 };

/* A backend's totals. A case that it did not get right keeps the baseline's time, so that all
 * totals cover the same calls. */
typedef struct backend_cost {
    char *label;
    size_t ok, failed;
    size_t unchecked; /* cases that are ok, but whose values could not be compared */
    bool unranked;
    saving measured;
    /* The same without unchecked cases, and without operators on which it failed. */
    saving verified;
} backend_cost;

/* The totals over a model's cases, over those of one operator, or of one case. */
typedef struct cost_totals {
    result_row first; /* the first of its rows, which gives the run, setting, operator and id */
    size_t cases, approximate_cases;
    size_t cases_from_trace; /* that no baseline measured */
    double calls, baseline_ns;
    double trace_ns, approximate_ns; /* in the model itself: all cases, and the approximate ones */
    double unmeasured_ns;            /* likewise, the cases that no baseline measured */
    /* The baseline's time for the cases that it measured and that have a time in the model. */
    double replayed_ns;
    /* For the cases whose limit is known: their time at it, the baseline's time, and its excess. */
    double limit_ns, limited_ns, above_limit_ns;
    backend_cost *backends;
    size_t backend_count;
    const backend_cost *advised; /* null means to change nothing; always null for a whole model */
    saving by_advice;
} cost_totals;

typedef struct totals_list {
    cost_totals *items;
    size_t count;
} totals_list;

typedef struct model_cost {
    json_t *baselines; /* labels; if there are none, the model's own times are the baseline */
    bool same_device;  /* the model and the replay both ran on a CPU, or both on a GPU */
    json_t *guesses;   /* has a key for each kind of thing that a trace had to guess */
    cost_totals whole;
    totals_list operators, largest_cases; /* the most costly first */
    totals_list most_to_gain;             /* cases, by cost_gain_ns */
} model_cost;

/* Starts as zeros. Survey all rows, add all groups, finish, and then read `models`. */
typedef struct model_costs {
    model_cost *models;
    size_t count;
    size_t groups;   /* how many belong to a model */
    json_t *surveys; /* run and setting -> what its rows offer as a baseline, and its model */
} model_costs;

void model_costs_survey(model_costs *self, const json_t *runs, const result_row *row);
/* Ignores a group without a count. Otherwise it ranks the group again, so that the rows' speed-ups
 * are over the model's baselines even if the user gave none. */
void model_costs_add(model_costs *self, const json_t *runs, row_list *group,
                     const json_t *given_baselines);
void model_costs_finish(model_costs *self);
void model_costs_free(model_costs *self);

/* The larger of the time above the limit and the advised backend's saving. */
double cost_gain_ns(const cost_totals *totals);

/* The entries of the recordings and traces in the model's run line; may be null. */
const json_t *model_traces(const json_t *runs, const model_cost *model);
/* Their whole operator time; NaN if that is unknown. */
double model_own_ns(const json_t *runs, const model_cost *model);
/* (the baseline's time) / (the model's own time), for the same calls; NaN if they cannot be
 * compared. */
double model_replay_ratio(const model_cost *model);

#endif
