#include "transpose/contest.h"

#include <stdlib.h>

#include "core/parallel.h"
#include "core/system.h"
#include "transpose/plan.h"

/* One thread and several have different winners, so each has a division of its own. */
typedef struct division {
    om_chooser chooser;
    /* A schedule is made in its first turn. It stays null if it repeats an earlier one. */
    const om_schedule *schedules[OM_MAX_CANDIDATES];
    bool made[OM_MAX_CANDIDATES];
} division;

struct om_contest {
    const om_copy_layout *layout;
    om_isa isa;
    int rival_count;
    om_tactic rivals[OM_MAX_CANDIDATES - 1];
    division divisions[2]; /* for one thread, and for several */
};

bool om_contest_create(om_contest **contest, const om_copy_layout *layout, om_isa isa,
                       const om_schedule *first) {
    om_tactic rivals[OM_MAX_CANDIDATES - 1];
    const int count = om_rival_tactics(rivals, &first->traits);
    om_contest *made = *contest = count ? malloc(sizeof *made) : NULL;
    if (!made)
        return count == 0;
    *made = (om_contest){.layout = layout, .isa = isa, .rival_count = count};
    for (int k = 0; k < count; k++)
        made->rivals[k] = rivals[k];
    for (division *each = made->divisions; each < made->divisions + 2; each++) {
        om_chooser_init(&each->chooser, 1 + count, om_calls_per_heat(&first->traits));
        each->schedules[0] = first;
        each->made[0] = true;
    }
    return true;
}

void om_contest_destroy(om_contest *contest) {
    for (int k = 1; contest && k <= contest->rival_count; k++) {
        free((void *)contest->divisions[0].schedules[k]);
        free((void *)contest->divisions[1].schedules[k]);
    }
    free(contest);
}

int64_t om_contest_bytes(const om_contest *contest) {
    return (int64_t)sizeof *contest +
           contest->rival_count * contest->divisions[0].schedules[0]->heap_bytes;
}

/* Moving small elements one by one can take 30 times as long as shuffling them. */
static bool is_hopeless(const om_traits *rival, const om_traits *first) {
    return rival->method == OM_BY_ELEMENTS && rival->size <= 4 && first->method != OM_BY_ELEMENTS;
}

/* Without memory, the tactic simply stays out. */
static void make_schedule(const om_contest *contest, division *in, int candidate) {
    om_tactic tactic = contest->rivals[candidate - 1];
    tactic.one_thread &= in != contest->divisions;
    om_schedule *made = om_schedule_copy(contest->layout, contest->isa, &tactic);
    for (int k = 0; made && k < candidate; k++) {
        if (is_hopeless(&made->traits, &in->schedules[0]->traits) ||
            (in->schedules[k] && om_same_schedule(in->schedules[k], made))) {
            free(made);
            made = NULL;
        }
    }
    in->schedules[candidate] = made;
    in->made[candidate] = true;
}

om_attempt om_begin_attempt(om_contest *contest) {
    division *in = &contest->divisions[om_call_threads() > 1];
    for (;;) {
        om_turn turn = om_begin_turn(&in->chooser);
        if (!in->made[turn.candidate]) {
            make_schedule(contest, in, turn.candidate);
            turn.start_ns = om_now_ns();
        }
        if (in->schedules[turn.candidate])
            return (om_attempt){in->schedules[turn.candidate], &in->chooser, turn};
        om_end_turn_after(&in->chooser, turn, OM_NEVER);
    }
}
