/* The allocator policy of every worker, which keeps a figure from depending on earlier cases. It
 * needs glibc and Linux. python/opmark/worker/heap.py does the same for a Python worker. */
#ifndef TOOL_WORKER_SYSTEM_H
#define TOOL_WORKER_SYSTEM_H

#include <stdbool.h>

/* Puts the policy into the environment, where the workers that start from now on find it. */
void heap_export_policy(void);

/* Whether earlier cases have left a hole that would take a block which a new worker maps. Such a
 * block would escape its page faults. */
bool heap_is_fragmented(void);

/* Starts a case on unused pages, which are huge ones if its tensors are. */
void heap_start_case(bool on_huge_pages);

#endif
