/* Turns a finished cell into a result row. */
#ifndef TOOL_MEASURE_ROW_H
#define TOOL_MEASURE_ROW_H

#include "measure/cell.h"
#include "model/row.h"

/* The fields of the limit are left for the caller to fill in. End with row_free. */
result_row row_of_cell(const bench_case *c, const cell *self);

/* Gives a row other samples, and drops the figures that were computed from its own. */
void row_use_samples(result_row *row, const series *samples);

#endif
