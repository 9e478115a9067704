/* Whether a run measured all that it set out to, judged as its lines are read. */
#ifndef TOOL_COMPLETENESS_H
#define TOOL_COMPLETENESS_H

#include "results/results.h"

/* Starts as zeros. */
typedef struct attendance {
    json_t *line;  /* the run line that the rows follow */
    json_t *turns; /* results_turn_key -> how many backends have a row */
    json_t
        *cases; /* id -> whether a schedule may have added it, as a listed case's backward pass */
    json_t *by_threads; /* thread count -> how many turns it has */
} attendance;

/* With `continues`, the rows to come are counted together with those so far. */
void attendance_add_run(attendance *self, json_t *line, bool continues);
void attendance_add_row(attendance *self, const json_t *row);
/* Gives the run line "finished_cases" and, unless that cannot be known, "finished". */
void attendance_finish(attendance *self);

#endif
