/* Tries other tactics on a copy that is run again and again, and keeps the fastest. */
#ifndef OM_TRANSPOSE_CONTEST_H
#define OM_TRANSPOSE_CONTEST_H

#include "core/chooser.h"
#include "transpose/schedule.h"

typedef struct om_contest om_contest;

/* The layout and the first schedule must outlive the contest. Sets *contest to null if the copy has
 * no other tactics, and returns false if there is no memory. */
bool om_contest_create(om_contest **contest, const om_copy_layout *layout, om_isa isa,
                       const om_schedule *first);

/* Accepts null. */
void om_contest_destroy(om_contest *contest);

/* About the most memory that the contest comes to hold. */
int64_t om_contest_bytes(const om_contest *contest);

typedef struct om_attempt {
    const om_schedule *schedule;
    om_chooser *chooser;
    om_turn turn;
} om_attempt;

/* Says which schedule to run. Call om_end_turn after running it. Any thread may call at any time.
 */
om_attempt om_begin_attempt(om_contest *contest);

#endif
