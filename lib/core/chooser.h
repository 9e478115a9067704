/* Picks the fastest of a few ways to do a job that keeps coming back, by timing the caller's own
 * calls. Every way must give the same result. A plan keeps a chooser, and wraps each call in a
 * turn:
 *
 *     const om_turn turn = om_begin_turn(chooser);
 *     run(way[turn.candidate]);
 *     om_end_turn(chooser, turn);
 *
 * Candidate 0 should be the best guess, and the others should follow in the order of their chances.
 * Candidate 0 is the first holder. It runs the first call, which is not timed because it may fault
 * pages in, and every call while a method is forced. The others then challenge the holder one by
 * one. Each side of a duel runs a heat of a few calls. Noise only adds time, so the shortest call
 * counts. To take over, a challenger must beat the holder's heats both before and after its own,
 * which a drift in the machine's speed cannot bring about. If it loses, the holder runs until that
 * loss is a tenth of the time. So however soon the caller stops, the timing has cost little. The
 * round of duels is repeated at growing intervals, which mends a choice that noise or circumstances
 * have made wrong.
 *
 * Any number of threads may share a chooser. One call at a time is timed, and the others use the
 * holder. Nothing waits or allocates. A timed call reads the clock twice, and any call writes to
 * the chooser, so leave out jobs of less than a few microseconds. */
#ifndef OM_CORE_CHOOSER_H
#define OM_CORE_CHOOSER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { OM_MAX_CANDIDATES = 12 };

typedef struct om_chooser {
    int candidates, calls_per_heat;
    atomic_int holder;
    atomic_int rest;    /* untimed calls before the next duel */
    atomic_bool timing; /* whether a timed call is running. It guards all that follows */
    int challenger, heat, calls_in_heat, calls_in_round, rounds;
    int64_t heat_ns;
    int64_t least_ns[2]; /* in this duel: the holder's, and the challenger's */
} om_chooser;

typedef struct om_turn {
    int candidate;
    /* Timed turns exclude one another, and a candidate other than 0 first runs in one. So that turn
     * may set the candidate up without a lock. */
    bool timed;
    int64_t start_ns;
} om_turn;

/* A heat is the calls that one candidate runs in a row. One call is enough where its time does not
 * depend on what the call before it left in the caches. Otherwise use two, and the heat
 * goes on while its calls get faster. */
void om_chooser_init(om_chooser *chooser, int candidates, int calls_per_heat);

om_turn om_begin_turn(om_chooser *chooser);
void om_end_turn(om_chooser *chooser, om_turn turn);

/* Ends a turn whose time is known. OM_NEVER says that a challenger could not run. */
void om_end_turn_after(om_chooser *chooser, om_turn turn, int64_t ns);
#define OM_NEVER (INT64_MAX / 1024)

#endif
