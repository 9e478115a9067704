/* Each allocation of each call fails in turn. The linker hands the library's allocations to the
 * __wrap_ functions here. */
#include "calls.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/plan_cache.h"
#include "core/scratch.h"

/* Requests from `first_refused` up to `end_refused` fail. */
static atomic_long requests, first_refused, end_refused, live_blocks;

static bool grants(void) {
    const long number = requests++;
    return number < first_refused || number >= end_refused;
}

static void *counted(void *block) {
    live_blocks += block != NULL;
    return block;
}

#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name
WRAP(malloc);
WRAP(calloc);
WRAP(aligned_alloc);
WRAP(posix_memalign);
WRAP(free);
WRAP(pthread_setspecific);

void *__wrap_malloc(size_t bytes) {
    return grants() ? counted(__real_malloc(bytes)) : NULL;
}

void *__wrap_calloc(size_t count, size_t size) {
    return grants() ? counted(__real_calloc(count, size)) : NULL;
}

void *__wrap_aligned_alloc(size_t alignment, size_t bytes) {
    return grants() ? counted(__real_aligned_alloc(alignment, bytes)) : NULL;
}

int __wrap_posix_memalign(void **block, size_t alignment, size_t bytes) {
    const int error = grants() ? __real_posix_memalign(block, alignment, bytes) : ENOMEM;
    live_blocks += !error;
    return error;
}

void __wrap_free(void *block) {
    live_blocks -= block != NULL;
    __real_free(block);
}

int __wrap_pthread_setspecific(pthread_key_t key, const void *value) {
    return grants() ? __real_pthread_setspecific(key, value) : ENOMEM;
}

typedef struct attempt {
    int call;
    long first_refused, refusals;
    check_outputs outputs;
    bool was_refused, failed;
    const char *fault;
} attempt;

/* On a thread of its own, which starts without cached plans and must free them when it ends. */
static void *make_attempt(void *argument) {
    attempt *self = argument;
    requests = 0;
    first_refused = self->first_refused;
    end_refused = self->first_refused + self->refusals;
    const om_status status = check_call_run(self->call, &self->outputs);
    end_refused = 0;
    self->was_refused = requests > self->first_refused;
    self->failed = status != OM_OK;
    if (!self->failed && !check_call_is_right(self->call, &self->outputs))
        self->fault = "succeeds with a wrong result";
    else if (self->failed && (!self->was_refused || status != OM_ERROR_MEMORY))
        self->fault = "gives the wrong status";
    else if (self->failed && !strstr(om_last_error(), "memory"))
        self->fault = "does not say that memory is lacking";
    else if (self->failed && self->refusals == 1 && !check_call_works(self->call, &self->outputs))
        self->fault = "stays broken when there is memory again";
    return NULL;
}

static void free_what_is_kept(void) {
    om_plan_cache_clear(NULL);
    om_scratch_clear();
}

static void run_attempt(attempt *self) {
    free_what_is_kept();
    const long before = live_blocks;
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, make_attempt, self), 0);
    pthread_join(thread, NULL);
    free_what_is_kept();
    if (self->fault || live_blocks != before)
        check_fail("%s %s, if allocation %ld fails", check_call_name(self->call),
                   self->fault ? self->fault : "leaks", self->first_refused);
}

static void refuse_in_turn(int threads, long refusals) {
    attempt next = {.refusals = refusals, .outputs = check_outputs_new()};
    int failures = 0;
    check_ok(om_set_num_threads(threads));
    for (next.call = 0; next.call < check_call_count(); next.call++) {
        next.first_refused = 0;
        do {
            run_attempt(&next);
            failures += next.failed;
            next.first_refused++;
        } while (next.was_refused);
    }
    print_message("%d calls failed for lack of memory\n", failures);
    assert_true(failures > check_call_count());
    check_outputs_free(&next.outputs);
}

static void one_allocation_fails(void **state) {
    (void)state;
    refuse_in_turn(1, 1);
}

static void memory_runs_out_on_two_threads(void **state) {
    (void)state;
    refuse_in_turn(2, INT32_MAX);
}

static void calls_work_when_no_thread_can_start(void **state) {
    (void)state;
    check_outputs outputs = check_outputs_new();
    pthread_attr_t usual, vast;
    pthread_getattr_default_np(&usual);
    pthread_attr_init(&vast);
    pthread_attr_setstacksize(&vast, (size_t)1 << 60);
    assert_int_equal(pthread_setattr_default_np(&vast), 0);
    check_ok(om_set_num_threads(5));
    alarm(60);
    int wrong = 0;
    for (int call = 0; call < check_call_count(); call++)
        wrong += !check_call_works(call, &outputs);
    alarm(0);
    pthread_setattr_default_np(&usual);
    pthread_attr_destroy(&usual);
    pthread_attr_destroy(&vast);
    check_outputs_free(&outputs);
    assert_int_equal(wrong, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_allocation_fails),
        cmocka_unit_test(memory_runs_out_on_two_threads),
        cmocka_unit_test(calls_work_when_no_thread_can_start),
    };
    return cmocka_run_group_tests(tests, check_calls_setup, check_calls_teardown);
}
