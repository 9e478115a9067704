#include "core/chooser.h"

#include "core/arith.h"
#include "core/assert.h"
#include "core/method.h"
#include "core/system.h"

enum {
    WINNING_PERCENT = 97, /* of the holder's time, so that equal candidates do not alternate */
    FALLING_PERCENT =
        94, /* of the shortest call so far, which shows that a cache is still filling */
    LONGEST_HEAT = 12,
    REPAYMENT = 10,    /* the holder runs for this many times as long as a challenger has lost */
    MOST_REPAID = 128, /* calls, in case the challenger was only delayed */
    /* The rest after round n, counted from 1, is 4^n times the round's timed calls. */
    REST_BITS = 2,
    MOST_RESTS = 6,
};

/* The heats of a duel. The last is run only if the challenger has won so far. */
enum { HOLDER, CHALLENGER, HOLDER_AGAIN };

void om_chooser_init(om_chooser *chooser, int candidates, int calls_per_heat) {
    OM_ASSERT(candidates >= 1 && candidates <= OM_MAX_CANDIDATES && calls_per_heat >= 1);
    *chooser = (om_chooser){
        .candidates = candidates, .calls_per_heat = calls_per_heat, .rest = 1, .challenger = 1};
}

om_turn om_begin_turn(om_chooser *chooser) {
    if (chooser->candidates == 1 || om_any_method_forced())
        return (om_turn){0};
    /* Threads that count at the same moment may lose a count, which does no harm. */
    const int rest = atomic_load_explicit(&chooser->rest, memory_order_relaxed);
    if (rest > 0)
        atomic_store_explicit(&chooser->rest, rest - 1, memory_order_relaxed);
    const bool timed =
        rest <= 0 && !atomic_exchange_explicit(&chooser->timing, true, memory_order_acquire);
    const int holder = atomic_load_explicit(&chooser->holder, memory_order_acquire);
    if (!timed)
        return (om_turn){.candidate = holder};
    return (om_turn){.candidate = chooser->heat == CHALLENGER ? chooser->challenger : holder,
                     .timed = true,
                     .start_ns = om_now_ns()};
}

/* Calls up the next challenger, and returns the calls to rest for if that ends a round. */
static int64_t next_challenger(om_chooser *chooser) {
    int64_t rest = 0;
    do {
        chooser->challenger = (chooser->challenger + 1) % chooser->candidates;
        if (chooser->challenger == 0) {
            chooser->rounds = (int)om_min(chooser->rounds + 1, MOST_RESTS);
            rest = (int64_t)chooser->calls_in_round << REST_BITS * chooser->rounds;
            chooser->calls_in_round = 0;
        }
    } while (chooser->challenger == atomic_load(&chooser->holder));
    return rest;
}

static void end_duel(om_chooser *chooser, int64_t repaid) {
    chooser->heat = HOLDER;
    atomic_store(&chooser->rest, (int)(om_min(repaid, MOST_REPAID) + next_challenger(chooser)));
}

static void end_heat(om_chooser *chooser) {
    const int64_t held = om_max(chooser->least_ns[false], 1);
    const bool wins = 100 * chooser->least_ns[true] < WINNING_PERCENT * held;
    if (chooser->heat == HOLDER || (chooser->heat == CHALLENGER && wins)) {
        chooser->heat++;
    } else if (chooser->heat == CHALLENGER) {
        const int64_t lost = chooser->heat_ns - chooser->calls_in_heat * held;
        end_duel(chooser, REPAYMENT * om_max(lost, 0) / held);
    } else {
        if (wins)
            atomic_store(&chooser->holder, chooser->challenger);
        end_duel(chooser, 0);
    }
    chooser->heat_ns = chooser->calls_in_heat = 0;
}

static void record(om_chooser *chooser, int64_t ns) {
    int64_t *least = &chooser->least_ns[chooser->heat == CHALLENGER];
    const int calls = ++chooser->calls_in_heat;
    const bool falls = calls > 1 && 100 * ns < FALLING_PERCENT * *least && calls < LONGEST_HEAT;
    *least = calls > 1 ? om_min(*least, ns) : ns;
    chooser->heat_ns += ns;
    chooser->calls_in_round++;
    if (calls >= chooser->calls_per_heat && !falls)
        end_heat(chooser);
}

void om_end_turn_after(om_chooser *chooser, om_turn turn, int64_t ns) {
    if (!turn.timed)
        return;
    if (ns != OM_NEVER) {
        record(chooser, ns);
    } else {
        end_duel(chooser, 0);
        if (atomic_load(&chooser->rest) == 0) /* the holder's heat serves the next duel too */
            chooser->heat = CHALLENGER;
    }
    atomic_store_explicit(&chooser->timing, false, memory_order_release);
}

void om_end_turn(om_chooser *chooser, om_turn turn) {
    if (turn.timed)
        om_end_turn_after(chooser, turn, om_now_ns() - turn.start_ns);
}
