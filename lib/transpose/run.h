#ifndef OM_TRANSPOSE_RUN_H
#define OM_TRANSPOSE_RUN_H

#include "transpose/schedule.h"

/* Tiles can stream if each row reaches a cache line at an element, and ragged ends are absent or
 * rare. That depends on the output's address, so it is decided for each call. */
static inline om_store_mode om_store_mode_for(const om_schedule *schedule, const char *out) {
    if (schedule->mode != OM_STORE_STREAMED_IF_ALIGNED)
        return schedule->mode;
    const int64_t row_bytes = schedule->y.length * schedule->traits.size;
    const int64_t lead = om_steps_to_line(out, 1);
    const bool ragged = lead > 0 || row_bytes % OM_CACHE_LINE != 0;
    return lead % schedule->traits.size || (ragged && row_bytes <= OM_LONG_ROW_BYTES)
               ? OM_STORE_STAGED
               : OM_STORE_STREAMED;
}

void om_run_blocks(const om_schedule *schedule, char *out, const char *in);

/* `out` and `in` point to where the layout's axes start. */
static inline void om_run_schedule(const om_schedule *schedule, char *out, const char *in) {
    if (!schedule->is_one_block) {
        om_run_blocks(schedule, out, in);
        return;
    }
    om_block block = schedule->block;
    block.in = in;
    block.out = out;
    schedule->by.kernel(&block);
}

#endif
