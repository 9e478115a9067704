/* The subcommands, and what they share. */
#ifndef TOOL_COMMANDS_H
#define TOOL_COMMANDS_H

#include "cli/formats.h"
#include "cli/options.h"

enum {
    EXIT_FINE = 0,
    EXIT_SLOWER = 1,
    EXIT_BAD_INPUT = 2,
    EXIT_FAILED_CELLS = 3,
    EXIT_NOT_JUDGED = 4,
    EXIT_SIGNAL_BASE = 128
};

/* Each returns the exit status. With EXIT_BAD_INPUT, the fault says why. */
int command_list(const options *given, fault *why);
int command_operators(const options *given, fault *why);
int command_backends(const options *given, fault *why);
int command_run(const options *given, fault *why);
int command_compare(const options *given, fault *why);
int command_calibrate(const options *given, fault *why);
int command_cliffs(const options *given, fault *why);
int command_record(const options *given, fault *why);
int command_report(const options *given, fault *why);

/* The cases that the arguments and filters select. End with case_list_free in any case. */
bool select_cases(case_list *cases, const options *given, fault *why);

/* Those cases at their thread counts, for the requested shard. End with plan_free in any case. */
bool plan_run(run_plan *plan, const options *given, fault *why);
void plan_free(run_plan *plan);

/* The backends of -b. Without any, the implementations in the selected operator files. */
static inline const json_t *chosen_backends(const options *given) {
    return json_array_size(given->backends) ? given->backends : given->implementations;
}

/* The stored rows that the filters select. */
static inline row_selection chosen_rows(const options *given) {
    return (row_selection){given->wanted, given->dtypes, given->min_bytes, given->min_elements};
}

/* The path "-" is stdin. */
bool read_results_file(result_set *into, const char *path, fault *why);

/* Writes a report to `file` if that is open, and otherwise to `stream`. */
bool write_report(const result_set *from, const report_options *how, const report_format *format,
                  output_file *file, FILE *stream, fault *why);

/* Where a table goes: stdout, or stderr if the results are going to stdout. */
FILE *stream_for_table(const results_writer *results);

#endif
