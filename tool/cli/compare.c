#include "cli/commands.h"
#include "compare/calibrate.h"
#include "compare/live.h"
#include "process/interrupt.h"

static const char *text_at(const json_t *list, size_t index) {
    return json_string_value(json_array_get(list, index));
}

static bool read_selected(result_set *into, const options *given, size_t argument, fault *why) {
    if (!read_results_file(into, text_at(given->arguments, argument), NULL, why))
        return false;
    const report_options wanted = {given->wanted, given->dtypes};
    json_t *kept = json_array(), *row;
    size_t index;
    json_array_foreach (into->rows, index, row)
        if (report_wants(&wanted, row))
            json_array_append(kept, row);
    json_decref(into->rows);
    into->rows = kept;
    return true;
}

static json_t *compare_files(const options *given, fault *why) {
    result_set old = {json_array(), json_array()}, new = {json_array(), json_array()};
    json_t *comparison = NULL;
    if (given->output)
        fault_set(why,
                  "-o stores what a live comparison measures; redirect stdout to keep this one");
    else if (read_selected(&old, given, 0, why) && read_selected(&new, given, 1, why))
        comparison =
            compare_stored(text_at(given->arguments, 0), &old, text_at(given->arguments, 1), &new,
                           given->calibrating.threshold, why);
    json_decref(old.runs);
    json_decref(old.rows);
    json_decref(new.runs);
    json_decref(new.rows);
    return comparison;
}

static bool start_results(results_writer *results, const options *given, const run_plan *plan,
                          const worker_set *sides, fault *why) {
    json_t *header = run_header(plan, sides), *lines = json_pack("[o]", header);
    json_array_remove(json_object_get(header, "backends"), SIDE_CONTROL);
    const bool ok = results_create(results, given->output, given->overwrite, why) &&
                    results_append(results, lines, why);
    json_decref(lines);
    return ok;
}

static json_t *compare_backends(const options *given, FILE **to, fault *why) {
    static worker_set sides;
    run_plan plan;
    results_writer results = {0};
    json_t *comparison = NULL;
    if (plan_run(&plan, given, why) &&
        (json_array_size(plan.turns) > 0 || REFUSE(why, "this shard has no cases")) &&
        live_sides(&sides, text_at(given->backends, 0), text_at(given->backends, 1), &plan, why) &&
        start_results(&results, given, &plan, &sides, why))
        comparison = compare_live(&plan, &sides, given->calibrating.threshold, &results, why);
    *to = stream_beside(&results);
    if (!results_close(&results, comparison ? why : &(fault){0})) {
        json_decref(comparison);
        comparison = NULL;
    }
    worker_set_free(&sides);
    plan_free(&plan);
    return comparison;
}

/* What kept the comparison from covering all that it should, or null. */
static const char *gap_in(const json_t *comparison, bool strict) {
    if (json_flag(comparison, "unfinished"))
        return "the new run is unfinished";
    if (comparison_count(comparison, status_name(STATUS_SKIPPED)))
        return "the new side skipped a case";
    return strict && comparison_count(comparison, outcome_name(INCONCLUSIVE))
               ? "a case is inconclusive, which --strict does not let pass"
               : NULL;
}

/* What was found counts for more than what could not be judged. A gate that has compared nothing
 * must not pass. */
static int exit_status(const json_t *comparison, bool strict, fault *why) {
    bool compared = false;
    size_t index;
    const json_t *entry;
    json_array_foreach (json_object_get(comparison, "cases"), index, entry) {
        if (strict && json_flag(entry, "lost"))
            return EXIT_FAILED_CELLS;
        compared |= json_object_get(entry, "ratio") != NULL;
    }
    for (cell_status status = STATUS_WRONG; status <= STATUS_TIMEOUT; status++)
        if (comparison_count(comparison, status_name(status)))
            return EXIT_FAILED_CELLS;
    if (comparison_count(comparison, outcome_name(SLOWER)))
        return EXIT_SLOWER;
    if (gap_in(comparison, strict))
        return EXIT_NOT_JUDGED;
    fault_set(why, "no case ran on both sides");
    return compared ? EXIT_FINE : EXIT_BAD_INPUT;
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
    else if (write)
        fault_set(why,
                  "compare needs two backends, as in -b BASE -b NEW, or else two results files");
    const int status = comparison ? exit_status(comparison, given->strict, why) : EXIT_BAD_INPUT;
    const char *gap = status == EXIT_NOT_JUDGED ? gap_in(comparison, given->strict) : NULL;
    if (gap)
        json_array_insert_new(json_object_get(comparison, "notes"), 0,
                              json_sprintf("opmark could not judge the change: %s.", gap));
    if (comparison)
        write(comparison, to);
    fflush(to);
    if (gap && !interrupted())
        notify("could not judge: %s", gap);
    json_decref(comparison);
    return interrupted() ? EXIT_SIGNAL_BASE + interrupted() : status;
}

int command_calibrate(const options *given, fault *why) {
    if (json_array_size(given->arguments) == 0)
        json_array_append_new(given->arguments, json_string("calibration"));
    run_plan plan;
    const bool ok =
        plan_run(&plan, given, why) && calibrate(&plan, &given->calibrating, stdout, why);
    plan_free(&plan);
    return interrupted() ? EXIT_SIGNAL_BASE + interrupted() : ok ? EXIT_FINE : EXIT_BAD_INPUT;
}
