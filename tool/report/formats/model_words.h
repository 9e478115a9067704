/* The wording that the parts of a model's report share. The caller frees each `char *`. */
#ifndef TOOL_REPORT_MODEL_WORDS_H
#define TOOL_REPORT_MODEL_WORDS_H

#include "report/analysis/model_cost.h"

/* A model, and what its sentences need. */
typedef struct model_view {
    const json_t *runs;
    const model_cost *model;
    size_t index;   /* among the report's models */
    char *baseline; /* its label, or words for the model's own times */
    double own_ns;  /* the model's whole operator time; NaN if that is unknown */
} model_view;

/* These show an amount of nothing, or an unknown one, as "-". */
short_text words_time(double time_ns);
short_text words_share(double share);
/* Such as "[10.1 ms, 14.0 ms]". */
short_text words_interval(estimate time_ns);

/* An operator's name without "aten.". */
const char *words_operator(const char *op);
/* A case in a few words, such as "addmm 128x768 768x3072". It has the dtype unless that
 * is `usual_dtype`. */
char *words_call(const result_row *row, const char *usual_dtype);
/* The dtype of the model's costliest case. */
const char *words_usual_dtype(const model_cost *model);
/* The command that measures a case again on the baseline and on the advised backend. */
char *words_command(const json_t *runs, const model_cost *model, const cost_totals *one_case);

#endif
