#include "checker.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/arena.h"
#include "core/assert.h"
#include "core/method.h"
#include "core/parallel.h"
#include "core/scratch.h"
#include "core/tensor.h"

static void bad_tensors_are_refused(void **state) {
    (void)state;
    float data[8];
    om_tensor tensor;
    om_extent extent;
    check_error(om_tensor_init(&tensor, data, OM_FLOAT32, 33, (int64_t[33]){0}, NULL),
                OM_ERROR_SHAPE, "rank 33");
    check_error(om_tensor_init(&tensor, data, OM_FLOAT32, 2, (int64_t[]){2, -1}, NULL),
                OM_ERROR_SHAPE, "axis 1");
    check_error(om_tensor_init(&tensor, data, OM_DTYPE_COUNT, 0, NULL, NULL), OM_ERROR_DTYPE,
                "unknown dtype");
    check_error(om_tensor_init(&tensor, data, OM_INT8, 2, (int64_t[]){1LL << 32, 1LL << 32}, NULL),
                OM_ERROR_SHAPE, "addressed");
    check_error(om_tensor_init(&tensor, data, OM_INT8, 1, (int64_t[]){3}, (int64_t[]){INT64_MIN}),
                OM_ERROR_SHAPE, "addressed");

    check_ok(om_tensor_init(&tensor, NULL, OM_FLOAT32, 1, (int64_t[]){2}, NULL));
    check_error(om_check_input(&tensor, "x", &extent), OM_ERROR_ARGUMENT, "null");
    tensor.data = (char *)data + 1;
    check_error(om_check_input(&tensor, "x", &extent), OM_ERROR_ARGUMENT, "aligned");
    tensor.device.kind = OM_DEVICE_CUDA + 1;
    check_error(om_check_input(&tensor, "x", &extent), OM_ERROR_DEVICE, "unknown kind");

    check_ok(om_tensor_init(&tensor, data, OM_FLOAT32, 2, (int64_t[]){2, 3}, (int64_t[]){2, 1}));
    check_error(om_check_output(&tensor, "out", &extent), OM_ERROR_OVERLAP, "overlap itself");
}

static void extent_trial(check_rng *rng) {
    const int rank = (int)check_between(rng, 0, 5);
    int64_t shape[OM_MAX_RANK];
    check_shape(rng, rank, 500, shape);
    check_tensor tensor = check_tensor_new(rng, OM_INT32, rank, shape, CHECK_OUTPUT);
    om_extent extent;
    check_ok(om_check_output(&tensor.view, "out", &extent));
    uintptr_t low = UINTPTR_MAX, high = 0;
    for (int64_t position = 0; position < extent.elements; position++) {
        const uintptr_t address = (uintptr_t)check_element(&tensor.view, position);
        low = address < low ? address : low;
        high = address + 4 > high ? address + 4 : high;
    }
    assert_int_equal(extent.low, low);
    assert_int_equal(extent.high, high);
    check_tensor_free(&tensor);
}

static void extents_span_exactly_the_elements(void **state) {
    (void)state;
    check_trials(100, extent_trial);
}

enum { ITEMS = 1000 };

static void visit(void *context, int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; item++)
        atomic_fetch_add((atomic_int *)context + item, 1);
}

static void visit_nested(void *context, int64_t begin, int64_t end) {
    om_parallel_for(end - begin, 1, visit, (atomic_int *)context + begin);
}

static bool visits_each_item_once(om_range_fn *body, int64_t count, int64_t grain) {
    atomic_int visits[ITEMS] = {0};
    om_parallel_for(count, grain, body, visits);
    for (int item = 0; item < ITEMS; item++)
        if (visits[item] != (item < count))
            return false;
    return true;
}

static void coverage_trial(check_rng *rng) {
    const int64_t count = check_between(rng, 0, ITEMS), grain = check_between(rng, 0, 40);
    assert_true(visits_each_item_once(visit, count, grain));
    assert_true(visits_each_item_once(visit_nested, count, grain));
}

static void parallel_for_covers_each_item_once(void **state) {
    (void)state;
    check_trials(30, coverage_trial);
}

static void *call_repeatedly(void *failures) {
    for (int call = 0; call < 50; call++)
        *(atomic_int *)failures += !visits_each_item_once(visit, ITEMS, 1);
    return NULL;
}

static void parallel_for_serves_concurrent_callers(void **state) {
    (void)state;
    check_ok(om_set_num_threads(2));
    atomic_int failures = 0;
    pthread_t callers[3];
    for (int k = 0; k < 3; k++)
        pthread_create(&callers[k], NULL, call_repeatedly, &failures);
    for (int k = 0; k < 3; k++)
        pthread_join(callers[k], NULL);
    assert_int_equal(failures, 0);
}

static void the_widest_instruction_set_is_chosen(void **state) {
    (void)state;
    om_isa chosen;
    check_ok(om_get_isa(&chosen));
    for (om_isa wider = chosen + 1; wider < OM_ISA_COUNT && !getenv("OPMARK_ISA"); wider++)
        assert_false(om_isa_supported(wider));
#if defined(__aarch64__)
    assert_true(om_isa_supported(OM_ISA_NEON));
#endif
}

static void bad_settings_are_refused(void **state) {
    (void)state;
    check_error(om_set_num_threads(0), OM_ERROR_ARGUMENT, "thread count is 0");
    check_error(om_set_isa(OM_ISA_COUNT), OM_ERROR_DEVICE, "cannot run");
}

static void count_range(void *ranges, int64_t begin, int64_t end) {
    (void)begin, (void)end;
    ++*(atomic_int *)ranges;
}

/* A thread works on one range at a time, so the ranges bound the threads. */
static int ranges_of_a_long_loop(void) {
    atomic_int ranges = 0;
    om_parallel_for(ITEMS, 1, count_range, &ranges);
    return ranges;
}

static void thread_limits_nest(void **state) {
    (void)state;
    check_ok(om_set_num_threads(4));
    const int outer = om_limit_threads(2);
    assert_int_equal(ranges_of_a_long_loop(), 2);
    assert_true(visits_each_item_once(visit, ITEMS, 1));
    const int limits[] = {0, 3, 1}, expected[] = {2, 2, 1};
    for (int k = 0; k < 3; k++) {
        const int inner = om_limit_threads(limits[k]);
        assert_int_equal(om_call_threads(), expected[k]);
        assert_int_equal(ranges_of_a_long_loop(), expected[k]);
        om_restore_thread_limit(inner);
    }
    om_restore_thread_limit(outer);
    assert_int_equal(om_call_threads(), 4);
    assert_true(ranges_of_a_long_loop() > 4);
}

static void scratch_is_reused_in_the_order_of_asking(void **state) {
    (void)state;
    om_scratch first[2];
    for (int call = 0; call < 2; call++) {
        const om_scratch outer = om_scratch_take(100000), inner = om_scratch_take(30000);
        assert_true(outer.bytes >= 100000 && inner.bytes >= 30000);
        assert_int_equal(((uintptr_t)outer.memory | (uintptr_t)inner.memory) % OM_CACHE_LINE, 0);
        if (call == 0)
            first[0] = outer, first[1] = inner;
        assert_ptr_equal(outer.memory, first[0].memory);
        assert_ptr_equal(inner.memory, first[1].memory);
        om_scratch_give(inner);
        om_scratch_give(outer);
    }
    om_scratch_clear();
}

static void an_arena_refuses_sizes_that_overflow(void **state) {
    (void)state;
    om_arena arena = {0};
    assert_non_null(om_arena_alloc(&arena, 3, 8));
    assert_null(om_arena_alloc(&arena, INT64_C(1) << 61, 8));
    assert_int_equal(arena.bytes, 24);
    om_arena_free(&arena);
}

static void a_forced_method_must_be_a_whole_part_of_the_name(void **state) {
    (void)state;
    om_method_name name = {0};
    om_method_append(&name, "near");
    om_method_append(&name, "a-part-that-is-much-too-long-to-fit-into-the-room-that-there-is");
    om_method_append(&name, "tiled");
    om_force_method("tiled");
    check_ok(om_use_method_copy(&name));
    name = (om_method_name){0};
    assert_string_equal(om_last_method(), "near+tiled");
    om_force_method("tile");
    check_error(om_use_method("near+tiled"), OM_ERROR_ARGUMENT, "OPMARK_METHOD is 'tile'");
    om_force_method(NULL);
    check_ok(om_use_method("near"));
}

static void assertions_act_only_where_they_are_built_in(void **state) {
    (void)state;
    const pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        close(STDERR_FILENO);
        int evaluated = 0;
        OM_ASSERT(evaluated++ > 0);
        _exit(evaluated);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
#if defined(OM_ASSERTS)
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
#else
    assert_int_equal(status, 0);
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_widest_instruction_set_is_chosen), /* before any other sets one */
        cmocka_unit_test(bad_tensors_are_refused),
        cmocka_unit_test(extents_span_exactly_the_elements),
        cmocka_unit_test(parallel_for_covers_each_item_once),
        cmocka_unit_test(parallel_for_serves_concurrent_callers),
        cmocka_unit_test(bad_settings_are_refused),
        cmocka_unit_test(thread_limits_nest),
        cmocka_unit_test(scratch_is_reused_in_the_order_of_asking),
        cmocka_unit_test(an_arena_refuses_sizes_that_overflow),
        cmocka_unit_test(a_forced_method_must_be_a_whole_part_of_the_name),
        cmocka_unit_test(assertions_act_only_where_they_are_built_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
