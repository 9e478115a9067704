/* Chooses how a schedule stores, and the size of its blocks and buffers. */
#ifndef OM_TRANSPOSE_BLOCKS_H
#define OM_TRANSPOSE_BLOCKS_H

#include "transpose/method.h"

/* The schedule's traits and movers must be set. */
void om_shape_blocks(om_schedule *schedule, const om_choice *choice, const om_tactic *tactic,
                     om_isa isa);

#endif
