#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"

static bool write_whole(const report *built, const report_format *format, output_file *file,
                        fault *why) {
    char *text;
    size_t size;
    FILE *to = must(open_memstream(&text, &size));
    format->write(built, to);
    const bool failed = ferror(to);
    must(fclose(to) == 0 && !failed ? text : NULL);
    const bool ok = output_replace(file, text, size, why);
    free(text);
    return ok;
}

bool write_report(const result_set *from, const report_options *how, const report_format *format,
                  output_file *file, FILE *stream, fault *why) {
    report built;
    const bool ok = report_build(&built, from, how, why) &&
                    (!file->path || write_whole(&built, format, file, why));
    if (ok && !file->path)
        format->write(&built, stream);
    report_free(&built);
    return ok;
}

FILE *stream_beside(const results_writer *results) {
    struct stat kind;
    const bool taken = results->file.standard == STDOUT_FILENO &&
                       fstat(STDOUT_FILENO, &kind) == 0 && !S_ISCHR(kind.st_mode);
    return taken ? stderr : stdout;
}

static bool is_same_file(FILE *file, const char *path) {
    struct stat a, b;
    return path && fstat(fileno(file), &a) == 0 && stat(path, &b) == 0 && S_ISREG(a.st_mode) &&
           a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool read_results_file(result_set *into, const char *path, const char *made, fault *why) {
    FILE *file = fopen(strcmp(path, "-") == 0 ? "/dev/stdin" : path, "re");
    if (!file)
        return REFUSE(why, "cannot read %s: %s", path, strerror(errno));
    const bool ok = is_same_file(file, made)
                        ? REFUSE(why, "the report would replace %s, which it is made from", path)
                        : results_read(into, file, path, why);
    fclose(file);
    return ok;
}

/* Without --format, the output's extension chooses, if it is a format's name. */
static const report_format *choose_format(const options *given, fault *why) {
    const char *dot = given->output ? strrchr(given->output, '.') : NULL;
    const report_format *implied = dot && !given->format ? report_format_named(dot + 1, why) : NULL;
    return implied ? implied : report_format_named(given->format ? given->format : "table", why);
}

static void warn(const json_t *runs) {
    json_t *warnings = results_warnings(runs);
    for (size_t k = 0; k < json_array_size(warnings); k++)
        notify("warning: %s", json_string_value(json_array_get(warnings, k)));
    json_decref(warnings);
}

int command_report(const options *given, fault *why) {
    const report_format *format = choose_format(given, why);
    const report_options how = {given->wanted,    given->dtypes,       given->baselines,
                                given->min_bytes, given->min_elements, given->summary};
    result_set stored = {json_array(), json_array(), tmpfile()};
    bool ok = format && (json_array_size(given->arguments) > 0 ||
                         REFUSE(why, "name a results file, as written by `opmark run -o FILE`"));
    for (size_t k = 0; ok && k < json_array_size(given->arguments); k++)
        ok = read_results_file(&stored, json_string_value(json_array_get(given->arguments, k)),
                               given->output, why);
    output_file file = {0};
    const output_policy policy = given->overwrite ? OUTPUT_OVERWRITE : OUTPUT_NEW;
    ok = ok && (!given->output || output_open(&file, given->output, policy, why)) &&
         write_report(&stored, &how, format, &file, stdout, why);
    ok = output_close(&file, ok ? why : &(fault){0}) && ok;
    if (ok)
        warn(stored.runs);
    results_free(&stored);
    return ok ? EXIT_FINE : EXIT_BAD_INPUT;
}
