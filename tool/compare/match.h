/* The evidence on one case of a live comparison: which pass it needs next, and its verdict.
 *
 * Short passes compare typical calls. Unless the new side's are slower, a long pass follows, in
 * which a worker lives long enough to meet a rare stall. If its total times lead to another
 * verdict, long passes are repeated, and they decide. */
#ifndef TOOL_MATCH_H
#define TOOL_MATCH_H

#include "compare/comparison.h"
#include "compare/observations.h"
#include "measure/cell.h"
#include "model/row.h"

enum { SIDE_BASE, SIDE_NEW, SIDE_CONTROL, SIDES };

/* A case takes part in at least this many passes of a generation that has so many. */
enum { LEAST_PASSES_PER_GENERATION = 3 };

/* A long pass is in doubt if the worker waits for its core in all but this share of it. */
#define LEAST_OWN_SHARE 0.25

typedef enum match_stage {
    STAGE_SHORT,
    STAGE_ALONE, /* a cheaper first long pass, in which the sides do not take turns */
    STAGE_LONG,
    STAGE_CLOSED
} match_stage;

typedef struct match {
    const json_t *turn;
    settings with;
    double threshold, risk; /* the risk is that of each of its intervals */
    bool may_run_alone;
    match_stage stage;
    result_row rows[SIDES]; /* from the latest pass */
    bool has_rows;          /* false before the first pass */
    bool failed;            /* one of those rows is not ok */

    /* One value per short pass: the median time of a call; the ratio of the sides' fastest samples;
     * the median ratio of their rounds; and the first of those ratios for the control. */
    series times[SIDE_CONTROL];
    observations fastest, usual, control;
    estimate typical;          /* from match_typical_ratios */
    double spent_s;            /* the part of --time that the short passes have used */
    double generation_s;       /* the same in the latest generation */
    double pass_s, overhead_s; /* the latest short pass's wall time, and that outside its calls */

    /* One value per long pass. `means` is the mean time of a call, `totals` is new mean / base
     * mean, and `hidden` is totals / (the same ratio for typical calls). */
    series means[SIDE_CONTROL], hidden;
    observations totals;
    int long_passes;
    bool abridged;     /* the next long pass takes only a part of --time */
    bool starved;      /* the machine's load left the latest one too few calls */
    double long_calls; /* the most calls that one worker of the new side made */
} match;

/* Each takes one row per side, in the order of the sides. Only a short pass may have a control, and
 * `charge_s` is the part of --time that it has used. */
void match_add_short_pass(match *self, const result_row *rows, int sides, double charge_s,
                          occasion when);
void match_add_pass_alone(match *self, const result_row *rows);
void match_add_long_pass(match *self, const result_row *rows, occasion when);

/* What the rest of the comparison asks of the short passes. */
typedef enum match_pace {
    PACE_OWN,      /* they go on until the verdict is clear or --time is used */
    PACE_CONTINUE, /* they go on regardless, for the sake of the whole model's verdict */
    PACE_LATE,     /* they end after a few more than an interval needs */
    PACE_URGENT,   /* they end as soon as there is an interval */
} match_pace;

/* Moves to the next stage if that is due. When it is late, long passes that waver end too. */
void match_advance(match *self, match_pace pace);
/* Whether another pass in this generation would be wasted. */
bool match_awaits_generation(const match *self, int generation);
bool match_needs_control(const match *self);
/* An estimate of how many short passes are to come. */
double match_short_passes_left(const match *self);
/* The longer of the two sides' times per call. */
double match_call_s(const match *self);

/* The observations that the ratio of typical calls rests on. */
const observations *match_typical_ratios(const match *self);
/* Whether the long passes show a loss or gain that typical calls do not, and that would change the
 * verdict. */
bool match_totals_disagree(const match *self);
void match_free(match *self);

#endif
