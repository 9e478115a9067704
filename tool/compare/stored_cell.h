/* The verdict on one cell that was measured in two separate runs. */
#ifndef TOOL_COMPARE_STORED_CELL_H
#define TOOL_COMPARE_STORED_CELL_H

#include "compare/comparison.h"

/* Fills in an entry of a comparison. `old` may be null if `new` is not ok. */
void stored_cell_judge(json_t *entry, const result_row *old, const result_row *new,
                       double threshold);

#endif
