#include "core/chooser.h"

#include "core/arith.h"
#include "core/assert.h"
#include "core/method.h"
#include "core/system.h"

enum {
    ROUNDS = 3,
    WINNING_PERCENT = 97, /* of the holder's time, so that equal candidates do not alternate */
    /* The rest after contest n, counted from 1, is 4^n times as long as the contest was. */
    REST_BITS = 2,
    MOST_RESTS = 6,
};

/* To run in a round, a candidate may take this percentage of the leader's time. */
static const int64_t QUALIFYING_PERCENT[ROUNDS] = {[1] = 120, [2] = 106};

void om_chooser_init(om_chooser *chooser, int candidates, int calls_per_heat) {
    OM_ASSERT(candidates >= 1 && candidates <= OM_MAX_CANDIDATES && calls_per_heat >= 1);
    *chooser = (om_chooser){.candidates = candidates, .calls_per_heat = calls_per_heat, .rest = 1};
}

om_turn om_begin_turn(om_chooser *chooser) {
    if (chooser->candidates == 1 || om_any_method_forced())
        return (om_turn){0};
    /* Threads that count at the same moment may lose a count, which does no harm. */
    const int rest = atomic_load_explicit(&chooser->rest, memory_order_relaxed);
    if (rest > 0)
        atomic_store_explicit(&chooser->rest, rest - 1, memory_order_relaxed);
    if (rest > 0 || atomic_exchange_explicit(&chooser->timing, true, memory_order_acquire))
        return (om_turn){.candidate = atomic_load_explicit(&chooser->holder, memory_order_acquire)};
    return (om_turn){.candidate = chooser->runner, .timed = true, .start_ns = om_now_ns()};
}

static int leader_of(const om_chooser *chooser) {
    int leader = 0;
    for (int k = 1; k < chooser->candidates; k++)
        if (chooser->least_ns[k] < chooser->least_ns[leader])
            leader = k;
    return leader;
}

/* The holder runs in two rounds at least, so that one disturbed heat cannot cost it the title. */
static bool qualifies(const om_chooser *chooser, int candidate) {
    return chooser->round == 0 ||
           (chooser->round == 1 && candidate == atomic_load(&chooser->holder)) ||
           100 * chooser->least_ns[candidate] <=
               QUALIFYING_PERCENT[chooser->round] * chooser->least_ns[leader_of(chooser)];
}

static void end_contest(om_chooser *chooser) {
    const int leader = leader_of(chooser), holder = atomic_load(&chooser->holder);
    if (100 * chooser->least_ns[leader] < WINNING_PERCENT * chooser->least_ns[holder])
        atomic_store(&chooser->holder, leader);
    chooser->contests = (int)om_min(chooser->contests + 1, MOST_RESTS);
    atomic_store(&chooser->rest, chooser->calls_in_contest << REST_BITS * chooser->contests);
    chooser->round = chooser->calls_in_contest = 0;
}

static void next_heat(om_chooser *chooser) {
    chooser->calls_in_heat = 0;
    do {
        chooser->runner = (chooser->runner + 1) % chooser->candidates;
        if (chooser->runner == 0 && ++chooser->round == ROUNDS)
            end_contest(chooser);
    } while (!qualifies(chooser, chooser->runner));
}

void om_end_turn_after(om_chooser *chooser, om_turn turn, int64_t ns) {
    if (!turn.timed)
        return;
    int64_t *least = &chooser->least_ns[turn.candidate];
    *least = chooser->round == 0 && chooser->calls_in_heat == 0 ? ns : om_min(*least, ns);
    chooser->calls_in_contest++;
    if (++chooser->calls_in_heat == chooser->calls_per_heat)
        next_heat(chooser);
    atomic_store_explicit(&chooser->timing, false, memory_order_release);
}

void om_end_turn(om_chooser *chooser, om_turn turn) {
    if (turn.timed)
        om_end_turn_after(chooser, turn, om_now_ns() - turn.start_ns);
}
