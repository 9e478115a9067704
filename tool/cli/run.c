#include "measure/run.h"
#include "base/lookup.h"
#include "cli/commands.h"
#include "process/interrupt.h"
#include "results/resume.h"

static bool check_baselines(const json_t *baselines, const worker_set *all, fault *why) {
    for (size_t k = 0; k < json_array_size(baselines); k++) {
        lookup search = lookup_start(json_string_value(json_array_get(baselines, k)));
        int index = 0;
        while (index < all->count && !lookup_matches(&search, all->workers[index].spec.label))
            index++;
        if (index == all->count)
            return lookup_refuse(&search, "baseline", why);
    }
    return true;
}

/* The table lists missing backends at its top. They are also named on stderr if the format has no
 * place for them, or if the user asked for them and should not wait for a long run to find out. */
static bool check_missing(const options *given, const worker_set *all, bool in_report, fault *why) {
    const bool fatal = all->count == 0 || (given->strict && json_array_size(given->backends) > 0);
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

static bool show_results(const options *given, const report_format *format,
                         const results_writer *results, output_file *report_file, fault *why) {
    const report_options how = {.baselines = given->baselines, .summary_only = given->summary};
    result_set stored = {0};
    rewind(results->copy);
    const bool ok =
        results_read(&stored, results->copy, "the run's results", why) &&
        write_report(&stored, &how, format, report_file, stream_for_table(results), why);
    results_free(&stored);
    return ok;
}

static bool measure_into(results_writer *results, const options *given, run_plan *plan,
                         worker_set *all, fault *why) {
    json_t *header = run_header(plan, all), *finished = json_object();
    bool ok = given->resume ? results_resume(results, given->output, header, finished, why)
                            : results_create(results, given->output, given->overwrite, why);
    if (ok && given->resume && !given->quiet)
        notify("%zu of %zu cases are in %s already", json_object_size(finished),
               json_array_size(plan->turns), given->output);
    const bool complete =
        json_flag(header, "resumed") && json_object_size(finished) == json_array_size(plan->turns);
    ok = ok && (complete || (results_append_run(results, header, why) &&
                             run_all(plan, all, finished, results, why)));
    json_decref(header);
    json_decref(finished);
    return ok;
}

/* Every check that can refuse the run comes before the results file is touched. */
static bool run_cases(const options *given, run_plan *plan, const report_format *format,
                      results_writer *results, output_file *report_file, fault *why) {
    const int threads = (int)json_integer_value(json_array_get(given->threads, 0));
    static worker_set all;
    const bool ok = worker_set_parse(&all, chosen_backends(given), given->with.on_gpu, why) &&
                    worker_set_start(&all, threads, &given->with, why) &&
                    check_missing(given, &all, text_same_name(format->name, "table"), why) &&
                    check_baselines(given->baselines, &all, why) &&
                    measure_into(results, given, plan, &all, why);
    worker_set_free(&all);
    json_array_clear(plan->turns); /* the report can use their memory */
    return ok && show_results(given, format, results, report_file, why);
}

static bool check_resume(const options *given, fault *why) {
    if (given->resume && !given->output)
        return REFUSE(why, "--resume needs -o, the results file to continue");
    return !given->resume || !given->overwrite ||
           REFUSE(why, "--resume keeps the file and --overwrite replaces it; choose one");
}

/* A shard only gets a warning, because the job's other shards may have cases that run. */
static bool check_supported(const results_writer *results, const run_plan *plan, fault *why) {
    int others = 0;
    for (cell_status status = 0; status < STATUS_COUNT; status++)
        others += status == STATUS_UNSUPPORTED ? 0 : results->cells[status];
    if (others > 0 || results->cells[STATUS_UNSUPPORTED] == 0)
        return true;
    if (plan->part.count > 1)
        notify("no backend supports any case of this shard");
    return plan->part.count > 1 ||
           REFUSE(why, "no backend supports any of the cases, so nothing was measured; `opmark "
                       "backends` shows what is installed");
}

/* A skipped cell was not verified, so --strict cannot vouch for it. Nor can it for a case that
 * --budget left no time for. */
static int strict_status(const results_writer *results, const run_plan *plan) {
    for (cell_status status = 0; status < STATUS_COUNT; status++)
        if (status_is_failure(status) && results->cells[status] > 0)
            return EXIT_FAILED_CELLS;
    const int skipped = results->cells[STATUS_SKIPPED];
    if (skipped > 0)
        notify(
            "could not judge: %s skipped, which --strict does not let pass",
            text_short("%s %s", text_of_count(skipped, "cell").text, skipped == 1 ? "was" : "were")
                .text);
    return skipped > 0 || plan->is_cut_short ? EXIT_NOT_JUDGED : EXIT_FINE;
}

int command_run(const options *given, fault *why) {
    const report_format *format = report_format_named(given->format ? given->format : "table", why);
    const output_policy policy = given->overwrite ? OUTPUT_OVERWRITE : OUTPUT_NEW;
    run_plan plan = {0};
    results_writer results = {0};
    output_file report_file = {0};
    bool ok = format && check_resume(given, why) && plan_run(&plan, given, why) &&
              (!given->report_file || output_open(&report_file, given->report_file, policy, why)) &&
              run_cases(given, &plan, format, &results, &report_file, why) &&
              check_supported(&results, &plan, why);
    const bool stored = results.file.path && !results.file.unused;
    const bool closed = results_close(&results, ok ? why : &(fault){0});
    ok = ok && closed;
    ok = output_close(&report_file, ok ? why : &(fault){0}) && ok;
    plan_free(&plan);
    fflush(stdout);
    if (interrupted()) {
        notify("interrupted%s%s", stored && closed ? "; the finished cases are in " : "",
               stored && closed ? given->output : "");
        return EXIT_SIGNAL_BASE + interrupted();
    }
    if (!ok)
        return EXIT_BAD_INPUT;
    return given->strict ? strict_status(&results, &plan) : EXIT_FINE;
}
