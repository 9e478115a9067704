/* The subcommands. Each returns the exit status; with EXIT_BAD_INPUT, the fault says why. */
#ifndef TOOL_COMMANDS_H
#define TOOL_COMMANDS_H

#include "cli/options.h"

enum {
    EXIT_FINE = 0,
    EXIT_SLOWER = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_FAILED_CELLS = 3,
    EXIT_NOT_JUDGED = 4,
    EXIT_SIGNAL_BASE = 128
};

int command_list(const options *given, fault *why);
int command_backends(const options *given, fault *why);
int command_run(const options *given, fault *why);
int command_compare(const options *given, fault *why);
int command_calibrate(const options *given, fault *why);
int command_cliffs(const options *given, fault *why);
int command_report(const options *given, fault *why);

/* The cases that the arguments and filters select. End with case_list_free either way. */
bool select_cases(case_list *cases, const options *given, fault *why);

/* The same as turns, of the shard that is asked for. End with plan_free either way. */
bool plan_run(run_plan *plan, const options *given, fault *why);
void plan_free(run_plan *plan);

/* Those of -b or else, once cases are selected, the implementations in operator files. */
static inline const json_t *chosen_backends(const options *given) {
    return json_array_size(given->backends) ? given->backends : given->implementations;
}

/* Refuses a file that is also `made`, which may be null. */
bool read_results_file(result_set *into, const char *path, const char *made, fault *why);

/* Writes the report that the flags ask for, to `file` if that is open, or else to `stream`. */
bool write_report(const result_set *from, const report_options *how, const report_format *format,
                  output_file *file, FILE *stream, fault *why);

/* Where tables go: stdout, or stderr if the results have taken stdout. */
FILE *stream_beside(const results_writer *results);

#endif
