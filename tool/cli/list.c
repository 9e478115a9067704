#include <stdlib.h>
#include <string.h>

#include "base/printable.h"
#include "cli/commands.h"
#include "sources/suite/suite.h"
#include "sources/trace/trace.h"

static bool list_suites(fault *why) {
    bool ok = true;
    for (const embedded_file *suite = embedded_suites; ok && suite->name; suite++) {
        case_list cases = {.by_id = json_object(), .fuzz = FUZZ_DEFAULTS};
        char *description = suite_description(suite);
        const bool is_counted = !suite_needs_pytorch(suite);
        ok = !is_counted || suite_add_argument(&cases, suite->name, why);
        printf("%-16s %4s cases  %s\n", suite->name,
               is_counted ? text_short("%zu", json_object_size(cases.by_id)).text : "-",
               description);
        free(description);
        case_list_free(&cases);
    }
    return ok;
}

/* The id, or with --list-as the case's name, or its operator if that has not been printed yet. */
static void put_case(const char *id, const json_t *entry, const char *as, json_t *printed) {
    char *op = must(strndup(id, strcspn(id, "/")));
    const char *name = json_text(entry, "name");
    if (!as || strcmp(as, "operators") != 0)
        printable_line(stdout, "%s", as && *name ? name : id);
    else if (!json_object_get(printed, op))
        printable_line(stdout, "%s", op);
    json_object_set_new(printed, op, json_true());
    free(op);
}

static bool list_cases(const options *given, fault *why) {
    case_list cases;
    const bool ok = select_cases(&cases, given, why) && shard_apply(given->part, &cases, why);
    json_t *printed = json_object();
    for (void *at = json_object_iter(cases.by_id); ok && at;
         at = json_object_iter_next(cases.by_id, at))
        put_case(json_object_iter_key(at), json_object_iter_value(at), given->list_as, printed);
    json_decref(printed);
    fflush(stdout);
    for (size_t k = 0; ok && k < json_array_size(cases.traces); k++) {
        char *words = trace_coverage(json_array_get(cases.traces, k));
        notify("%s", words);
        free(words);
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
