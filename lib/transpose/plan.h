#ifndef OM_TRANSPOSE_PLAN_H
#define OM_TRANSPOSE_PLAN_H

#include "transpose/schedule.h"

/* Chooses the kernel, the blocks and the order of the loops. A null tactic means the first. The
 * caller frees the result, which is null if there is no memory. */
om_schedule *om_schedule_copy(const om_copy_layout *layout, om_isa isa, const om_tactic *tactic);

/* Whether two schedules of one layout would do the same work in the same order. */
bool om_same_schedule(const om_schedule *a, const om_schedule *b);

#endif
