/* The machine's limit on one case:
 *
 *     limit = max(time of a plain copy or fill of the case's bytes, its flops / peak flop rate)
 *
 * Each term is measured by a cell that takes part in the same rounds as the backends. */
#ifndef TOOL_MEASURE_ROOFLINE_H
#define TOOL_MEASURE_ROOFLINE_H

#include "measure/cell.h"
#include "model/row.h"
#include "process/worker_set.h"

/* One of the two terms. It holds pointers to itself, so it must not be moved. */
typedef struct roof {
    bench_case c;
    settings with;
    cell timed; /* `timed.who` is null if this term is not measured */
} roof;

/* Starts zeroed, which is a roofline that measures nothing. */
typedef struct roofline {
    roof memory, compute;
} roofline;

enum { MAX_ROOFS = 2 };

/* The compute term is left out for a case without flops. A case that has neither
 * bytes nor flops, such as a view, has no limit. */
void roofline_load(roofline *self, const bench_case *c, limit_workers *workers,
                   const settings *with);
/* Stores the cells that the rounds must time, and returns their number. */
int roofline_cells(roofline *self, cell *cells[MAX_ROOFS]);
/* Frees the workers' memory, and warns of a term that could not be measured. */
void roofline_unload(roofline *self, const bench_case *c);

/* Gives a backend's row its limit, if both are ok. */
void roofline_put(const roofline *self, const bench_case *c, result_row *row);

void roofline_free(roofline *self);

#endif
