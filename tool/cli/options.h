/* The command line. One table of flags serves parsing and help for every subcommand. */
#ifndef TOOL_OPTIONS_H
#define TOOL_OPTIONS_H

#include "measure/settings.h"
#include "report/report.h"

typedef enum subcommand { FOR_LIST = 1, FOR_BACKENDS = 2, FOR_RUN = 4, FOR_REPORT = 8 } subcommand;

typedef struct options {
    json_t *command, *arguments;
    json_t *backends, *threads, *dtypes, *baselines;
    filter wanted;
    const char *output, *format, *device;
    settings with;
    fuzz_options fuzz; /* but for its seed, which is the run's */
    int64_t min_bytes, min_elements;
    bool int64_tensors, overwrite, strict, summary, quiet, help;
} options;

/* `argv` starts with the program and the subcommand. End with options_free either way. */
bool options_parse(options *given, subcommand which, int argc, char **argv, fault *why);
void options_free(options *given);

void options_print_help(subcommand which, FILE *to);

#endif
