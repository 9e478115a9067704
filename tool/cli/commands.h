/* The subcommands. Each returns the exit status; with EXIT_BAD_INPUT, the fault says why. */
#ifndef TOOL_COMMANDS_H
#define TOOL_COMMANDS_H

#include "cli/options.h"

enum { EXIT_FINE = 0, EXIT_BAD_INPUT = 2, EXIT_FAILED_CELLS = 3, EXIT_SIGNAL_BASE = 128 };

int command_list(const options *given, fault *why);
int command_backends(const options *given, fault *why);
int command_run(const options *given, fault *why);
int command_report(const options *given, fault *why);

/* The cases that the arguments and filters select. Release `by_id` either way. */
bool select_cases(case_list *cases, const options *given, fault *why);

/* Writes the report that the flags ask for, to `path` or else to stdout. */
bool write_report(const result_set *from, const report_options *how, const report_format *format,
                  const char *path, bool overwrite, fault *why);

#endif
