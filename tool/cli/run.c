#include "measure/run.h"
#include "base/lookup.h"
#include "cli/commands.h"
#include "measure/interrupt.h"
#include "results/resume.h"

static bool check_baselines(const json_t *baselines, const field *all, fault *why) {
    for (size_t k = 0; k < json_array_size(baselines); k++) {
        lookup search = lookup_start(json_string_value(json_array_get(baselines, k)));
        int index = 0;
        while (index < all->count - 1 &&
               !lookup_matches(&search, all->contenders[index].spec.label))
            index++;
        if (index == all->count - 1)
            return lookup_refuse(&search, "baseline", why);
    }
    return true;
}

/* The table's own head names what is missing. Other formats have no place for it, and one who has
 * named the backend should not learn it at the end of a long run. */
static bool check_missing(const options *given, const field *all, bool in_report, fault *why) {
    const bool fatal = all->count == 1 || (given->strict && json_array_size(given->backends) > 0);
    const char *label;
    const json_t *reason;
    json_object_foreach (all->missing, label, reason) {
        if (fatal || json_has_name(given->baselines, label))
            return REFUSE(why, "%s: %s", label, json_string_value(reason));
        if (!in_report || json_array_size(given->backends) > 0)
            notify("%s: %s", label, json_string_value(reason));
    }
    return true;
}

static bool show_results(const options *given, const report_format *format, FILE *file,
                         fault *why) {
    const report_options how = {.baselines = given->baselines, .summary_only = given->summary};
    result_set stored = {json_array(), json_array(), tmpfile()};
    rewind(file);
    const bool ok = results_read(&stored, file, "the run's results", why) &&
                    write_report(&stored, &how, format, NULL, false, why);
    results_free(&stored);
    return ok;
}

static bool measure_into(results_writer *results, const options *given, const run_plan *plan,
                         field *all, fault *why) {
    json_t *header = run_header(plan, all), *lines = json_pack("[o]", header),
           *finished = json_object();
    bool ok = given->resume ? results_resume(results, given->output, header, finished, why)
                            : results_create(results, given->output, given->overwrite, why);
    if (ok && given->resume && !given->quiet)
        notify("%zu of %zu cases are in %s already", json_object_size(finished),
               json_array_size(plan->turns), given->output);
    const bool complete =
        json_flag(header, "resumed") && json_object_size(finished) == json_array_size(plan->turns);
    ok = ok && (complete || (results_append(results, lines, why) &&
                             run_all(plan, all, finished, results, why)));
    json_decref(lines);
    json_decref(finished);
    return ok;
}

/* All that can be refused is, before the results file is touched. */
static bool run_cases(const options *given, const run_plan *plan, const report_format *format,
                      results_writer *results, fault *why) {
    const int threads = (int)json_integer_value(json_array_get(given->threads, 0));
    static field all;
    const bool ok = field_parse(&all, chosen_backends(given), given->with.on_gpu, why) &&
                    field_start(&all, threads, &given->with, why) &&
                    check_missing(given, &all, format->write == write_table, why) &&
                    check_baselines(given->baselines, &all, why) &&
                    measure_into(results, given, plan, &all, why);
    field_free(&all);
    return ok && show_results(given, format, results->copy, why);
}

static bool check_resume(const options *given, fault *why) {
    if (given->resume && !given->output)
        return REFUSE(why, "--resume needs -o, the results file to go on with");
    return !given->resume || !given->overwrite ||
           REFUSE(why, "--resume keeps the file and --overwrite replaces it; choose one");
}

int command_run(const options *given, fault *why) {
    const report_format *format = report_format_named(given->format ? given->format : "table", why);
    run_plan plan = {0};
    results_writer results = {0};
    bool ok = format && check_resume(given, why) && plan_run(&plan, given, why) &&
              run_cases(given, &plan, format, &results, why);
    ok = results_close(&results, ok ? why : &(fault){0}) && ok;
    plan_free(&plan);
    if (interrupted()) {
        fflush(stdout);
        notify("interrupted%s%s", results.file ? "; the finished cases are in " : "",
               results.file ? results.path : "");
        return EXIT_SIGNAL_BASE + interrupted();
    }
    if (!ok)
        return EXIT_BAD_INPUT;
    return given->strict && results.failed_cells > 0 ? EXIT_FAILED_CELLS : EXIT_FINE;
}
