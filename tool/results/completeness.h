/* Finds out, while a run's lines are read, whether it measured all the cases that it planned. */
#ifndef TOOL_COMPLETENESS_H
#define TOOL_COMPLETENESS_H

#include "results/results.h"

/* Starts as zeros. */
typedef struct row_tally {
    json_t *line;  /* the run line that the rows follow */
    json_t *turns; /* results_case_key -> the number of backends that have a row */
    /* id -> whether the schedule may have added the case, as the backward pass of a listed one */
    json_t *cases;
    json_t *by_threads; /* thread count -> the number of cases at that count */
} row_tally;

/* With `continues`, the rows that follow are counted together with the earlier ones. */
void tally_add_run(row_tally *self, json_t *line, bool continues);
void tally_add_row(row_tally *self, const result_row *row);
/* Gives the run line "finished_cases" and, if it can be known, "finished". */
void tally_finish(row_tally *self);

#endif
