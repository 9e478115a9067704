/* The allocator policy of every worker, which keeps a figure from depending on earlier cases. It
 * needs glibc and Linux. python/opmark/worker/heap.py does the same for a Python worker. */
#ifndef TOOL_WORKER_SYSTEM_H
#define TOOL_WORKER_SYSTEM_H

#include <stdbool.h>

/* Puts the policy into the environment, where the workers that start from now on find it. */
void heap_export_policy(void);

/* Whether earlier cases have left a hole in the heap that could hold a block which a new worker
 * would get from mmap. A call that allocates such a block would then be spared its page faults. */
bool heap_is_fragmented(void);

/* Starts a case on unused heap pages. They are huge pages only if its tensors are on such pages,
 * so that a small case's peak memory can be read to the page. */
void heap_start_case(bool on_huge_pages);

/* Whether a program gets huge pages without asking for them, from this system or from the user's
 * environment. A model has then had them too. */
bool heap_has_huge_pages_by_default(void);

/* Sets whether memory that is touched for the first time stays off huge pages. Returns the setting
 * that it replaces. */
bool heap_use_small_pages(bool small);

#endif
