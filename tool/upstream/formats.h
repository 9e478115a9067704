/* The report formats of other benchmarks. docs/reference/originals.md describes them. */
#ifndef TOOL_UPSTREAM_FORMATS_H
#define TOOL_UPSTREAM_FORMATS_H

#include "report/analysis/report.h"

void write_gbench(const report *from, FILE *to);
void write_spectral_csv(const report *from, FILE *to);
void write_op_bench(const report *from, FILE *to);
void write_op_bench_csv(const report *from, FILE *to);
void write_op_bench_json(const report *from, FILE *to);
void write_opperf_json(const report *from, FILE *to);
void write_opperf_markdown(const report *from, FILE *to);
void write_tf_text(const report *from, FILE *to);

#endif
