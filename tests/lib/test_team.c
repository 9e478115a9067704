/* Loops on a team of the program's threads. */
#include "checker.h"

#include <fenv.h>
#include <opmark/team.h>
#include <pthread.h>
#include <stdatomic.h>

#include "core/parallel.h"

enum { MOST_MEMBERS = 5, MOST_ITEMS = 3000 };

typedef struct member {
    om_team_work *work;
    void *job;
    int number, rounding_after;
} member;

static void *serve(void *argument) {
    member *self = argument;
    fesetround(FE_TONEAREST);
    self->work(self->job, self->number);
    self->rounding_after = fegetround();
    return NULL;
}

static void run_on_threads(void *most, int count, om_team_work *work, void *job) {
    pthread_t threads[MOST_MEMBERS];
    member members[MOST_MEMBERS];
    *(int *)most = count;
    for (int k = 0; k < count; k++) {
        members[k] = (member){work, job, k, 0};
        assert_int_equal(pthread_create(&threads[k], NULL, serve, &members[k]), 0);
    }
    for (int k = 0; k < count; k++) {
        pthread_join(threads[k], NULL);
        assert_int_equal(members[k].rounding_after, FE_TONEAREST);
    }
}

static void run_backwards(void *most, int count, om_team_work *work, void *job) {
    *(int *)most = count;
    while (count-- > 0)
        work(job, count);
}

static atomic_int visits[MOST_ITEMS], faults;

/* A nested loop must stay on its thread. */
static void visit(void *context, int64_t begin, int64_t end) {
    faults += fegetround() != FE_UPWARD || (*(int *)context > 0 && om_call_threads() != 1);
    while (begin < end)
        visits[begin++]++;
}

static int members_of_a_loop(om_team team, int count) {
    int members = 0;
    team.context = &members;
    check_ok(om_set_team(&team));
    fesetround(FE_UPWARD);
    om_parallel_for(count, 1, visit, &members);
    fesetround(FE_TONEAREST);
    check_ok(om_set_team(NULL));
    for (int k = 0; k < MOST_ITEMS; k++)
        assert_int_equal(atomic_exchange(&visits[k], 0), k < count);
    assert_int_equal(faults, 0);
    return members;
}

static void each_item_runs_once_in_the_callers_modes(void **state) {
    (void)state;
    for (int threads = 1; threads <= MOST_MEMBERS; threads++) {
        for (int count = 1; count < MOST_ITEMS; count += 1 + count / 2) {
            const int most = count < threads ? count : threads, expected = most > 1 ? most : 0;
            om_team team = {.threads = threads, .run = run_on_threads};
            assert_int_equal(members_of_a_loop(team, count), expected);
            team.run = run_backwards;
            assert_int_equal(members_of_a_loop(team, count), expected);
        }
    }
}

static void a_limit_holds_for_a_team_too(void **state) {
    (void)state;
    const int before = om_limit_threads(2);
    assert_int_equal(members_of_a_loop((om_team){.threads = 4, .run = run_backwards}, 999), 2);
    om_restore_thread_limit(before);
}

static void a_bad_team_changes_nothing(void **state) {
    (void)state;
    check_ok(om_set_num_threads(3));
    assert_int_equal(om_set_team(&(om_team){.threads = 2}), OM_ERROR_ARGUMENT);
    assert_int_equal(om_set_team(&(om_team){.run = run_backwards}), OM_ERROR_ARGUMENT);
    assert_int_equal(om_call_threads(), 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_item_runs_once_in_the_callers_modes),
        cmocka_unit_test(a_limit_holds_for_a_team_too),
        cmocka_unit_test(a_bad_team_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
