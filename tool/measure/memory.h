/* Whether a case fits in memory. */
#ifndef TOOL_MEMORY_H
#define TOOL_MEMORY_H

#include "measure/cell.h"

/* Skips the cells for which there is too little: all of them, if the processes together or the
 * command alone would need more than is available, or else each whose own worker would. */
void memory_skip_unaffordable(const bench_case *c, cell *cells, int backends, const settings *with);

/* For when the command could not allocate the inputs after all. */
void memory_skip_all(const bench_case *c, cell *cells, int backends);

#endif
