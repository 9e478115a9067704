/* The command line. One table of flags serves parsing and help for every subcommand. */
#ifndef TOOL_OPTIONS_H
#define TOOL_OPTIONS_H

#include "compare/calibrate.h"
#include "sources/filter.h"

typedef enum subcommand {
    FOR_LIST = 1,
    FOR_BACKENDS = 2,
    FOR_RUN = 4,
    FOR_REPORT = 8,
    FOR_COMPARE = 16,
    FOR_CALIBRATE = 32,
    FOR_CLIFFS = 64,
    FOR_OPERATORS = 128,
    FOR_RECORD = 256,
} subcommand;

typedef struct options {
    subcommand which;
    json_t *command, *arguments;
    json_t *backends, *threads, *dtypes, *baselines;
    json_t *assignments;     /* the texts of --set, as typed */
    json_t *implementations; /* the backends in operator files; set when cases are selected */
    filter wanted;
    const char *output, *format;
    const char *report_file; /* where an original benchmark's flag sends the report of a run */
    const char *python;      /* the interpreter that `record` runs its script in */
    const char *list_as;     /* "names" or "operators", which `list` prints in place of ids */
    settings with;
    shard part;
    calibration calibrating; /* `compare` uses its threshold too */
    fuzz_options fuzz;       /* its seed is unused: the run's seed applies */
    double budget_s;
    int64_t min_bytes, min_elements;
    bool int64_tensors, overwrite, resume, strict, summary, names, as_module, forward_only, quiet,
        help;
} options;

/* `argv` starts with the program and the subcommand. End with options_free in any case. */
bool options_parse(options *given, subcommand which, int argc, char **argv, fault *why);
void options_free(options *given);

void options_print_help(subcommand which, FILE *to);

#endif
