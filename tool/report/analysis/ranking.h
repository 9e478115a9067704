/* The times of rows that shared their rounds, and the ranks and ratios that follow from them. */
#ifndef TOOL_RANKING_H
#define TOOL_RANKING_H

#include "results/results.h"

/* Each row that is ok gains time_ns, stalls, fastest, ratio, gb_per_s, gflop_per_s, limit_share
 * and, with baselines, speedup; ratio and speedup also with _low and _high. A row that is
 * "unranked" is never the fastest. */
void ranking_compare(json_t *group, const json_t *baselines);

#endif
