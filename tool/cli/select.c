/* Turns the arguments into the cases of a run. */
#include <stdlib.h>
#include <string.h>

#include "cli/benchmark_files.h"
#include "cli/commands.h"
#include "ops/python/aten.h"
#include "ops/python/bridge.h"
#include "sources/suite/suite.h"
#include "sources/trace/trace.h"

/* Refuses traces only if none of them has a call that opmark can replay. */
static bool check_covered(const case_list *cases, fault *why) {
    for (size_t k = 0; k < json_array_size(cases->traces); k++)
        if (json_number(json_array_get(cases->traces, k), "covered_ns") > 0)
            return true;
    if (!cases->traces || json_object_size(cases->by_id) > 0)
        return true;
    char *shares = trace_coverage(json_array_get(cases->traces, 0));
    fault_set(why, "there is no call that opmark can replay in %s", shares);
    free(shares);
    return false;
}

static bool is_case_of(const char *id, const json_t *declared) {
    const char *name = json_text(declared, "name");
    return strncmp(id, name, strlen(name)) == 0 && (id[strlen(name)] == '/' || !id[strlen(name)]);
}

/* If the user's code fails on one case, that case is skipped. Failing on all of them is bad input.
 */
static bool check_some_case_works(const case_list *cases, const json_t *declared, fault *why) {
    bool all_lost = false;
    const char *id;
    const json_t *item;
    json_object_foreach (cases->by_id, id, item) {
        if (!is_case_of(id, declared))
            continue;
        bench_case c;
        const bool lost = case_parse(&c, id, why) && c.lost;
        if (lost)
            fault_set(why, "%s: %s", id, c.lost);
        case_free(&c);
        if (!lost)
            return true;
        all_lost = true;
    }
    return !all_lost;
}

/* Adds the operator file's own cases, unless other arguments named cases of its operator. */
static bool add_custom_cases(case_list *cases, const char *path, const json_t *declared,
                             fault *why) {
    bool named = false;
    const char *id;
    json_t *item;
    size_t index;
    json_object_foreach (cases->by_id, id, item)
        named |= is_case_of(id, declared);
    json_array_foreach (json_object_get(declared, "cases"), index, item)
        if (!named && !suite_add_argument(cases, json_string_value(item), why))
            return REFUSE(why, "%s: CASES: %s", path, why->text);
    json_object_foreach (cases->by_id, id, item)
        if (is_case_of(id, declared))
            json_object_set_new(item, "operator_file", text_to_json(path));
    return check_some_case_works(cases, declared, why);
}

static void offer_implementations(json_t *offered, const char *path, const json_t *declared) {
    size_t index;
    const json_t *name;
    json_array_foreach (json_object_get(declared, "implementations"), index, name) {
        char *backend = text_format("%s:%s", path, json_string_value(name));
        json_array_append_new(offered, json_string_nocheck(backend));
        free(backend);
    }
}

static const char *argument_at(const options *given, size_t index) {
    return json_string_value(json_array_get(given->arguments, index));
}

/* Operators are defined first, so that any argument can use them. */
static bool add_arguments(case_list *cases, json_t **listed, const options *given, fault *why) {
    const size_t count = json_array_size(given->arguments);
    const json_t **declared = zeroed(count, sizeof *declared);
    bool ok = count > 0 || suite_add_argument(cases, "quick", why);
    for (size_t k = 0; ok && k < count; k++) {
        const char *path = argument_at(given, k);
        if (text_ends_with(path, ".py") && !is_benchmark_file(path))
            ok = (declared[k] = custom_operator_load(path, given->with.verbose, why));
    }
    ok = ok && benchmark_files_load(listed, given, why);
    for (size_t k = 0; ok && k < count; k++)
        if (!text_ends_with(argument_at(given, k), ".py"))
            ok = suite_add_argument(cases, argument_at(given, k), why);
    for (size_t k = 0; ok && k < count; k++) {
        if (declared[k]) {
            ok = add_custom_cases(cases, argument_at(given, k), declared[k], why);
            offer_implementations(given->implementations, argument_at(given, k), declared[k]);
        }
    }
    free(declared);
    return ok && benchmark_files_add(cases, *listed, given, why);
}

static bool check_dtypes(const case_list *cases, fault *why) {
    if (cases->dtype_unset && cases->dtype_unset >= json_object_size(cases->by_id))
        return REFUSE(why, "no operator of these cases takes the dtype that --dtype asks for");
    if (cases->dtype_unset)
        notify(cases->dtype_unset == 1
                   ? "%zu case keeps its dtype: its operator lacks that of --dtype"
                   : "%zu cases keep their dtype: their operators lack that of --dtype",
               cases->dtype_unset);
    return true;
}

bool select_cases(case_list *cases, const options *given, fault *why) {
    *cases = (case_list){json_object(), given->dtypes, given->int64_tensors, given->fuzz};
    cases->fuzz.seed = given->with.seed;
    aten_enable(given->backends, given->with.verbose);
    json_t *listed = NULL; /* the cases of the benchmark files */
    const bool ok = add_arguments(cases, &listed, given, why) && check_dtypes(cases, why) &&
                    check_covered(cases, why) && filter_apply(&given->wanted, cases, why) &&
                    benchmark_files_check(cases, listed, given, why);
    json_decref(listed);
    return ok;
}
