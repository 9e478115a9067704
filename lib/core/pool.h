/* The process's one pool of threads. Kernels reach it through core/parallel.h. */
#ifndef OM_CORE_POOL_H
#define OM_CORE_POOL_H

#include <stdbool.h>

typedef void om_task_fn(void *context, int task);

/* Runs tasks 0 to `tasks` - 1, in the caller's floating-point modes, on up to `threads` threads of
 * which the caller is the first. Thread k starts on the k-th part of the tasks, and then helps the
 * others. Any thread may end up with any task, so a task may wait only for one that has begun.
 *
 * Returns false, having run nothing, if another call has the pool. */
bool om_pool_run(int threads, int tasks, om_task_fn *run, void *context);

#endif
