/* The evidence on one case of a live comparison, and the verdict that it supports.
 *
 * Short passes compare typical calls. Unless those are slower, a long pass follows, in which a
 * worker lives long enough to meet a rare stall. Where its total times tell another story, long
 * passes are repeated, and decide. */
#ifndef TOOL_MATCH_H
#define TOOL_MATCH_H

#include "compare/comparison.h"
#include "measure/cell.h"

enum { SIDE_BASE, SIDE_NEW, SIDE_CONTROL, SIDES };

typedef enum match_stage { STAGE_SHORT, STAGE_LONG, STAGE_CLOSED } match_stage;

typedef struct match {
    const json_t *turn;
    double threshold, risk;
    match_stage stage;
    json_t *rows[SIDES]; /* of the latest pass */
    bool failed;         /* one of those is not ok */
    /* A value for each short pass: the median call, and the median ratio to the base. */
    series times[SIDES], ratios[SIDES];
    /* For each long pass: the mean call; new over base; and that over the ratio of typical calls.
     */
    series means[SIDE_CONTROL], totals, hidden;
    bool abridged;              /* the next long pass takes only a part of --time */
    double long_calls;          /* that one worker of the new side made, at most */
    double spent_s, overhead_s; /* on a side's timed calls; on the rest of the latest pass */
} match;

/* Each takes a row a side, in the order of the sides. A long pass has no control. */
void match_add_short_pass(match *self, json_t *const *rows, bool time_is_up);
void match_add_long_pass(match *self, json_t *const *rows);

/* Adds the case to the comparison, unless it was never played. */
void match_judge(const match *self, json_t *comparison);
/* A new array with a row for the base and one for the new side, each with a sample a pass. */
json_t *match_rows(const match *self);
void match_free(match *self);

#endif
