/* The analysis that every format shows. It holds the totals; a format reads the rows one group at a
 * time, so that memory stays small however many there are. */
#ifndef TOOL_REPORT_H
#define TOOL_REPORT_H

#include "report/analysis/grouping.h"
#include "report/analysis/model_cost.h"
#include "report/analysis/selection.h"
#include "report/analysis/summary.h"

typedef struct report_options {
    row_selection selection;
    const json_t *baselines; /* labels; speed-ups are over the fastest of them in each case */
    bool summary_only;
    bool all_cases; /* the table lists every case of a model, however many there are */
} report_options;

typedef struct report {
    const json_t *runs;
    const result_set *results;
    const report_options *options;
    grouping groups; /* of the selected rows */
    json_t *failed;  /* has a key for each run, operator and backend that had a failure */
    summary summary;
    model_costs costs;
    bool some_row_has[FIELD_END];
    double most_of_peak; /* the largest limit_share among rows with a compute limit */
} report;

/* End with report_free whether or not this worked. */
bool report_build(report *built, const result_set *from, const report_options *options, fault *why);
void report_free(report *built);

/* The rows of a group, with the figures of ranking.h. They are `unranked` if their backend failed
 * on any case of the operator. End with row_list_free. */
row_list report_group(const report *from, size_t index);

/* One row as it was stored, by its place in `groups.rows`. End with row_free. */
static inline result_row report_row(const report *from, size_t place) {
    return results_row(from->results, from->groups.rows[place].row);
}

#endif
