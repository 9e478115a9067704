/* The steps of checking that loading a cell needs. */
#ifndef TOOL_MEASURE_CELL_CHECKS_H
#define TOOL_MEASURE_CELL_CHECKS_H

#include "measure/cell.h"

void checks_fill_margins(cell *self);
/* Poisons the outputs that the worker has mapped, even in a fresh case. */
void checks_poison_mapped(cell *self);

#endif
