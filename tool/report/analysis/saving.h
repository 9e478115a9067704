/* The time that a backend saves on a model's calls, with a 95% interval. */
#ifndef TOOL_REPORT_SAVING_H
#define TOOL_REPORT_SAVING_H

#include "base/stats.h"
#include "model/row.h"

/* A sum over cases. Starts as zeros. */
typedef struct saving {
    estimate ns;
    double compared_ns; /* the baseline's time for those cases */
    double unknown_ns;  /* the part of it whose cases had too few rounds for an interval */
} saving;

/* Of a ranked row that is ok. `baseline` is the time of all the case's calls. If the row has a
 * speed-up, that was measured in the same rounds as `baseline`. */
saving saving_of(const result_row *row, estimate baseline);
void saving_add(saving *total, saving more);
/* The ends are NaN if too much of the sum has no interval. */
estimate saving_estimate(saving total);

#endif
