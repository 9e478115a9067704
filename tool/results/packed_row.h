/* A row in its smallest form, so that a report can hold all the rows of a large file. It takes less
 * memory than the row's line takes on disk. */
#ifndef TOOL_RESULTS_PACKED_ROW_H
#define TOOL_RESULTS_PACKED_ROW_H

#include "model/row.h"

typedef struct packed_row packed_row;

/* One allocation, which the caller frees. */
packed_row *row_pack(const result_row *row);
/* End with row_free. */
result_row row_unpack(const packed_row *packed);

#endif
