/* Runs a family's trials with each of its methods forced in turn. */
#ifndef TESTS_FORCED_METHODS_H
#define TESTS_FORCED_METHODS_H

#include <math.h>
#include <string.h>

#include "checker.h"
#include "core/method.h"

static const char *forced_name;
static int forced_calls;

/* check_ok for an operator's status. Returns false if the call could not use the forced method, and
 * so has written nothing. */
static inline bool check_ran(om_status status) {
    if (forced_name && status == OM_ERROR_ARGUMENT && strstr(om_last_error(), "OPMARK_METHOD"))
        return false;
    check_ok(status);
    if (forced_name && !strstr(om_last_method(), forced_name))
        check_fail("%s was forced, but the method is %s", forced_name, om_last_method());
    forced_calls++;
    return true;
}

/* `trial` must pass its operator's status to check_ran. At least `share` of the trials, less
 * three standard deviations, must have been able to use the method. */
static inline void check_forced(const char *name, double share, int count,
                                void (*trial)(check_rng *rng)) {
    forced_name = name;
    forced_calls = 0;
    om_force_method(name);
    check_trials(count, trial);
    om_force_method(NULL);
    forced_name = NULL;
    const double expected = share * count * check_scale();
    if (forced_calls < expected - 3 * sqrt(expected * (1 - share)))
        check_fail("only %d calls could use the method %s", forced_calls, name);
}

/* A cmocka teardown, so that a failure does not leave a method forced. */
static inline int stop_forcing(void **state) {
    (void)state;
    om_force_method(NULL);
    forced_name = NULL;
    return 0;
}

#endif
