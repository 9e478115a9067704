/* For the files of a cell that need calls of a special kind. */
#ifndef TOOL_MEASURE_CELL_TIMING_H
#define TOOL_MEASURE_CELL_TIMING_H

#include "measure/cell.h"

/* Adds the fields that follow from the cell's own state, and encodes the request. */
json_t *timing_request(cell *self, time_request_message wanted);
/* Has the worker make the calls, and returns the time per call. */
double timing_run(cell *self, time_request_message wanted);

#endif
