/* Times loaded cells against each other. In each round every cell takes one short sample, in an
 * order that changes from round to round, so that whatever disturbs the machine disturbs them
 * alike. Sample k of every cell comes from round k. */
#ifndef TOOL_MEASURE_ROUNDS_H
#define TOOL_MEASURE_ROUNDS_H

#include "measure/roofline.h"

/* Times the backends and the limit, and checks the backends' outputs along the way. */
void rounds_measure(cell *backends, int count, roofline *limit, case_inputs *inputs,
                    const settings *with);

#endif
