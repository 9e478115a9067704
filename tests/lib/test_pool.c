/* The pool, where its threads lack a CPU or cannot start. */
#include "checker.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#include "core/parallel.h"

enum { PATIENCE_S = 60, MS = 1000000 };

static atomic_int living_threads, most_threads = OM_MAX_THREADS;

__typeof__(pthread_create) __real_pthread_create, __wrap_pthread_create;
__typeof__(pthread_join) __real_pthread_join, __wrap_pthread_join;

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*body)(void *),
                          void *argument) {
    if (living_threads >= most_threads)
        return EAGAIN;
    living_threads++;
    return __real_pthread_create(thread, how, body, argument);
}

int __wrap_pthread_join(pthread_t thread, void **result) {
    living_threads--;
    return __real_pthread_join(thread, result);
}

static void count_items(void *total, int64_t begin, int64_t end) {
    *(atomic_long *)total += end - begin;
}

static void run_a_loop(void) {
    atomic_long total = 0;
    om_parallel_for(1000, 1, count_items, &total);
    assert_int_equal(total, 1000);
}

typedef struct meeting {
    pthread_barrier_t barrier;
    pthread_t caller, worker;
} meeting;

static void meet(void *context, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    meeting *both = context;
    if (!pthread_equal(pthread_self(), both->caller))
        both->worker = pthread_self();
    pthread_barrier_wait(&both->barrier);
}

/* Returns only if the worker of a pool of two comes to take a task. */
static pthread_t meet_the_worker(void) {
    meeting both = {.caller = pthread_self()};
    check_ok(om_set_num_threads(2));
    pthread_barrier_init(&both.barrier, NULL, 2);
    om_parallel_for(2, 1, meet, &both);
    pthread_barrier_destroy(&both.barrier);
    return both.worker;
}

static int held[2], released[2]; /* pipes */

static void hold(int number) {
    char token = (char)number;
    if (write(held[1], &token, 1) != 1 || read(released[0], &token, 1) != 1)
        _exit(1);
}

static void a_call_does_not_wait_for_a_thread_without_a_cpu(void **state) {
    (void)state;
    char token;
    assert_true(pipe(held) == 0 && pipe(released) == 0);
    signal(SIGUSR1, hold);
    pthread_kill(meet_the_worker(), SIGUSR1);
    assert_int_equal(read(held[0], &token, 1), 1);
    for (int call = 0; call < 100; call++)
        run_a_loop();
    assert_int_equal(write(released[1], &token, 1), 1);
    meet_the_worker();
}

static int64_t cpu_ns(pthread_t thread) {
    clockid_t clock;
    struct timespec used;
    pthread_getcpuclockid(thread, &clock);
    clock_gettime(clock, &used);
    return used.tv_sec * 1000 * MS + used.tv_nsec;
}

/* By CPU time, which a busy machine does not stretch. */
static void an_idle_thread_sleeps_within_a_millisecond(void **state) {
    (void)state;
    enum { CALLS = 20 };
    const pthread_t worker = meet_the_worker();
    const int64_t before = cpu_ns(worker);
    for (int call = 0; call < CALLS; call++) {
        meet_the_worker();
        usleep(10000);
    }
    assert_in_range(cpu_ns(worker) - before, 0, CALLS * MS);
}

static void no_wakeup_is_lost_as_a_thread_falls_asleep(void **state) {
    (void)state;
    for (useconds_t pause_us = 100; pause_us < 400; pause_us++) {
        meet_the_worker();
        usleep(pause_us);
    }
}

static void the_pool_follows_the_thread_count(void **state) {
    (void)state;
    const int counts[] = {8, 3, 5, 2};
    for (int k = 0; k < 4; k++) {
        check_ok(om_set_num_threads(counts[k]));
        run_a_loop();
        assert_int_equal(living_threads, counts[k] - 1);
    }
}

static void near_a_limit_the_pool_takes_half(void **state) {
    (void)state;
    most_threads = 6;
    check_ok(om_set_num_threads(20));
    run_a_loop();
    run_a_loop();
    most_threads = OM_MAX_THREADS;
    assert_int_equal(living_threads, 3);
}

int main(void) {
    alarm(PATIENCE_S);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_does_not_wait_for_a_thread_without_a_cpu),
        cmocka_unit_test(an_idle_thread_sleeps_within_a_millisecond),
        cmocka_unit_test(no_wakeup_is_lost_as_a_thread_falls_asleep),
        cmocka_unit_test(the_pool_follows_the_thread_count),
        cmocka_unit_test(near_a_limit_the_pool_takes_half),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
