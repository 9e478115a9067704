#ifndef TOOL_ROW_H
#define TOOL_ROW_H

#include "measure/cell.h"

/* A finished cell as a line of the results file. docs/reference/results.md describes the fields. */
json_t *row_of(const bench_case *c, const cell *self, const cell *limit);

/* Gives a row other samples, and drops the figures that belonged to its own. */
void row_replace_samples(json_t *row, const series *samples);

#endif
