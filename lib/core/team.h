/* Loops on threads that belong to the program. Kernels reach them through core/parallel.h. */
#ifndef OM_CORE_TEAM_H
#define OM_CORE_TEAM_H

#include <opmark/team.h>

#include "core/pool.h"

/* As om_pool_run, for at most 255 tasks per thread. Any number of callers may do this at once. */
void om_team_run(const om_team *team, int tasks, om_task_fn *run, void *context);

#endif
