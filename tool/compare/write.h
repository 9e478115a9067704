/* Writes a comparison for a terminal, for a CI summary, as a page, or for programs. */
#ifndef TOOL_COMPARE_WRITE_H
#define TOOL_COMPARE_WRITE_H

#include "compare/comparison.h"

typedef void comparison_writer(const json_t *comparison, FILE *to);
/* Null if there is no such format. */
comparison_writer *comparison_format_named(const char *name, fault *why);

#endif
