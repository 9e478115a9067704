/* Calls from several threads at once. `make test-threads` runs this under ThreadSanitizer. */
#include "calls.h"

#include <fenv.h>
#include <opmark/opmark.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "core/parallel.h"
#include "core/pool.h"

static _Thread_local int pool_calls;

__typeof__(om_pool_run) __real_om_pool_run, __wrap_om_pool_run;

bool __wrap_om_pool_run(int threads, int tasks, om_task_fn *run, void *context) {
    pool_calls++;
    return __real_om_pool_run(threads, tasks, run, context);
}

static void each_call_is_right_on_the_pool(void **state) {
    (void)state;
    check_outputs outputs = check_outputs_new();
    check_ok(om_set_num_threads(3));
    int pooled = 0;
    for (int call = 0; call < check_call_count(); call++) {
        pool_calls = 0;
        if (!check_call_works(call, &outputs))
            check_fail("%s differs on three threads", check_call_name(call));
        pooled += pool_calls > 0;
        if (pool_calls == 0)
            print_message("%s stays on one thread\n", check_call_name(call));
    }
    /* Each family has its own idea of the work that is worth a thread. */
    assert_in_range(pooled, check_call_count() * 3 / 4, check_call_count());
    check_outputs_free(&outputs);
}

enum { CALLERS = 3 };
static pthread_barrier_t barrier;
static atomic_int running;

/* The body gets its number, and returns what went wrong or null. Meanwhile the settings change. */
static void run_callers(void *(*body)(void *)) {
    pthread_t callers[CALLERS];
    pthread_barrier_init(&barrier, NULL, CALLERS);
    running = CALLERS;
    for (intptr_t k = 0; k < CALLERS; k++)
        assert_int_equal(pthread_create(&callers[k], NULL, body, (void *)k), 0);
    for (int turn = 0; running > 0; turn++) {
        om_set_num_threads(1 + turn % 4);
        if (turn % 16 == 0)
            om_fft_clear_cache();
        usleep(500);
    }
    void *failures[CALLERS];
    for (int k = 0; k < CALLERS; k++)
        pthread_join(callers[k], &failures[k]);
    pthread_barrier_destroy(&barrier);
    for (int k = 0; k < CALLERS; k++)
        if (failures[k])
            check_fail("%s went wrong beside other threads", (const char *)failures[k]);
}

static void *end_caller(const char *failure) {
    running--;
    return (void *)failure;
}

/* All are in the same call, where they are likeliest to share something. */
static void *make_each_call(void *number) {
    (void)number;
    check_outputs outputs = check_outputs_new();
    const char *failure = NULL;
    for (int call = 0; call < check_call_count(); call++) {
        pthread_barrier_wait(&barrier);
        if (!check_call_works(call, &outputs))
            failure = check_call_name(call);
    }
    check_outputs_free(&outputs);
    return end_caller(failure);
}

static void each_call_is_right_beside_itself(void **state) {
    (void)state;
    run_callers(make_each_call);
}

enum { LAYOUTS = 80 }; /* more than any cache holds */

static bool transforms_an_impulse(int64_t length) {
    float in[2 * LAYOUTS] = {1}, out[2 * LAYOUTS] = {0};
    om_tensor from, to;
    om_tensor_init(&from, in, OM_COMPLEX64, 1, &length, NULL);
    om_tensor_init(&to, out, OM_COMPLEX64, 1, &length, NULL);
    bool right = om_fft(&to, &from, &(om_fft_spec){.axis_count = 1}) == OM_OK;
    for (int64_t bin = 0; bin < length; bin++)
        right &= out[2 * bin] > 0.999F && out[2 * bin] < 1.001F;
    return right;
}

static bool transposes_two_rows(int64_t length) {
    float in[2 * LAYOUTS] = {0}, out[2 * LAYOUTS] = {0};
    om_tensor from, to;
    om_tensor_init(&from, in, OM_FLOAT32, 2, (int64_t[]){2, length}, NULL);
    om_tensor_init(&to, out, OM_FLOAT32, 2, (int64_t[]){length, 2}, NULL);
    in[length] = 1;
    return om_transpose(&to, &from, NULL) == OM_OK && out[1] == 1;
}

static void *churn_caches(void *number) {
    const char *const own_errors[CALLERS] = {"is 0;", "is -1;", "is -2;"};
    check_rng rng = {(uintptr_t)number};
    const char *failure = NULL;
    pthread_barrier_wait(&barrier);
    for (int turn = 0; turn < 1000; turn++) {
        const int64_t length = check_between(&rng, 1, LAYOUTS);
        if (!transforms_an_impulse(length) || !transposes_two_rows(length))
            failure = "a cached plan";
        om_set_num_threads(-(int)(intptr_t)number);
        if (!strstr(om_last_error(), own_errors[(intptr_t)number]))
            failure = "om_last_error";
    }
    return end_caller(failure);
}

static void plans_come_and_go_while_others_run_them(void **state) {
    (void)state;
    run_callers(churn_caches);
}

static void note_rounding(void *modes, int64_t begin, int64_t end) {
    (void)end;
    pthread_barrier_wait(&barrier); /* so that the caller cannot do both parts */
    ((int *)modes)[begin] = fegetround();
}

/* PyTorch's set_flush_denormal changes the same register, and only on the thread that calls it. */
static void the_pool_rounds_as_its_caller_does(void **state) {
    (void)state;
    const int wanted[] = {FE_TONEAREST, FE_UPWARD, FE_TONEAREST};
    int found[3][2];
    check_ok(om_set_num_threads(2));
    pthread_barrier_init(&barrier, NULL, 2);
    for (int k = 0; k < 3; k++) {
        fesetround(wanted[k]);
        om_parallel_for(2, 1, note_rounding, found[k]);
    }
    pthread_barrier_destroy(&barrier);
    for (int k = 0; k < 3; k++)
        assert_true(found[k][0] == wanted[k] && found[k][1] == wanted[k]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_call_is_right_on_the_pool),
        cmocka_unit_test(each_call_is_right_beside_itself),
        cmocka_unit_test(plans_come_and_go_while_others_run_them),
        cmocka_unit_test(the_pool_rounds_as_its_caller_does),
    };
    return cmocka_run_group_tests(tests, check_calls_setup, check_calls_teardown);
}
