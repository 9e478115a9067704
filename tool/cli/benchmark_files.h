/* Module files and the files of PyTorch's operator_benchmark. One reference process serves all that
 * a command names; python/opmark/worker/benchmark_files/library.py is its end. */
#ifndef TOOL_CLI_BENCHMARK_FILES_H
#define TOOL_CLI_BENCHMARK_FILES_H

#include "cli/options.h"

/* Whether a path is such a file, judging by its text. Any other .py file is an operator file. */
bool is_benchmark_file(const char *path);

/* Registers the operators of the arguments that are such files. `listed` gets a new array of their
 * cases, for the functions below. */
bool benchmark_files_load(json_t **listed, const options *given, fault *why);

/* Adds each file's cases, unless other arguments have named some of them. Also makes --operators
 * take the original's names. */
bool benchmark_files_add(case_list *cases, const json_t *listed, const options *given, fault *why);

/* For the cases that remain after the filters. It refuses a run in which the files fail on all of
 * them, or in which a backend is meant as an answer but is none. */
bool benchmark_files_check(const case_list *cases, const json_t *listed, const options *given,
                           fault *why);

#endif
