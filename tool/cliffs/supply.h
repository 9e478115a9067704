/* Draws the cases of a search, and keeps those that are worth running. */
#ifndef TOOL_CLIFFS_SUPPLY_H
#define TOOL_CLIFFS_SUPPLY_H

#include "cliffs/mutate.h"

/* The range of case_cost: high enough that a call's overhead is negligible, and low enough that
 * many cases can be tried. */
enum { LEAST_COST = 1 << 18, MOST_COST = 1 << 24 };

typedef enum draw_outcome {
    DRAW_WANTED,
    DRAW_OTHER_DTYPE,
    DRAW_TOO_SMALL,
    DRAW_TOO_LARGE,
    DRAW_INVALID,
    DRAW_OUTCOMES
} draw_outcome;

/* Starts with the first three fields. */
typedef struct supply {
    const op_def *op;
    const json_t *templates; /* the parameters of the cases to start from */
    const json_t *dtypes;    /* names; empty for all */
    struct learnt_model *models;
    bool has_sizes; /* a case has been drawn whose size can change */
    int outcomes[DRAW_OUTCOMES];
    fault invalid; /* why the latest invalid case was so */
} supply;

/* Draws once. Only if it returns true is there a mutant, which must not outlive the supply. */
bool supply_draw(supply *self, mutant *drawn, dice *from);
bool supply_wants(supply *self, const mutant *drawn);
/* Says what became of the draws, for a search that had no case to run. */
void supply_explain(const supply *self, bool out_of_time, fault *why);
void supply_free(supply *self);

#endif
