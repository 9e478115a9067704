/* What the libFuzzer targets share. */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdint.h>
#include <stdio.h>

#include "results/results.h"
#include "sources/case_list.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Ends the run as a finding, unless `holds`. */
void fuzz_require(bool holds, const char *what, const char *detail);

/* The path of a file that holds the input, until the next call. */
const char *fuzz_file(const uint8_t *data, size_t size);
/* A stream that drops what it is given. */
FILE *fuzz_sink(void);

/* Requires that the id of a finished case reads back as itself. */
void fuzz_check_id(const char *id);
/* Adds the input as a file named on the command line. End with case_list_free either way. */
bool fuzz_list_file(case_list *list, const uint8_t *data, size_t size);
/* Writes the results in the formats, and with the options, that `choice` picks. */
void fuzz_report(const result_set *stored, size_t choice);

#endif
