#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/stored_comparison.h"
#include "results/runs.h"

typedef struct report_job {
    report built;
    const report_format *format;
    const json_t *comparison; /* if it is not null, it is shown in place of the rows */
} report_job;

static void write_job(const void *context, FILE *to) {
    const report_job *job = context;
    if (job->comparison)
        stored_comparison_write(job->comparison, &job->built, job->format, to);
    else
        job->format->write(&job->built, to);
}

static bool run_job(report_job job, const result_set *from, const report_options *how,
                    output_file *file, FILE *stream, fault *why) {
    bool ok = report_build(&job.built, from, how, why);
    if (ok && file->path)
        ok = output_replace(file, write_job, &job, why);
    else if (ok)
        write_job(&job, stream);
    report_free(&job.built);
    return ok;
}

bool write_report(const result_set *from, const report_options *how, const report_format *format,
                  output_file *file, FILE *stream, fault *why) {
    return run_job((report_job){.format = format}, from, how, file, stream, why);
}

FILE *stream_for_table(const results_writer *results) {
    struct stat kind;
    const bool taken = results->file.standard == STDOUT_FILENO &&
                       fstat(STDOUT_FILENO, &kind) == 0 && !S_ISCHR(kind.st_mode);
    return taken ? stderr : stdout;
}

bool read_results_file(result_set *into, const char *path, fault *why) {
    FILE *file = fopen(strcmp(path, "-") == 0 ? "/dev/stdin" : path, "re");
    if (!file)
        return REFUSE(why, "cannot read %s: %s", path, strerror(errno));
    const bool ok = results_read(into, file, path, why);
    fclose(file);
    return ok;
}

/* Without --format, the output's extension gives the format, if it is the name of one. */
static const report_format *choose_format(const options *given, fault *why) {
    const char *dot = given->output ? strrchr(given->output, '.') : NULL;
    const report_format *implied = dot && !given->format ? report_format_named(dot + 1, why) : NULL;
    return implied ? implied : report_format_named(given->format ? given->format : "table", why);
}

static void warn(const json_t *runs) {
    json_t *warnings = runs_warnings(runs);
    for (size_t k = 0; k < json_array_size(warnings); k++)
        notify("warning: %s", json_string_value(json_array_get(warnings, k)));
    json_decref(warnings);
}

int command_report(const options *given, fault *why) {
    const report_format *format = choose_format(given, why);
    const report_options how = {chosen_rows(given), given->baselines, given->summary,
                                given->with.all_cases};
    result_set stored = {0};
    bool ok = format && (json_array_size(given->arguments) > 0 ||
                         REFUSE(why, "name a results file, as written by `opmark run -o FILE`"));
    for (size_t k = 0; ok && k < json_array_size(given->arguments); k++)
        ok =
            read_results_file(&stored, json_string_value(json_array_get(given->arguments, k)), why);
    /* Summaries, baselines and the formats of other tools are about rows. */
    const bool shows_verdicts = ok && !given->summary && json_array_size(given->baselines) == 0 &&
                                comparison_format_named(format->name, &(fault){0});
    json_t *comparison = shows_verdicts ? stored_comparison_take(&stored, &how.selection) : NULL;
    output_file file = {0};
    const output_policy policy = given->overwrite ? OUTPUT_OVERWRITE : OUTPUT_NEW;
    ok = ok && (!given->output || output_open(&file, given->output, policy, why)) &&
         run_job((report_job){.format = format, .comparison = comparison}, &stored, &how, &file,
                 stdout, why);
    json_decref(comparison);
    ok = output_close(&file, ok ? why : &(fault){0}) && ok;
    if (ok)
        warn(stored.runs);
    results_free(&stored);
    return ok ? EXIT_FINE : EXIT_BAD_INPUT;
}
