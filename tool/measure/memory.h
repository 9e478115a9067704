/* Whether a case fits in memory. */
#ifndef TOOL_MEMORY_H
#define TOOL_MEMORY_H

#include "measure/cell.h"

/* Skips all the cells if the processes together, or the command alone, would need more memory than
 * is available. Otherwise it skips each cell whose own worker would. */
void memory_skip_unaffordable(const bench_case *c, cell *cells, int backends, const settings *with);

/* For when the command could not allocate the inputs after all. */
void memory_skip_all(const bench_case *c, cell *cells, int backends);

#endif
