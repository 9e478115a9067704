#ifndef OM_TRANSPOSE_PLAN_H
#define OM_TRANSPOSE_PLAN_H

#include "transpose/schedule.h"

/* Chooses the kernel, the blocks and the order of the loops. */
void om_schedule_copy(om_schedule *schedule, const om_copy_layout *layout, om_isa isa);

#endif
