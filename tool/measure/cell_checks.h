/* The steps of checking that loading and unloading a cell need. */
#ifndef TOOL_MEASURE_CELL_CHECKS_H
#define TOOL_MEASURE_CELL_CHECKS_H

#include "measure/cell.h"

void checks_fill_margins(cell *self);
/* Poisons the outputs that the worker has mapped, even in a fresh case. */
void checks_poison_mapped(cell *self);
/* Fails the cell if a constant input has changed. */
void checks_compare_constants(cell *self);

#endif
