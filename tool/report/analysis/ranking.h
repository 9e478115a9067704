/* Compares the rows of one group, which were timed in the same rounds. */
#ifndef TOOL_RANKING_H
#define TOOL_RANKING_H

#include "model/row.h"

/* Gives each row that is ok its time_ns, stalls, fastest, ratio, gb_per_s, gflop_per_s and
 * limit_share. If one of the labels in `baselines` is ok, the rows also get a speedup over the
 * fastest such row. The ratio and the speedup have 95% intervals. A row that is `unranked` is never
 * the fastest. */
void ranking_compare(row_list *group, const json_t *baselines);

#endif
