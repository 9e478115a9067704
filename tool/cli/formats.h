/* The list of report formats: opmark's own, and those of other benchmarks. */
#ifndef TOOL_CLI_FORMATS_H
#define TOOL_CLI_FORMATS_H

#include "report/analysis/report.h"

typedef struct report_format {
    const char *name;
    void (*write)(const report *from, FILE *to);
} report_format;

/* Null after the last. */
const report_format *report_format_at(int index);
/* Null if there is no such format. */
const report_format *report_format_named(const char *name, fault *why);

#endif
