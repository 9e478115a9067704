#include "cli/commands.h"
#include "cli/stored_comparison.h"
#include "compare/calibrate.h"
#include "compare/live.h"
#include "compare/stored.h"
#include "compare/write.h"
#include "process/interrupt.h"

static const char *text_at(const json_t *list, size_t index) {
    return json_string_value(json_array_get(list, index));
}

static bool read_selected(result_set *into, const options *given, size_t argument, fault *why) {
    const row_selection selection = chosen_rows(given);
    if (!read_results_file(into, text_at(given->arguments, argument), why))
        return false;
    selection_apply(&selection, into);
    return true;
}

static json_t *compare_files(const options *given, fault *why) {
    result_set old = {0}, new = {0};
    json_t *comparison = NULL;
    if (given->output)
        fault_set(why,
                  "-o stores what a live comparison measures; redirect stdout to keep this one");
    else if (read_selected(&old, given, 0, why) && read_selected(&new, given, 1, why))
        comparison =
            compare_stored(text_at(given->arguments, 0), &old, text_at(given->arguments, 1), &new,
                           given->calibrating.threshold, why);
    results_free(&old);
    results_free(&new);
    return comparison;
}

static const char USAGE[] = "compare needs two backends, as in -b BASE -b NEW, or else two results "
                            "files, or one that a comparison has stored";

static json_t *recall_comparison(const options *given, fault *why) {
    const row_selection selection = chosen_rows(given);
    result_set stored = {0};
    json_t *comparison = NULL;
    if (given->output)
        fault_set(why, "-o stores what a live comparison measures; `opmark report` takes it too");
    else if (!read_results_file(&stored, text_at(given->arguments, 0), why))
        fault_set(why, "%s (%s)", USAGE, why->text);
    else if (!(comparison = stored_comparison_take(&stored, &selection)))
        fault_set(why, "%s", USAGE);
    results_free(&stored);
    return comparison;
}

static json_t *compare_and_store(const options *given, const run_plan *plan, worker_set *sides,
                                 results_writer *results, fault *why) {
    json_t *header = run_header(plan, sides);
    json_array_remove(json_object_get(header, "backends"), SIDE_CONTROL);
    row_list rows = {0};
    json_t *comparison = compare_live(plan, sides, given->calibrating.threshold, &rows, why);
    json_object_set(header, RUN_COMPARISON, comparison);
    if (comparison &&
        !(results_append_run(results, header, why) && results_append_rows(results, &rows, why))) {
        json_decref(comparison);
        comparison = NULL;
    }
    row_list_free(&rows);
    json_decref(header);
    return comparison;
}

static json_t *compare_backends(const options *given, FILE **to, fault *why) {
    static worker_set sides;
    run_plan plan;
    results_writer results = {0};
    json_t *comparison = NULL;
    if (plan_run(&plan, given, why) &&
        (json_array_size(plan.turns) > 0 || REFUSE(why, "this shard has no cases")) &&
        live_sides(&sides, text_at(given->backends, 0), text_at(given->backends, 1), &plan, why) &&
        results_create(&results, given->output, given->overwrite, why))
        comparison = compare_and_store(given, &plan, &sides, &results, why);
    *to = stream_for_table(&results);
    if (!results_close(&results, comparison ? why : &(fault){0})) {
        json_decref(comparison);
        comparison = NULL;
    }
    worker_set_free(&sides);
    plan_free(&plan);
    return comparison;
}

/* A failure or a slowdown takes precedence over cases that could not be judged. A gate that has
 * compared nothing must not pass. */
static int exit_status(const json_t *comparison, bool strict, fault *why) {
    if (strict && comparison_some_case_has(comparison, "lost"))
        return EXIT_FAILED_CELLS;
    for (cell_status status = 0; status < STATUS_COUNT; status++)
        if (status_is_failure(status) && comparison_count(comparison, status_name(status)))
            return EXIT_FAILED_CELLS;
    if (comparison_has_slowdown(comparison))
        return EXIT_SLOWER;
    if (comparison_gap(comparison, strict))
        return EXIT_NOT_JUDGED;
    fault_set(why, "no case ran on both sides");
    return comparison_some_case_has(comparison, "ratio") ? EXIT_FINE : EXIT_BAD_INPUT;
}

/* The reason for exit status 4 goes both into the report and to stderr, as either may go unread. */
static int conclude(json_t *comparison, comparison_writer *write, FILE *to, bool strict,
                    fault *why) {
    const int status = exit_status(comparison, strict, why);
    const char *gap = comparison_gap(comparison, strict);
    const double unpaired = json_number(comparison, "unpaired");
    if (gap)
        json_array_insert_new(json_object_get(comparison, "notes"), 0,
                              json_sprintf("opmark could not judge %s change: %s.",
                                           status == EXIT_NOT_JUDGED ? "the" : "all of the", gap));
    write(comparison, to);
    fflush(to);
    if (status == EXIT_NOT_JUDGED && !interrupted())
        notify("could not judge: %s", gap);
    if (status == EXIT_FINE && unpaired > 0)
        notify("warning: %s in only one of the files went unjudged; --strict would exit with 4",
               text_of_count(unpaired, "cell").text);
    return status;
}

int command_compare(const options *given, fault *why) {
    comparison_writer *write =
        comparison_format_named(given->format ? given->format : "table", why);
    const size_t backends = json_array_size(given->backends);
    json_t *comparison = NULL;
    FILE *to = stdout;
    if (write && backends == 2)
        comparison = compare_backends(given, &to, why);
    else if (write && backends == 0 && json_array_size(given->arguments) == 2)
        comparison = compare_files(given, why);
    else if (write && backends == 0 && json_array_size(given->arguments) == 1)
        comparison = recall_comparison(given, why);
    else if (write)
        fault_set(why, "%s", USAGE);
    const int status =
        comparison ? conclude(comparison, write, to, given->strict, why) : EXIT_BAD_INPUT;
    json_decref(comparison);
    return interrupted() ? EXIT_SIGNAL_BASE + interrupted() : status;
}

int command_calibrate(const options *given, fault *why) {
    if (json_array_size(given->arguments) == 0)
        json_array_append_new(given->arguments, json_string("calibration"));
    const size_t backends = json_array_size(given->backends);
    calibration wanted = given->calibrating;
    wanted.base = backends ? text_at(given->backends, 0) : "opmark";
    wanted.new = backends > 1 ? text_at(given->backends, 1) : wanted.base;
    run_plan plan = {0};
    const bool ok =
        (backends <= 2 || REFUSE(why, "calibrate takes one backend, or two copies of one")) &&
        plan_run(&plan, given, why) && calibrate(&plan, &wanted, stdout, why);
    plan_free(&plan);
    return interrupted() ? EXIT_SIGNAL_BASE + interrupted() : ok ? EXIT_FINE : EXIT_BAD_INPUT;
}
