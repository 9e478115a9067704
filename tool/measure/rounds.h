/* Times loaded cells against each other, in short blocks and in rotating order, so that whatever
 * disturbs the machine disturbs them alike. Sample k of every cell comes from round k. */
#ifndef TOOL_ROUNDS_H
#define TOOL_ROUNDS_H

#include "measure/cell.h"
#include "model/settings.h"

/* The last of the cells is the limit's. */
void rounds_measure(cell *cells, int count, case_inputs *inputs, const settings *with);

#endif
