/* Checks on users' plug-ins for tricks that give right answers in a false time. */
#ifndef TOOL_GUARDS_H
#define TOOL_GUARDS_H

#include "measure/cell.h"

/* Fails a cell whose worker reports much less time than the command's own clock shows. */
void guard_clock(cell *self);

/* Sets `replays` for each cell that is clearly quicker on inputs that it has seen before. */
void guard_replays(cell *cells, int count, case_inputs *inputs);

#endif
