/* What the files of a cell share: messages to its worker, and access to that worker's memory.
 * Tensors are numbered as in the protocol: the inputs, then the outputs. */
#ifndef TOOL_MEASURE_CELL_LINK_H
#define TOOL_MEASURE_CELL_LINK_H

#include "measure/cell.h"

/* Takes over `request`. Returns null if the cell has failed, now or before. */
json_t *link_ask(cell *self, json_t *request, double timeout_s);
/* For the field `written` of the next request. */
json_t *link_take_written(cell *self);
/* From a reply's `tensors`. */
void link_set_results(cell *self, const json_t *addresses);

/* Fails the cell, with errno, if an access to the worker's memory was not `granted`. */
void link_require_access(cell *self, bool granted);
/* Gives zeros if the cell has failed. */
void link_read(cell *self, uint64_t address, void *to, int64_t bytes);
void link_write(cell *self, int tensor, int64_t offset, const void *from, int64_t bytes);
/* Fills an input of one copy, unless that shares the first one's. The worker is not told. */
void link_write_copy(cell *self, int copy, int input, const void *from);
/* Sets every byte of a tensor. */
void link_fill(cell *self, int tensor, unsigned char byte, int64_t bytes);

#endif
