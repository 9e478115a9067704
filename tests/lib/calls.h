/* Calls that together use every operator and its main paths, each large enough for threads. They
 * serve the tests of what all families must survive: concurrency, forks and lack of memory. */
#ifndef TESTS_CALLS_H
#define TESTS_CALLS_H

#include "checker.h"

/* Where one thread's calls put their outputs. */
typedef struct check_outputs {
    char *memory;
    size_t used;
} check_outputs;

check_outputs check_outputs_new(void);
void check_outputs_free(check_outputs *outputs);

/* For cmocka_run_group_tests. Makes the inputs, some shared plans, and each result on one thread.
 */
int check_calls_setup(void **state);
int check_calls_teardown(void **state);

int check_call_count(void);
const char *check_call_name(int call);
/* The call with this name. Fails the test if there is none. */
int check_call_named(const char *name);

/* Any thread may use these. */
om_status check_call_run(int call, check_outputs *outputs);
bool check_call_is_right(int call, const check_outputs *outputs);

static inline bool check_call_works(int call, check_outputs *outputs) {
    return check_call_run(call, outputs) == OM_OK && check_call_is_right(call, outputs);
}

#endif
