/* What the formats of other programs share. Those know one backend, one setting and no failures. */
#ifndef TOOL_UPSTREAM_COMMON
#define TOOL_UPSTREAM_COMMON

#include "model/case.h"
#include "report/analysis/report.h"

/* The rows that are ok, in arrays by what tells them apart, such as "torch/threads:2". Where
 * nothing does, the one key is "". Says on stderr how many rows are left out. */
json_t *foreign_sections(const report *from);

/* The case of a row from foreign_sections. End with case_free. */
bench_case foreign_case(const json_t *row);

/* The suite's name for a row's case, or else its id. */
const char *foreign_name(const json_t *row);

/* The operator's name, without "_backward". */
short_text foreign_operator(const bench_case *c);
bool foreign_is_backward(const bench_case *c);

/* "# section", as a line of its own, unless that is "". */
void foreign_put_section(const char *section, FILE *to);

#endif
