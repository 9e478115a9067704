#include <stdlib.h>

#include "cli/commands.h"
#include "suite/suite.h"
#include "trace/trace.h"

/* One trace among several may well have no case. */
static bool check_covered(const case_list *cases, fault *why) {
    for (size_t k = 0; k < json_array_size(cases->traces); k++)
        if (json_number(json_array_get(cases->traces, k), "covered_ns") > 0)
            return true;
    if (!cases->traces || json_object_size(cases->by_id) > 0)
        return true;
    char *coverage = trace_coverage(json_array_get(cases->traces, 0));
    fault_set(why, "there is no call that opmark can replay in %s", coverage);
    free(coverage);
    return false;
}

bool select_cases(case_list *cases, const options *given, fault *why) {
    *cases = (case_list){json_object(), given->dtypes, given->int64_tensors, given->fuzz};
    cases->fuzz.seed = given->with.seed;
    if (json_array_size(given->arguments) == 0 && !suite_add_argument(cases, "quick", why))
        return false;
    for (size_t k = 0; k < json_array_size(given->arguments); k++)
        if (!suite_add_argument(cases, json_string_value(json_array_get(given->arguments, k)), why))
            return false;
    if (cases->dtype_unset && cases->dtype_unset >= json_object_size(cases->by_id))
        return REFUSE(why, "no operator of these cases takes the dtype that --dtype asks for");
    if (cases->dtype_unset)
        notify("%zu cases keep their dtype: their operators lack that of --dtype",
               cases->dtype_unset);
    return check_covered(cases, why) && filter_apply(&given->wanted, cases, why);
}

static bool list_suites(fault *why) {
    bool ok = true;
    for (const embedded_file *suite = embedded_suites; ok && suite->name; suite++) {
        case_list cases = {.by_id = json_object(), .fuzz = FUZZ_DEFAULTS};
        char *description = suite_description(suite);
        ok = suite_add_argument(&cases, suite->name, why);
        printf("%-16s %4zu cases  %s\n", suite->name, json_object_size(cases.by_id), description);
        free(description);
        case_list_free(&cases);
    }
    return ok;
}

static bool list_cases(const options *given, fault *why) {
    case_list cases;
    const bool ok = select_cases(&cases, given, why);
    for (void *at = json_object_iter(cases.by_id); ok && at;
         at = json_object_iter_next(cases.by_id, at))
        puts(json_object_iter_key(at));
    fflush(stdout);
    for (size_t k = 0; ok && k < json_array_size(cases.traces); k++) {
        char *coverage = trace_coverage(json_array_get(cases.traces, k));
        notify("%s", coverage);
        free(coverage);
    }
    case_list_free(&cases);
    return ok;
}

int command_list(const options *given, fault *why) {
    const bool has_flags = json_array_size(given->command) > 2;
    if (json_array_size(given->arguments) > 0)
        return list_cases(given, why) ? EXIT_FINE : EXIT_BAD_INPUT;
    if (has_flags)
        fault_set(why, "name the suite to select from, as in `opmark list all --tag small`");
    return !has_flags && list_suites(why) ? EXIT_FINE : EXIT_BAD_INPUT;
}
