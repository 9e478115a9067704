/* The plan cache, with plans that only count how they are made and destroyed. */
#include "checker.h"

#include <pthread.h>
#include <stdlib.h>

#include "core/method.h"
#include "core/plan_cache.h"
#include "core/status.h"
#include "cpu/tuning.h"

/* A key's options. A plan with nested calls makes that many others while it runs. */
enum { NUMBER, KIBIBYTES, NESTED_CALLS, OPTIONS };

static int made, alive;
static om_status call(int number, int kibibytes, int nested_calls);

static om_status make(const om_plan_key *key, om_isa isa, void **plan, int64_t *bytes) {
    (void)isa;
    if (key->options[NUMBER] < 0)
        return OM_FAIL(OM_ERROR_ARGUMENT, "the number is negative");
    int *number = malloc(sizeof *number);
    *number = key->options[NUMBER];
    *plan = number;
    *bytes = (int64_t)key->options[KIBIBYTES] << 10;
    made++, alive++;
    return OM_OK;
}

static om_status run(const void *plan, const om_plan_key *key) {
    for (int k = 0; k < key->options[NESTED_CALLS]; k++)
        OM_TRY(call(1000 + k, 1, 0));
    if (key->options[NESTED_CALLS])
        om_plan_cache_clear(NULL);
    return *(const int *)plan == key->options[NUMBER] ? OM_OK
                                                      : OM_FAIL(OM_ERROR_ARGUMENT, "wrong plan");
}

static void destroy(void *plan) {
    *(volatile int *)plan = -1;
    free(plan);
    alive--;
}

static const om_plan_type type = {.make = make, .run = run, .destroy = destroy};
static const om_plan_type other_type = {.make = make, .run = run, .destroy = destroy};

static om_status call_with(const om_plan_type *of, const om_tensor *tensor, const int *options) {
    return om_run_cached_plan(of, &(om_plan_key){.tensor_count = 1,
                                                 .tensors = {tensor},
                                                 .option_count = OPTIONS,
                                                 .options = options});
}

static om_status call(int number, int kibibytes, int nested_calls) {
    return call_with(&type, NULL, (int[]){number, kibibytes, nested_calls});
}

static bool is_cached(int number, int kibibytes) {
    const int before = made;
    check_ok(call(number, kibibytes, 0));
    return made == before;
}

static int clear(void **state) {
    (void)state;
    om_plan_cache_clear(NULL);
    made = 0;
    return alive; /* any plan that is left fails the test */
}

static void everything_but_the_data_pointer_tells_calls_apart(void **state) {
    (void)state;
    const om_tensor first = {.dtype = OM_INT32, .rank = 2, .shape = {2, 3}, .strides = {3, 1}};
    om_tensor others[6] = {first, first, first, first, first, first};
    others[0].data = &others;
    others[1].dtype = OM_FLOAT32;
    others[2].rank = 1;
    others[3].shape[1] = 2;
    others[4].strides[0] = 4;
    others[5].device.kind = OM_DEVICE_CUDA;
    const int options[OPTIONS] = {0};
    for (int repeat = 0; repeat < 2; repeat++) {
        check_ok(call_with(&type, &first, options));
        for (int k = 0; k < 6; k++)
            check_ok(call_with(&type, &others[k], options));
        check_ok(call_with(&type, NULL, options));
        check_ok(call_with(&other_type, &first, options));
        check_ok(call_with(&type, &first, (int[OPTIONS]){1}));
        assert_int_equal(made, 9);
    }
    check_error(call(-1, 1, 0), OM_ERROR_ARGUMENT, "negative");
}

static void a_change_of_settings_expires_plans(void **state) {
    (void)state;
    assert_false(is_cached(1, 1));
    assert_true(is_cached(1, 1));
    om_override_tuning(NULL);
    assert_false(is_cached(1, 1));
    om_force_method(NULL);
    assert_false(is_cached(1, 1));
    om_isa isa;
    check_ok(om_get_isa(&isa));
    check_ok(om_set_isa(OM_ISA_BASELINE));
    assert_int_equal(is_cached(1, 1), isa == OM_ISA_BASELINE);
}

static void the_least_recently_used_of_a_type_goes_first(void **state) {
    (void)state;
    enum { LARGE = 1024 }; /* so that the thread does not hold on to it */
    for (int number = 0; number < 32; number++)
        check_ok(call(number, LARGE, 0));
    for (int number = 0; number < 40; number++)
        check_ok(call_with(&other_type, NULL, (int[OPTIONS]){number, LARGE}));
    assert_true(is_cached(0, LARGE));
    assert_false(is_cached(32, LARGE));
    assert_true(is_cached(0, LARGE));
    assert_false(is_cached(1, LARGE));
    om_plan_cache_clear(&other_type);
    assert_int_equal(alive, 32);
}

static void plans_take_at_most_256_mib(void **state) {
    (void)state;
    for (int number = 0; number < 3; number++)
        check_ok(call(number, 100 << 10, 0));
    check_ok(call(3, 257 << 10, 0));
    assert_int_equal(alive, 2);
    assert_true(is_cached(1, 100 << 10) && is_cached(2, 100 << 10));
}

static void a_running_plan_survives_eviction(void **state) {
    (void)state;
    for (int repeat = 0; repeat < 2; repeat++) {
        check_ok(call(1, 1, 50));
        check_ok(call(1, 1, 50));
        check_ok(call(2, 1024, 50));
    }
}

static void *call_once(void *unused) {
    call(1, 1, 0);
    return unused;
}

static void threads_share_plans_and_release_them_when_they_end(void **state) {
    (void)state;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, call_once, NULL), 0);
    pthread_join(thread, NULL);
    assert_int_equal(made, 1);
    assert_true(is_cached(1, 1));
}

static void a_thread_keeps_its_last_32_quick_plans_to_itself(void **state) {
    (void)state;
    static const om_plan_type quick = {
        .make = make, .run = run, .destroy = destroy, .least_shared_bytes = 2 << 10};
    om_tensor tensor = {.rank = 1};
    for (int call = 0; call < 96; call++) {
        tensor.shape[0] = call % 32 / 2; /* so pairs of keys have the same hash */
        check_ok(call_with(&quick, &tensor, (int[OPTIONS]){call % 2, 1}));
    }
    assert_int_equal(made, 32);
    for (int number = 0; number < 32; number++)
        check_ok(call(number, 1, 0));
    assert_int_equal(alive, 32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(everything_but_the_data_pointer_tells_calls_apart, clear),
        cmocka_unit_test_teardown(a_change_of_settings_expires_plans, clear),
        cmocka_unit_test_teardown(the_least_recently_used_of_a_type_goes_first, clear),
        cmocka_unit_test_teardown(plans_take_at_most_256_mib, clear),
        cmocka_unit_test_teardown(a_running_plan_survives_eviction, clear),
        cmocka_unit_test_teardown(threads_share_plans_and_release_them_when_they_end, clear),
        cmocka_unit_test_teardown(a_thread_keeps_its_last_32_quick_plans_to_itself, clear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
