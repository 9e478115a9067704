#include "measure/run.h"
#include "base/lookup.h"
#include "cli/commands.h"
#include "measure/interrupt.h"

static bool check_device(const char *device, fault *why) {
    if (text_same_name(device, "cuda") || text_same_name(device, "gpu"))
        return REFUSE(why, "--device %s: this opmark runs on the CPU only", device);
    lookup search = lookup_start(device);
    return lookup_matches(&search, "cpu") || lookup_refuse(&search, "device", why);
}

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
    result_set stored = {json_array(), json_array()};
    rewind(file);
    const bool ok = results_read(&stored, file, "the run's results", why) &&
                    write_report(&stored, &how, format, NULL, false, why);
    json_decref(stored.runs);
    json_decref(stored.rows);
    return ok;
}

/* All that can be refused is, before the results file is touched. */
static bool run_cases(const options *given, const case_list *cases, const report_format *format,
                      results_writer *results, fault *why) {
    const run_plan plan = {
        cases,       given->threads, given->command,
        given->with, given->quiet,   .suites_choose_threads = json_array_size(given->threads) == 0};
    if (plan.suites_choose_threads)
        run_add_default_threads(cases, given->threads);
    const int threads = (int)json_integer_value(json_array_get(given->threads, 0));
    static field all;
    interrupt_watch();
    const bool ok = field_parse(&all, given->backends, why) &&
                    field_start(&all, threads, &given->with, why) &&
                    check_missing(given, &all, format->write == write_table, why) &&
                    check_baselines(given->baselines, &all, why) &&
                    results_create(results, given->output, given->overwrite, why) &&
                    run_all(&plan, &all, results, why);
    field_free(&all);
    return ok && show_results(given, format, results->copy, why);
}

int command_run(const options *given, fault *why) {
    const report_format *format = report_format_named(given->format ? given->format : "table", why);
    case_list cases = {0};
    results_writer results = {0};
    bool ok = format && check_device(given->device, why) && select_cases(&cases, given, why) &&
              run_cases(given, &cases, format, &results, why);
    ok = results_close(&results, ok ? why : &(fault){0}) && ok;
    case_list_free(&cases);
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
