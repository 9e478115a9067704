/* Calls in a forked child, whatever the parent's other threads were doing. */
#include "calls.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/parallel.h"
#include "core/plan_cache.h"

enum { PATIENCE_S = 60 };
static sem_t arrived, may_go_on;

/* Returns only if two threads are in it at once. */
static void meet(void *barrier, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    pthread_barrier_wait(barrier);
}

static void use_the_pool(void) {
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 2);
    om_parallel_for(2, 1, meet, &barrier);
    pthread_barrier_destroy(&barrier);
}

/* A call that uses both the pool and the plan cache. */
static int cached_call(void) {
    return check_call_named("transpose");
}

enum { EVERY_CALL = -1 };

/* Returns the child's wait status. It forks again if there are `generations` to go. */
static int fork_and_call(int wanted, int generations) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(PATIENCE_S);
        use_the_pool();
        check_outputs outputs = check_outputs_new();
        for (int call = 0; call < check_call_count(); call++)
            if ((wanted == EVERY_CALL || call == wanted) && !check_call_works(call, &outputs))
                _exit(1);
        _exit(generations > 1 && fork_and_call(cached_call(), generations - 1) != 0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

static void a_child_and_its_child_have_pools_of_their_own(void **state) {
    (void)state;
    check_ok(om_set_num_threads(2));
    use_the_pool();
    assert_int_equal(fork_and_call(EVERY_CALL, 2), 0);
    use_the_pool();
}

static void linger(void *context, int64_t begin, int64_t end) {
    (void)context, (void)begin, (void)end;
    sem_post(&arrived);
    sem_wait(&may_go_on);
}

static void *linger_in_the_pool(void *unused) {
    om_parallel_for(2, 1, linger, NULL);
    return unused;
}

static void a_fork_while_another_thread_has_the_pool(void **state) {
    (void)state;
    check_ok(om_set_num_threads(2));
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, linger_in_the_pool, NULL), 0);
    sem_wait(&arrived);
    sem_wait(&arrived);
    const int status = fork_and_call(cached_call(), 1);
    sem_post(&may_go_on);
    sem_post(&may_go_on);
    pthread_join(other, NULL);
    assert_int_equal(status, 0);
}

static _Thread_local bool stalls_in_free;
void __real_free(void *memory);

/* The cache frees plans under its lock. The stall is timed, as the fork may wait for that lock. */
void __wrap_free(void *memory) {
    if (stalls_in_free) {
        stalls_in_free = false;
        sem_post(&arrived);
        usleep(200000);
    }
    __real_free(memory);
}

/* No other thread holds this one's plan, so clearing the cache frees it. */
static void *stall_in_the_cache(void *outputs) {
    check_call_run(cached_call(), outputs);
    stalls_in_free = true;
    om_plan_cache_clear(NULL);
    return NULL;
}

static void a_fork_while_another_thread_has_the_plan_cache(void **state) {
    (void)state;
    check_outputs outputs = check_outputs_new();
    check_ok(om_set_num_threads(2));
    om_plan_cache_clear(NULL);
    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, stall_in_the_cache, &outputs), 0);
    sem_wait(&arrived);
    const int status = fork_and_call(cached_call(), 1);
    pthread_join(other, NULL);
    assert_int_equal(status, 0);
    assert_true(check_call_works(cached_call(), &outputs));
    check_outputs_free(&outputs);
}

int main(void) {
    alarm(5 * PATIENCE_S);
    sem_init(&arrived, 0, 0);
    sem_init(&may_go_on, 0, 0);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_child_and_its_child_have_pools_of_their_own),
        cmocka_unit_test(a_fork_while_another_thread_has_the_pool),
        cmocka_unit_test(a_fork_while_another_thread_has_the_plan_cache),
    };
    return cmocka_run_group_tests(tests, check_calls_setup, check_calls_teardown);
}
