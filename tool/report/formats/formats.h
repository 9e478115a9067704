/* opmark's own report formats. Those of other benchmarks are in upstream/formats.h. */
#ifndef TOOL_REPORT_FORMATS_H
#define TOOL_REPORT_FORMATS_H

#include "report/analysis/report.h"

void write_table(const report *from, FILE *to);
void write_markdown(const report *from, FILE *to);
void write_notebook(const report *from, FILE *to);
void write_csv(const report *from, FILE *to);
void write_json(const report *from, FILE *to);
void write_html(const report *from, FILE *to);

#endif
