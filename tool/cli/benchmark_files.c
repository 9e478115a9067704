#include "cli/benchmark_files.h"

#include <fnmatch.h>
#include <math.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/checksum.h"
#include "base/system.h"
#include "core/cgroup.h"
#include "ops/python/aten.h"
#include "ops/python/declaration.h"
#include "process/machine.h"
#include "results/case_id.h"

static const char LABEL[] = "the reference";
/* A check runs the reference up to 50 times in float64, and a run has several checks. */
static const double MOST_REFERENCE_CALL_S = 10;

static bool has_line_like(const char *path, const char *pattern) {
    regex_t compiled;
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB);
    char *line = NULL;
    size_t room = 0;
    bool found = false;
    while (!found && getline(&line, &room, file) > 0)
        found = regexec(&compiled, line, 0, NULL, 0) == 0;
    free(line);
    regfree(&compiled);
    fclose(file);
    return found;
}

static bool is_op_bench_file(const char *path) {
    return has_line_like(path, "^[^#]*\\b(import\\b[^#]*|from\\s+)\\boperator_benchmark\\b");
}

bool is_benchmark_file(const char *path) {
    return text_ends_with(path, ".py") &&
           !has_line_like(path, "^\\W*(PARAMETERS|CASES|FUNCTION_PICKLE)\\s*[:=]") &&
           (is_op_bench_file(path) ||
            has_line_like(path, "^[^#]*\\b(get_(init_)?inputs|class\\s+Model(New)?)\\b"));
}

static int most_threads(const options *given) {
    json_int_t most = 1;
    for (size_t k = 0; k < json_array_size(given->threads); k++)
        if (json_integer_value(json_array_get(given->threads, k)) > most)
            most = json_integer_value(json_array_get(given->threads, k));
    return (int)most;
}

/* Takes over `files`. */
static json_t *definition_of(json_t *files, const options *given) {
    const settings *with = &given->with;
    json_t *taken = json_array(), *assignments = json_array();
    for (int k = 0; op_at(k); k++)
        json_array_append_new(taken, json_string(op_at(k)->name));
    for (size_t k = 0; k < json_array_size(given->assignments); k++)
        json_array_append_new(
            assignments, text_to_json(json_string_value(json_array_get(given->assignments, k))));
    const double spare = fmin((double)system_available_memory(), (double)om_cgroup_memory(""));
    json_t *limits =
        json_pack("{sf sf si}", "memory", with->max_memory ? (double)with->max_memory : spare,
                  "seconds", fmax(with->timeout_s, MOST_REFERENCE_CALL_S), "backends",
                  (int)fmax((double)json_array_size(given->backends), 1));
    return json_pack("{so so so so sO sO sI si}", "files", files, "taken", taken, "assignments",
                     assignments, "limits", limits, "dtypes", given->dtypes, "tags",
                     given->wanted.tags, "seed", (json_int_t)with->seed, "threads",
                     most_threads(given));
}

static void register_operators(python_reference *reference, const json_t *operators,
                               json_t *definition) {
    size_t index;
    const json_t *each;
    json_array_foreach (operators, index, each) {
        const char *path = json_text(each, "file");
        op_def *op = operator_declared(reference, json_object_get(each, "declaration"));
        op->source = json_incref(definition);
        op->origin = json_pack("{ss so*}", "file", path, "checksum", checksum_of_file(path));
        op_register(op);
    }
}

static bool declare(json_t **listed, json_t *definition, const options *given, fault *why) {
    const settings *with = &given->with;
    const int threads = most_threads(given);
    python_reference *reference = reference_new("benchmark files", LABEL, with->verbose);
    reference->process.how = (launch){threads, machine_first_core(threads), with->verbose,
                                      with->on_gpu, with->gpu_index};
    json_t *reply = NULL;
    if (aten_start_process(reference, "module files and operator_benchmark files", why))
        reply =
            reference_ask(reference, DO_declare,
                          ENCODE(reference_request, .definition = json_incref(definition)), why);
    const json_t *found = match_reply_decode(reply).found;
    const bool ok = found && (!json_object_get(found, "refused") ||
                              REFUSE(why, "%s", json_text(found, "refused")));
    if (ok) {
        register_operators(reference, json_object_get(found, "operators"), definition);
        json_array_extend(*listed, json_object_get(found, "cases"));
    } else {
        reference_free(reference);
    }
    json_decref(reply);
    return ok;
}

bool benchmark_files_load(json_t **listed, const options *given, fault *why) {
    json_t *files = json_array();
    for (size_t k = 0; k < json_array_size(given->arguments); k++) {
        const char *path = json_string_value(json_array_get(given->arguments, k));
        if (is_benchmark_file(path))
            json_array_append_new(files, json_pack("{so sb}", "path", text_to_json(path),
                                                   "is_module", !is_op_bench_file(path)));
    }
    *listed = json_array();
    json_t *definition = definition_of(files, given);
    const bool ok = json_array_size(files) > 0
                        ? declare(listed, definition, given, why)
                        : json_array_size(given->assignments) == 0 ||
                              REFUSE(why, "--set replaces a global of a module file, but no "
                                          "argument is one");
    if (json_array_size(files) > 0) /* the default backends would each export or compile it */
        json_array_append_new(given->implementations, json_string("torch"));
    json_decref(definition);
    return ok;
}

static char *operator_in(const char *id) {
    return must(strndup(id, strcspn(id, "/")));
}

/* Gives the cases that other arguments have named their file. Returns those files, as keys. */
static json_t *note_named_cases(case_list *cases, const json_t *listed) {
    json_t *files = json_object(), *file_of = json_object(), *entry;
    size_t index;
    const char *id;
    json_array_foreach (listed, index, entry) {
        char *op = operator_in(json_text(entry, "id"));
        json_object_set(file_of, op, json_object_get(entry, "file"));
        json_object_set(file_of, json_text(entry, "id"), json_object_get(entry, "file"));
        free(op);
    }
    json_object_foreach (cases->by_id, id, entry) {
        char *op = operator_in(id);
        json_t *file = json_object_get(file_of, json_object_get(file_of, id) ? id : op);
        if (file) {
            json_object_set(entry, "operator_file", file);
            json_object_set_new(files, json_string_value(file), json_true());
        }
        free(op);
    }
    json_decref(file_of);
    return files;
}

static bool is_wanted(const case_list *cases, const json_t *entry, const options *given) {
    bench_case c = {.params = case_id_parameters(json_text(entry, "id"))};
    const bool wanted =
        case_list_wants(cases, &c) && !(given->forward_only && json_flag(entry, "backward"));
    json_decref(c.params);
    return wanted;
}

/* The original's name for an operator covers both directions. --operator-range gives patterns. */
static bool expand_operators(json_t *wanted, const json_t *listed, fault *why) {
    const size_t count = json_array_size(wanted);
    for (size_t k = 0; k < count; k++) {
        const char *name = json_string_value(json_array_get(wanted, 0));
        bool found = false;
        size_t index;
        const json_t *entry;
        json_array_foreach (listed, index, entry) {
            const char *family = json_text(entry, "family");
            if (!*family || fnmatch(name, family, FNM_CASEFOLD) != 0)
                continue;
            found = true;
            json_append_text(wanted, operator_in(json_text(entry, "id")));
        }
        if (!found && *name == '[')
            return REFUSE(why, "no operator starts with a letter of --operator-range");
        if (!found)
            json_array_append(wanted, json_array_get(wanted, 0));
        json_array_remove(wanted, 0);
    }
    return true;
}

bool benchmark_files_add(case_list *cases, const json_t *listed, const options *given, fault *why) {
    json_t *named = note_named_cases(cases, listed), *entry;
    bool ok = expand_operators(given->wanted.operators, listed, why);
    size_t index;
    json_array_foreach (listed, index, entry) {
        const bench_case c = {.id = (char *)json_text(entry, "id")};
        if (!ok ||
            (json_object_get(named, json_text(entry, "file")) ? !json_object_get(cases->by_id, c.id)
                                                              : !is_wanted(cases, entry, given)))
            continue;
        ok = case_list_add(cases, &c, json_object_get(entry, "tags"),
                           json_string_value(json_object_get(entry, "name")), NULL, why);
        json_object_set(json_object_get(cases->by_id, c.id), "operator_file",
                        json_object_get(entry, "file"));
    }
    json_decref(named);
    return ok;
}

/* The file is run first, since a fault in it is the more useful news. */
static bool check_answer(const char *backend, const settings *with, fault *why) {
    worker_process who = {
        .how = {1, machine_first_core(1), with->verbose, with->on_gpu, with->gpu_index}};
    if (!backend_spec_parse(&who.spec, backend, why))
        return false;
    const bool ok = who.spec.kind != BACKEND_PLUGIN || !text_ends_with(who.spec.name, ".py") ||
                    has_line_like(who.spec.name, "ModelNew");
    if (!ok && worker_start(&who, with->timeout_s, why) == START_OK)
        fault_set(why, "%s has no class ModelNew, which an answer to a module file must define",
                  who.spec.name);
    else if (!ok)
        fault_set(why, "%s cannot start: %s", who.spec.label, why->text);
    worker_free(&who);
    return ok;
}

/* The kind of an id's operator, if it is from a benchmark file; or else "". */
static const char *kind_of(const char *id) {
    char *name = operator_in(id);
    const op_def *op = op_find(name, &(fault){0});
    free(name);
    return op && op->source && op->generic ? op->generic : "";
}

/* One that is too large for this machine is skipped, like any such case. */
static bool is_failure(const char *id, fault *why) {
    bench_case c;
    const bool failed = case_parse(&c, id, why) && c.lost && text_starts_with(c.lost, LABEL);
    if (failed)
        fault_set(why, "%s: %s", id, c.lost);
    case_free(&c);
    return failed;
}

bool benchmark_files_check(const case_list *cases, const json_t *listed, const options *given,
                           fault *why) {
    if (json_array_size(listed) == 0 || given->which == FOR_LIST)
        return true;
    bool all_modules = true, all_fail = true;
    size_t short_tests = 0, other_tests = 0;
    const char *id;
    const json_t *entry;
    json_object_foreach (cases->by_id, id, entry) {
        const char *kind = kind_of(id);
        const bool is_short = json_has_name(json_object_get(entry, "tags"), "short");
        all_modules &= strcmp(kind, "module") == 0;
        all_fail = all_fail && *kind && is_failure(id, why);
        short_tests += *kind && is_short;
        other_tests += strcmp(kind, "op_bench") == 0 && !is_short;
    }
    if (short_tests && other_tests && !given->quiet && !json_array_size(given->wanted.tags))
        notify("%zu of these %zu tests are tagged short; to run only those, as the original does "
               "by default, add --tag short",
               short_tests, short_tests + other_tests);
    bool ok = !all_fail;
    for (size_t k = 0; ok && all_modules && k < json_array_size(given->backends); k++)
        ok = check_answer(json_string_value(json_array_get(given->backends, k)), &given->with, why);
    return ok;
}
