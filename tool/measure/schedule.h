/* The cases of a run in their order: at each thread count, each listed case and its backward pass.
 */
#ifndef TOOL_SCHEDULE_H
#define TOOL_SCHEDULE_H

#include "sources/case_list.h"

/* An array of {"case", "listed" (the case that brought it), "threads", "bytes", "entry"}, or null.
 * Where `threads` is empty, it is given the counts that the cases' suites ask for, up to
 * `most_threads`, and a case runs only at its own.
 */
json_t *schedule_build(const case_list *cases, json_t *threads, int most_threads, fault *why);

#endif
