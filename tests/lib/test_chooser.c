/* The chooser, with candidates whose times are made up. */
#include "checker.h"

#include <pthread.h>

#include "core/chooser.h"
#include "core/method.h"

/* Makes calls in which candidate k takes ns[k], and counts them in runs[k]. */
static void call(om_chooser *chooser, int calls, const int64_t *ns, int *runs) {
    for (int k = 0; k < calls; k++) {
        const om_turn turn = om_begin_turn(chooser);
        if (runs)
            runs[turn.candidate]++;
        om_end_turn_after(chooser, turn, ns[turn.candidate]);
    }
}

static void the_fastest_wins_and_the_slow_seldom_run(void **state) {
    (void)state;
    om_chooser chooser;
    int runs[4] = {0};
    om_chooser_init(&chooser, 4, 1);
    call(&chooser, 30, (int64_t[]){1500, 3000, 1000, OM_NEVER}, runs);
    assert_int_equal(chooser.holder, 2);
    assert_int_equal(runs[1], 1);
    call(&chooser, 100000, (int64_t[]){1500, 3000, 1000, OM_NEVER}, runs);
    assert_in_range(runs[2], 99950, 100030);
}

/* Beyond the latest heat, trying slower candidates adds at most a tenth at any moment. */
static void short_run_trial(check_rng *rng) {
    om_chooser chooser;
    const int heat = (int)check_between(rng, 1, 3);
    int64_t ns[OM_MAX_CANDIDATES] = {1000}, total = 0;
    for (int k = 1; k < OM_MAX_CANDIDATES; k++)
        ns[k] = check_between(rng, 1000, 3000);
    om_chooser_init(&chooser, OM_MAX_CANDIDATES, heat);
    for (int calls = 1; calls <= 1000; calls++) {
        const om_turn turn = om_begin_turn(&chooser);
        om_end_turn_after(&chooser, turn, ns[turn.candidate]);
        total += ns[turn.candidate];
        if (total > 1100 * calls + 2000 * heat)
            check_fail("%d calls took %lld ns", calls, (long long)total);
    }
}

static void short_runs_lose_little(void **state) {
    (void)state;
    check_trials(20, short_run_trial);
}

static void a_tie_leaves_the_title_with_the_holder(void **state) {
    (void)state;
    om_chooser chooser;
    om_chooser_init(&chooser, 2, 2);
    call(&chooser, 1000, (int64_t[]){1000, 985}, NULL);
    assert_int_equal(chooser.holder, 0);
}

/* The first calls are slow, as page faults make them, and later any call may be delayed. */
static void noise_trial(check_rng *rng) {
    om_chooser chooser;
    const int count = (int)check_between(rng, 2, OM_MAX_CANDIDATES);
    const int best = (int)check_between(rng, 0, count - 1);
    om_chooser_init(&chooser, count, 3);
    int right = 0;
    for (int k = 0; k < 20000; k++) {
        const om_turn turn = om_begin_turn(&chooser);
        const bool delayed = k < 4 || check_between(rng, 0, 19) == 0;
        const int64_t ns = (turn.candidate == best ? 1000 : 1100) + check_between(rng, 0, 50);
        om_end_turn_after(&chooser, turn, delayed ? 10 * ns : ns);
        right += turn.candidate == best;
    }
    if (right < 18000)
        check_fail("the best of %d candidates ran only %d of 20000 calls", count, right);
}

static void noise_does_not_mislead(void **state) {
    (void)state;
    check_trials(20, noise_trial);
}

/* Calls get faster while a cache fills, whichever candidate runs them. */
static void a_drift_does_not_mislead(void **state) {
    (void)state;
    om_chooser chooser;
    om_chooser_init(&chooser, 2, 1);
    for (int64_t ns = 1000000; ns > 1000; ns = ns * 8 / 10) {
        call(&chooser, 1, (int64_t[]){ns, ns * 11 / 10}, NULL);
        assert_int_equal(chooser.holder, 0);
    }
}

static void a_heat_waits_for_a_candidate_to_warm_up(void **state) {
    (void)state;
    om_chooser chooser;
    om_chooser_init(&chooser, 2, 2);
    for (int64_t k = 0, ns = 2000; k < 20; k++) {
        const om_turn turn = om_begin_turn(&chooser);
        ns = turn.candidate == 0 ? 2000 : ns > 900 ? ns * 85 / 100 : ns;
        om_end_turn_after(&chooser, turn, turn.candidate == 0 ? 1000 : ns);
    }
    assert_int_equal(chooser.holder, 1);
}

static void a_later_round_follows_a_change(void **state) {
    (void)state;
    om_chooser chooser;
    om_chooser_init(&chooser, 2, 1);
    call(&chooser, 20, (int64_t[]){2000, 1000}, NULL);
    assert_int_equal(chooser.holder, 1);
    call(&chooser, 100, (int64_t[]){2000, 3000}, NULL);
    assert_int_equal(chooser.holder, 0);
}

static void a_forced_method_gets_the_first_candidate(void **state) {
    (void)state;
    om_chooser chooser;
    int runs[2] = {0};
    om_chooser_init(&chooser, 2, 1);
    call(&chooser, 20, (int64_t[]){2000, 1000}, NULL);
    om_force_method("any");
    call(&chooser, 200, (int64_t[]){2000, 1000}, runs);
    om_force_method(NULL);
    assert_int_equal(runs[0], 200);
}

typedef struct shared {
    om_chooser chooser;
    bool set_up[3];
    atomic_int timed_calls, faults;
} shared;

static void *call_often(void *argument) {
    shared *all = argument;
    for (int k = 0; k < 20000; k++) {
        const om_turn turn = om_begin_turn(&all->chooser);
        if (turn.timed && all->timed_calls++ > 0)
            all->faults++;
        if (turn.timed && !all->set_up[turn.candidate])
            all->set_up[turn.candidate] = true;
        if (!all->set_up[turn.candidate])
            all->faults++;
        if (turn.timed)
            all->timed_calls--;
        om_end_turn_after(&all->chooser, turn, 3000 - 1000 * turn.candidate);
    }
    return NULL;
}

static void timed_turns_exclude_one_another(void **state) {
    (void)state;
    shared all = {.set_up = {true}};
    om_chooser_init(&all.chooser, 3, 2);
    const om_turn first = om_begin_turn(&all.chooser), second = om_begin_turn(&all.chooser);
    assert_true(!first.timed && second.timed && !om_begin_turn(&all.chooser).timed);
    om_end_turn_after(&all.chooser, second, 3000);
    pthread_t threads[3];
    for (int k = 0; k < 3; k++)
        assert_int_equal(pthread_create(&threads[k], NULL, call_often, &all), 0);
    for (int k = 0; k < 3; k++)
        pthread_join(threads[k], NULL);
    assert_int_equal(all.faults, 0);
    assert_int_equal(all.chooser.holder, 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fastest_wins_and_the_slow_seldom_run),
        cmocka_unit_test(short_runs_lose_little),
        cmocka_unit_test(a_tie_leaves_the_title_with_the_holder),
        cmocka_unit_test(noise_does_not_mislead),
        cmocka_unit_test(a_drift_does_not_mislead),
        cmocka_unit_test(a_heat_waits_for_a_candidate_to_warm_up),
        cmocka_unit_test(a_later_round_follows_a_change),
        cmocka_unit_test(a_forced_method_gets_the_first_candidate),
        cmocka_unit_test(timed_turns_exclude_one_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
