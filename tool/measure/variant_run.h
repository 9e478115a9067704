/* A case's variants, which run untimed after its rounds. A backend must get each right or decline
 * it.
 *
 * Every backend gets those that change only the data. Other parameters would make a framework
 * compile or plan again, and the built-in backends have tests for them, so only plug-ins get those.
 */
#ifndef TOOL_MEASURE_VARIANT_RUN_H
#define TOOL_MEASURE_VARIANT_RUN_H

#include "measure/cell.h"

/* The cells must have been unloaded. */
void variants_run(bench_case *c, cell *cells, int count, const settings *with);

#endif
