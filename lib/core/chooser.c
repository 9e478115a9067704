#include "core/chooser.h"

#include "core/arith.h"
#include "core/assert.h"
#include "core/method.h"
#include "core/system.h"

enum {
    WINNING_PERCENT = 97, /* of the holder's time, so that equal candidates do not alternate */
    WINS = 2,       /* in a row, so that one disturbed heat cannot cost the holder its title */
    REPAYMENT = 10, /* the holder runs for this many times as long as a challenger has lost */
    MOST_REPAID_CALLS = 64, /* per call of the challenger, in case it was only delayed */
    /* The rest after round n, counted from 1, is 4^n times the round's timed calls. */
    REST_BITS = 2,
    MOST_RESTS = 6,
};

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
    const bool challenges = chooser->calls_in_duel >= chooser->calls_per_heat;
    return (om_turn){.candidate = challenges ? chooser->challenger : holder,
                     .timed = true,
                     .start_ns = om_now_ns()};
}

/* Calls up the next challenger, and returns the calls to rest for if that ends a round. */
static int64_t next_challenger(om_chooser *chooser) {
    int64_t rest = 0;
    chooser->wins = 0;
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

static void end_duel(om_chooser *chooser) {
    const int64_t held = om_max(chooser->least_ns[0], 1), challenged = chooser->least_ns[1];
    const bool won = 100 * challenged < WINNING_PERCENT * held;
    chooser->calls_in_duel = 0;
    if (won && ++chooser->wins < WINS)
        return;
    if (won)
        atomic_store(&chooser->holder, chooser->challenger);
    const int64_t lost = om_max(challenged - held, 0) * chooser->calls_per_heat;
    const int64_t repaid =
        om_min(REPAYMENT * lost / held, MOST_REPAID_CALLS * chooser->calls_per_heat);
    atomic_store(&chooser->rest, (int)(repaid + next_challenger(chooser)));
}

void om_end_turn_after(om_chooser *chooser, om_turn turn, int64_t ns) {
    if (!turn.timed)
        return;
    if (ns ==
        OM_NEVER) { /* the holder's heat serves for the next duel, unless a rest comes first */
        const int64_t rest = next_challenger(chooser);
        chooser->calls_in_duel = rest > 0 ? 0 : chooser->calls_per_heat;
        atomic_store(&chooser->rest, (int)rest);
    } else {
        int64_t *least = &chooser->least_ns[chooser->calls_in_duel / chooser->calls_per_heat];
        *least = chooser->calls_in_duel % chooser->calls_per_heat ? om_min(*least, ns) : ns;
        chooser->calls_in_round++;
        if (++chooser->calls_in_duel == 2 * chooser->calls_per_heat)
            end_duel(chooser);
    }
    atomic_store_explicit(&chooser->timing, false, memory_order_release);
}

void om_end_turn(om_chooser *chooser, om_turn turn) {
    if (turn.timed)
        om_end_turn_after(chooser, turn, om_now_ns() - turn.start_ns);
}
