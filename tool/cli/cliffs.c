#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/printable.h"
#include "cli/catalogue.h"
#include "cli/commands.h"
#include "cliffs/search.h"
#include "ops/python/aten.h"
#include "process/interrupt.h"
#include "results/results.h"
#include "sources/suite/suite.h"

/* The name of a PyTorch operator stands for an example of the first overload that has one. */
static bool add_aten_example(case_list *cases, const op_def *named, fault *why) {
    const op_def *const alone[] = {named, NULL};
    for (const op_def *const *op = named->overloads ? named->overloads : alone; *op; op++) {
        json_t *examples = catalogue_aten_examples(*op);
        const char *id = json_string_value(json_array_get(examples, 0));
        const bool added = id && suite_add_argument(cases, id, why);
        json_decref(examples);
        if (added)
            return true;
    }
    return REFUSE(why, "there is no example of %s to start from; name a case of it", named->name);
}

/* The cases to start from. An operator's name stands for its cases in all the built-in suites. */
static bool gather_cases(case_list *cases, const op_def **op, const options *given, fault *why) {
    const char *argument = json_string_value(json_array_get(given->arguments, 0));
    *cases = (case_list){0};
    /* An operator file may be followed by cases of its operator. */
    if (!argument || (json_array_size(given->arguments) > 1 && !text_ends_with(argument, ".py")))
        return REFUSE(why, "name one operator, as in `opmark cliffs cumsum -b torch`");
    if (text_starts_with(argument, "aten.") && !strchr(argument, '/') && access(argument, F_OK)) {
        aten_enable(given->backends, given->with.verbose);
        *cases = (case_list){json_object(), .fuzz = FUZZ_DEFAULTS};
        const op_def *named = op_find(argument, why);
        return named && add_aten_example(cases, named, why);
    }
    if (strpbrk(argument, "/.")) {
        options unfiltered = *given;
        unfiltered.dtypes = NULL;
        return select_cases(cases, &unfiltered, why);
    }
    *cases = (case_list){json_object(), .fuzz = FUZZ_DEFAULTS};
    bool ok = (*op = op_find(argument, why));
    for (const embedded_file *suite = embedded_suites; ok && suite->name; suite++)
        if (strcmp(suite->name, EVERY_OPERATOR_SUITE) != 0 && /* its cases are edge cases */
            !suite_needs_pytorch(suite))
            ok = suite_add_argument(cases, suite->name, why);
    return ok;
}

static bool gather_templates(json_t *templates, const op_def **op, const options *given,
                             fault *why) {
    case_list cases;
    bool ok = gather_cases(&cases, op, given, why);
    for (void *at = json_object_iter(cases.by_id); ok && at;
         at = json_object_iter_next(cases.by_id, at)) {
        bench_case c;
        ok = case_parse(&c, json_object_iter_key(at), why);
        *op = *op ? *op : c.op;
        if (ok && c.op != *op && json_array_size(given->arguments) > 1)
            ok = REFUSE(why, "name one operator, not both %s and %s", (*op)->name, c.op->name);
        if (ok && (c.op->params == (*op)->params ||
                   (c.op->backward && strcmp(c.op->backward, (*op)->name) == 0)))
            json_array_append(templates, c.params);
        case_free(&c);
    }
    case_list_free(&cases);
    if (!ok || !*op) {
        fault_set(why, "%s", ok ? "there is no case to start from" : why->text);
        return false;
    }
    return json_array_size(templates) > 0 ||
           REFUSE(why, "no suite has a case of %s to start from; name one", (*op)->name);
}

static void print_finding(const json_t *finding) {
    const short_text factor = text_of_figure(json_number(finding, "factor"));
    char *line = text_format("%s: %s", json_text(finding, "backend"), json_text(finding, "kind"));
    putchar('\n');
    if (*json_text(finding, "change"))
        printable_line(stdout, "%s, %s× as slow for its size as with another %s", line, factor.text,
                       json_text(finding, "change"));
    else if (json_object_get(finding, "factor"))
        printable_line(stdout, "%s, at %s of the limit, %s× further than usual", line,
                       text_of_share(json_number(finding, "limit_share")).text, factor.text);
    else
        printable_line(stdout, "%s%s: %s", line,
                       json_flag(finding, "confirmed") ? "" : ", seen once",
                       json_text(finding, "reason"));
    free(line);
    const bool timed = json_object_get(finding, "median_ns");
    printable_line(stdout, "  %s  %s", json_text(finding, "case"),
                   timed ? text_of_time(json_number(finding, "median_ns")).text : "");
    if (*json_text(finding, "neighbour"))
        printable_line(stdout, "  %s  %s", json_text(finding, "neighbour"),
                       text_of_time(json_number(finding, "neighbour_ns")).text);
}

static int show(const json_t *found, const options *given, bool as_json) {
    const json_t *findings = json_object_get(found, "findings"), *finding;
    bool faults = false;
    size_t index;
    if (as_json)
        printable_json(found, JSON_INDENT(1) | RESULTS_JSON_FLAGS, "", stdout);
    else
        printf("%zu found in %.0f cases.", json_array_size(findings), json_number(found, "cases"));
    putchar('\n');
    json_array_foreach (findings, index, finding) {
        faults |= !json_object_get(finding, "factor");
        if (!as_json)
            print_finding(finding);
    }
    if (!as_json && json_array_size(findings))
        puts("\nTo reproduce a finding, use `opmark run CASE... -b BACKEND`.");
    return given->strict && faults ? EXIT_FAILED_CELLS : EXIT_FINE;
}

static bool check_backends(const worker_set *all, const op_def *op, fault *why) {
    void *missing = json_object_iter(all->missing);
    if (missing)
        return REFUSE(why, "%s: %s", json_object_iter_key(missing),
                      json_string_value(json_object_iter_value(missing)));
    for (const worker_process *who = all->workers; who < all->workers + all->count; who++)
        if (!worker_has_op(who, op->name))
            return REFUSE(why, "%s has no %s", who->spec.label, op->name);
    return true;
}

int command_cliffs(const options *given, fault *why) {
    static worker_set all;
    json_t *templates = json_array(), *found = NULL;
    cliff_search search = {NULL,        templates,   given->dtypes, given->budget_s,
                           given->with, given->quiet};
    const bool as_json = given->format && text_same_name(given->format, "json");
    const json_int_t threads = json_integer_value(json_array_get(given->threads, 0));
    bool ok =
        (as_json || !given->format || text_same_name(given->format, "table") ||
         REFUSE(why, "cliffs has the formats table and json")) &&
        (json_array_size(given->threads) <= 1 || REFUSE(why, "cliffs takes one thread count")) &&
        gather_templates(templates, &search.op, given, why);
    if (ok && !json_array_size(given->backends) && !json_array_size(given->implementations))
        json_array_append_new(given->backends,
                              json_string(search.op->generic ? "torch" : "opmark"));
    interrupt_watch();
    ok = ok && worker_set_parse(&all, chosen_backends(given), given->with.on_gpu, why) &&
         worker_set_start(&all, threads ? (int)threads : 1, &given->with, why) &&
         check_backends(&all, search.op, why);
    if (ok)
        found = cliffs_search(&search, &all, why);
    ok = ok && (json_number(found, "cases") > 0 || interrupted());
    if (ok && json_number(found, "judged") == 0 && !interrupted())
        ok = REFUSE(why, "no backend could run any of the %.0f cases; `opmark run` on one says why",
                    json_number(found, "cases"));
    const int status = ok ? show(found, given, as_json) : EXIT_BAD_INPUT;
    worker_set_free(&all);
    json_decref(found);
    json_decref(templates);
    return interrupted() ? EXIT_SIGNAL_BASE + interrupted() : status;
}
