/* The order of a run. A turn is one case at one thread count. For each thread count there is a turn
 * for each listed case, followed by one for its backward pass. */
#ifndef TOOL_SCHEDULE_H
#define TOOL_SCHEDULE_H

#include "sources/case_list.h"

/* Returns an array of turns, or null. A turn has "case", "listed" (the id in `cases` that it comes
 * from), "operator" (without its overload), "threads", "cost" (case_cost), "held" (the bytes of its
 * tensors) and "entry" (the value in `cases`).
 *
 * If `threads` is empty, it is filled with the counts that the cases' suites ask for, capped at
 * `most_threads`, and each case runs only at the counts of its own suite. */
json_t *schedule_build(const case_list *cases, json_t *threads, int most_threads, fault *why);

#endif
