/* What each backend would cost in a traced model. A case weighs as much as the model calls it. A
 * model is the traced cases of one run and setting. */
#ifndef TOOL_REPORT_TRACE_COST_H
#define TOOL_REPORT_TRACE_COST_H

#include "model/row.h"

/* A backend's totals. A case that it did not get right keeps the baseline's time, so that all
 * totals cover the same calls. */
typedef struct backend_cost {
    char *label;
    size_t ok, failed;
    bool unranked;
    double saved_ns;
    double squared_errors; /* of the cases' times; cases are independent, so their squares add */
} backend_cost;

/* The totals over a model's cases, or over those of one operator. */
typedef struct cost_totals {
    char *op; /* null for a whole model */
    size_t cases, approximate_cases;
    size_t cases_from_trace; /* that no baseline measured, so that the trace's time stands in */
    double calls, trace_ns, baseline_ns;
    double saved_ns; /* by following the advice */
    backend_cost *backends;
    size_t backend_count;
    const backend_cost *advised; /* for an operator; null means to change nothing */
} cost_totals;

typedef struct model_cost {
    result_row first;  /* the first of its rows, which gives the run and the setting */
    json_t *baselines; /* labels; if there are none, the trace's times are the baseline */
    cost_totals whole;
    cost_totals *operators; /* the most costly first */
    size_t operator_count;
} model_cost;

/* Starts as zeros. Survey all rows, add all groups, finish, and then read `models`. */
typedef struct trace_costs {
    model_cost *models;
    size_t count;
    json_t *index;      /* run and setting -> the index of its model */
    json_t *with_torch; /* the runs and settings in which the default baseline was measured */
} trace_costs;

void trace_costs_survey(trace_costs *self, const result_row *row);
/* Ignores a group that is not from a trace. Otherwise it ranks the group again, so that the rows'
 * speed-ups are over the model's baselines even if the user gave none. */
void trace_costs_add(trace_costs *self, row_list *group, const json_t *given_baselines);
void trace_costs_finish(trace_costs *self);
void trace_costs_free(trace_costs *self);

/* A new array, as the JSON report has it. */
json_t *trace_costs_to_json(const trace_costs *self);

#endif
