/* The evidence on one case of a live comparison, and the verdict that it supports.
 *
 * Short passes compare typical calls. Unless the new side's are slower, a long pass follows, in
 * which a worker lives long enough to meet a rare stall. If its total times lead to another
 * verdict, long passes are repeated, and they decide. */
#ifndef TOOL_MATCH_H
#define TOOL_MATCH_H

#include "compare/comparison.h"
#include "measure/cell.h"
#include "model/row.h"

enum { SIDE_BASE, SIDE_NEW, SIDE_CONTROL, SIDES };

typedef enum match_stage { STAGE_SHORT, STAGE_LONG, STAGE_CLOSED } match_stage;

typedef struct match {
    const json_t *turn;
    double threshold, risk;
    match_stage stage;
    result_row rows[SIDES]; /* from the latest pass */
    bool has_rows;          /* false before the first pass */
    bool failed;            /* one of those rows is not ok */
    /* One value per short pass: the median time of a call, and the median ratio to the base. */
    series times[SIDES], ratios[SIDES];
    /* One value per long pass. `means` is the mean time of a call, `totals` is new mean / base
     * mean, and `hidden` is totals / (the same ratio for typical calls). */
    series means[SIDE_CONTROL], totals, hidden;
    bool abridged;     /* the next long pass takes only a part of --time */
    double long_calls; /* the most calls that one worker of the new side made */
    double spent_s;    /* the part of --time that the short passes have used */
    double overhead_s; /* the time of the latest short pass outside its timed calls */
} match;

/* Both take one row per side, in the order of the sides. A long pass has no control. */
void match_add_short_pass(match *self, const result_row *rows, bool time_is_up);
void match_add_long_pass(match *self, const result_row *rows);

/* Adds the case to the comparison, unless it was never timed. */
void match_judge(const match *self, json_t *comparison);
/* A row for the base and one for the new side, each with one sample per pass. */
row_list match_rows(const match *self);
void match_free(match *self);

#endif
