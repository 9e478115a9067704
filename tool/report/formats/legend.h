/* The text above and below a report's tables. Each is a new array of strings. */
#ifndef TOOL_REPORT_LEGEND_H
#define TOOL_REPORT_LEGEND_H

#include "report/analysis/report.h"

/* The machines and the backends' versions. */
json_t *report_preamble(const report *from);
/* What the columns and the marks mean. */
json_t *report_legend(const report *from);

#endif
