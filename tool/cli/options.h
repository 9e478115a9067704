/* The command line. One table of flags serves parsing and help for every subcommand. */
#ifndef TOOL_OPTIONS_H
#define TOOL_OPTIONS_H

#include "compare/calibrate.h"
#include "report/analysis/report.h"

typedef enum subcommand {
    FOR_LIST = 1,
    FOR_BACKENDS = 2,
    FOR_RUN = 4,
    FOR_REPORT = 8,
    FOR_COMPARE = 16,
    FOR_CALIBRATE = 32,
    FOR_CLIFFS = 64,
} subcommand;

typedef struct options {
    json_t *command, *arguments;
    json_t *backends, *threads, *dtypes, *baselines;
    json_t *implementations; /* of the operator files among the arguments, once those are read */
    filter wanted;
    const char *output, *format;
    const char *report_file; /* where an original benchmark's flag sends the report of a run */
    settings with;
    shard part;
    calibration calibrating; /* its threshold is that of `compare` too */
    fuzz_options fuzz;       /* but for its seed, which is the run's */
    double budget_s;
    int64_t min_bytes, min_elements;
    bool int64_tensors, overwrite, resume, strict, summary, names, quiet, help;
} options;

/* `argv` starts with the program and the subcommand. End with options_free either way. */
bool options_parse(options *given, subcommand which, int argc, char **argv, fault *why);
void options_free(options *given);

void options_print_help(subcommand which, FILE *to);

#endif
